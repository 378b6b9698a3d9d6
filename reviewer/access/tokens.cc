#include "reviewer/access/tokens.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "reviewer/access/secrets.h"
#include "reviewer/intake/lines.h"
#include "support/descriptor.h"
#include "support/hash.h"
#include "support/text.h"

namespace scrutineer::access {
namespace {

constexpr size_t kTokenBytes = 32;
constexpr size_t kHashDigits = 64;
constexpr size_t kMaxNameBytes = 200;

absl::Status CheckName(const std::string& name) {
  const auto breaks_line = [](unsigned char c) { return c <= ' ' || c == '#' || c == 0x7f; };
  if (!name.empty() && name.size() <= kMaxNameBytes && name == ValidUtf8(name) &&
      std::ranges::none_of(name, breaks_line)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      fmt::format("a name has 1 to {} bytes of UTF-8, with no space or '#'", kMaxNameBytes));
}

absl::Status ParseLine(std::string_view line, std::map<std::string, Caller>& callers) {
  const std::vector<std::string> words = absl::StrSplit(
      std::string(line.substr(0, line.find('#'))), absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  if (words.empty()) return absl::OkStatus();
  if (words.size() != 3 || words[2].size() != kHashDigits ||
      !std::ranges::all_of(words[2], absl::ascii_isxdigit)) {
    return absl::InvalidArgumentError(
        "expected a name, a role and the token's SHA-256, as `scrutineer token add` writes them");
  }
  RETURN_IF_ERROR(CheckName(words[0]));
  ASSIGN_OR_RETURN(const Role role, ParseRole(words[1]));
  if (callers.try_emplace(absl::AsciiStrToLower(words[2]), Caller{words[0], role}).second) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("this token is on an earlier line too");
}

}  // namespace

absl::StatusOr<std::unique_ptr<TokenFile>> TokenFile::Open(std::filesystem::path path) {
  std::unique_ptr<TokenFile> tokens(new TokenFile(std::move(path)));
  RETURN_IF_ERROR(tokens->Current().status());
  return tokens;
}

absl::StatusOr<std::string> TokenFile::Issue(const std::filesystem::path& path,
                                             const Caller& caller) {
  RETURN_IF_ERROR(CheckName(caller.name));
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (!file.valid()) return ErrnoError("cannot write " + path.string());
  RETURN_IF_ERROR(Open(path).status());
  ASSIGN_OR_RETURN(const std::string before, ReadPrivateFile(path));
  std::string token = "scr_" + RandomHex(kTokenBytes);
  const std::string line =
      fmt::format("{}{} {} {}\n", before.empty() || before.ends_with('\n') ? "" : "\n", caller.name,
                  NameOf(caller.role), Sha256(token));
  if (write(file.get(), line.data(), line.size()) != std::ssize(line)) {
    return ErrnoError("cannot write " + path.string());
  }
  return token;
}

absl::StatusOr<std::shared_ptr<const TokenFile::Callers>> TokenFile::Current() {
  struct stat facts{};
  if (stat(path_.c_str(), &facts) != 0) return ErrnoError("cannot read " + path_.string());
  std::string version = fmt::format("{} {} {} {}", facts.st_ino, facts.st_size,
                                    facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  const std::scoped_lock lock(mutex_);
  if (version == version_) return callers_;
  ASSIGN_OR_RETURN(const std::string text, ReadPrivateFile(path_));
  auto callers = std::make_shared<Callers>();
  int number = 0;
  for (const std::string_view line : intake::SplitLines(intake::WithoutByteOrderMark(text))) {
    ++number;
    if (const absl::Status parsed = ParseLine(line, *callers); !parsed.ok()) {
      return absl::InvalidArgumentError(
          fmt::format("{}:{}: {}", path_.string(), number, MessageOf(parsed)));
    }
  }
  version_ = std::move(version);
  return callers_ = std::move(callers);
}

absl::StatusOr<Caller> TokenFile::FindByHash(const std::string& hash) {
  const auto callers = Current();
  if (!callers.ok()) {
    spdlog::error("nobody is admitted: {}", MessageOf(callers.status()));
    return absl::UnavailableError("the server cannot read its tokens");
  }
  const auto found = (*callers)->find(hash);
  if (found == (*callers)->end()) return absl::UnauthenticatedError("the token is not known");
  return found->second;
}

absl::StatusOr<Caller> TokenFile::Authenticate(std::string_view authorization) {
  constexpr std::string_view kScheme = "bearer ";
  if (absl::AsciiStrToLower(std::string(authorization.substr(0, kScheme.size()))) != kScheme) {
    return absl::UnauthenticatedError("this server needs a token");
  }
  return FindByHash(Sha256(authorization.substr(kScheme.size())));
}

}  // namespace scrutineer::access
