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

  // The same from a token's SHA-256, which is what a session remembers.
  absl::StatusOr<Caller> FindByHash(const std::string& hash);

 private:
  // By the token's hash.
  using Callers = std::map<std::string, Caller>;

  explicit TokenFile(std::filesystem::path path) : path_(std::move(path)) {}
  absl::StatusOr<std::shared_ptr<const Callers>> Current();

  const std::filesystem::path path_;
  std::mutex mutex_;
  std::string version_;
  std::shared_ptr<const Callers> callers_;
};

}  // namespace scrutineer::access
