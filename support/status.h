#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cerrno>
#include <string>
#include <utility>

#define SCRUTINEER_JOIN_TOKENS(a, b) a##b
#define SCRUTINEER_JOIN(a, b) SCRUTINEER_JOIN_TOKENS(a, b)

#define RETURN_IF_ERROR(expression)                                           \
  do {                                                                        \
    if (absl::Status returned_status = (expression); !returned_status.ok()) { \
      return returned_status;                                                 \
    }                                                                         \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)              \
  auto SCRUTINEER_JOIN(result_, __LINE__) = (expression); \
  if (!SCRUTINEER_JOIN(result_, __LINE__).ok()) {         \
    return SCRUTINEER_JOIN(result_, __LINE__).status();   \
  }                                                       \
  target = *std::move(SCRUTINEER_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace scrutineer {

// The error of the system call that has just failed.
inline absl::Status ErrnoError(const std::string& what) { return absl::ErrnoToStatus(errno, what); }

// Debian's Abseil has a string_view of its own, which fmt and Protobuf do not take.
inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

}  // namespace scrutineer
