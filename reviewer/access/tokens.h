#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "reviewer/access/caller.h"

namespace scrutineer::access {

// A server's tokens: a line "NAME ROLE SHA-256" for each. The file is read again when it changes,
// and admits nobody while it cannot be read. Thread-safe.
class TokenFile {
 public:
  static absl::StatusOr<std::unique_ptr<TokenFile>> Open(std::filesystem::path path);

  // Adds a line, making the file if need be, and gives the new token.
  static absl::StatusOr<std::string> Issue(const std::filesystem::path& path, const Caller& caller);

  // From the value of an `authorization` header. Unauthenticated for anything but a known token.
  absl::StatusOr<Caller> Authenticate(std::string_view authorization);

  // A browser keeps a session in place of the token. It is good on any server with the same
  // file, and ends with the token or at `expiry`, in seconds since 1970.
  absl::StatusOr<std::string> StartSession(std::string_view token, int64_t expiry);
  absl::StatusOr<Caller> ResumeSession(std::string_view session, int64_t now);

 private:
  // By the token's hash.
  using Callers = std::map<std::string, Caller>;

  explicit TokenFile(std::filesystem::path path) : path_(std::move(path)) {}
  absl::StatusOr<std::shared_ptr<const Callers>> Current();
  absl::StatusOr<Caller> Find(std::string_view token);

  const std::filesystem::path path_;
  std::mutex mutex_;
  std::string version_;
  std::shared_ptr<const Callers> callers_;
};

}  // namespace scrutineer::access
