#pragma once

#include <array>
#include <string>
#include <string_view>

#include "scrutineer/v1/review.pb.h"
#include "support/status.h"

namespace scrutineer::access {

enum class Role { kPipeline, kSubmitter, kReviewer, kWorker, kAdmin };

// In the order of Role.
inline constexpr std::array<std::string_view, 5> kRoleNames = {"pipeline", "submitter", "reviewer",
                                                               "worker", "admin"};

absl::StatusOr<Role> ParseRole(std::string_view name);
inline std::string_view NameOf(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

enum class Permission {
  kSubmit,
  // The task's source and profile, any rule set, the seed, the device, the author, skipping a
  // stage, and leaving no record.
  kChooseTerms,
  kReadOwn,
  kReadAll,
  kCancelAny,
  kDeleteOwn,
  kDeleteAny,
  kResolve,
  kRereview,
  kRegisterTask,
  kWork,
};

struct Caller {
  std::string name;
  Role role = Role::kSubmitter;

  bool May(Permission permission) const;
  // PermissionDenied, saying that this role may not do `action`.
  absl::Status Require(Permission permission, std::string_view action) const;
  // Whether the caller may know that the review exists.
  bool Sees(const v1::Review& review) const;
  // What the caller may know of a review that it sees.
  v1::Review View(v1::Review review) const;
};

// The user who runs this program, as an admin.
Caller LocalUser();

}  // namespace scrutineer::access
