#include "reviewer/access/caller.h"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "rules/catalogue.h"
#include "rules/judge.h"
#include "rules/spelling.h"
#include "support/text.h"

namespace scrutineer::access {
namespace {

// What the stages say before any probe has run cannot reveal the seed or a perturbation.
bool PrecedesProbes(v1::Stage stage) {
  return stage == v1::STAGE_INTAKE || stage == v1::STAGE_STATIC || stage == v1::STAGE_BUILD;
}

// Lists what is shown, so that a field added later stays hidden.
v1::Review SubmittersView(const v1::Review& review) {
  v1::Review view;
  view.set_id(review.id());
  view.set_request_id(review.request_id());
  view.set_state(review.state());
  view.set_mode(review.mode());
  view.set_verdict(review.verdict());
  view.set_outcome(review.outcome());
  view.set_resolved(review.resolved());
  view.set_submission_name(review.submission_name());
  view.set_submission_hash(review.submission_hash());
  view.set_author(review.author());
  view.set_task_name(review.task_name());
  view.set_rule_set_name(review.rule_set_name());
  *view.mutable_claims() = review.claims();
  *view.mutable_create_time() = review.create_time();
  if (review.has_finish_time()) *view.mutable_finish_time() = review.finish_time();
  if (review.outcome() == v1::VERDICT_ACCEPTED) {
    *view.mutable_timing() = review.timing();
    view.mutable_environment()->set_device_kind(review.environment().device_kind());
    view.mutable_environment()->set_device_name(review.environment().device_name());
  }
  std::set<std::string> broken;
  for (const v1::Finding& finding : review.findings()) {
    if (!rules::Blocks(finding) || !broken.insert(finding.rule_id()).second) continue;
    v1::Finding& shown = *view.add_findings();
    shown.set_rule_id(finding.rule_id());
    shown.set_action(finding.action());
    if (const auto* rule = rules::FindRule(finding.rule_id())) shown.set_message(rule->summary);
  }
  if (review.has_failure()) {
    v1::Failure& failure = *view.mutable_failure();
    if (PrecedesProbes(review.failure().stage())) failure = review.failure();
    failure.set_cause(review.failure().cause());
    failure.set_stage(review.failure().stage());
    failure.set_retryable(review.failure().retryable());
  }
  return view;
}

}  // namespace

absl::StatusOr<Role> ParseRole(std::string_view name) {
  const auto* const found = std::ranges::find(kRoleNames, name);
  if (found != kRoleNames.end()) return static_cast<Role>(found - kRoleNames.begin());
  return absl::InvalidArgumentError(
      rules::UnknownWordMessage("role", name, {kRoleNames.begin(), kRoleNames.end()}));
}

bool Caller::May(Permission permission) const {
  using enum Permission;
  const auto among = [permission](std::initializer_list<Permission> granted) {
    return std::ranges::find(granted, permission) != granted.end();
  };
  switch (role) {
    case Role::kPipeline:
      return among(
          {kSubmit, kChooseTerms, kReadOwn, kReadAll, kCancelAny, kDeleteOwn, kRegisterTask});
    case Role::kSubmitter:
      return among({kSubmit, kReadOwn});
    case Role::kReviewer:
      return among({kReadOwn, kReadAll, kResolve, kRereview});
    case Role::kWorker:
      return among({kWork});
    case Role::kAdmin:
      return true;
  }
  return false;
}

absl::Status Caller::Require(Permission permission, std::string_view action) const {
  if (May(permission)) return absl::OkStatus();
  return absl::PermissionDeniedError(fmt::format("a {} may not {}", NameOf(role), action));
}

bool Caller::Sees(const v1::Review& review) const {
  return May(Permission::kReadAll) || (May(Permission::kReadOwn) && review.author() == name);
}

v1::Review Caller::View(v1::Review review) const {
  return May(Permission::kReadAll) ? std::move(review) : SubmittersView(review);
}

Caller LocalUser() {
  static const std::string name = [] {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> text{};
    getpwuid_r(getuid(), &entry, text.data(), text.size(), &found);
    return found != nullptr ? ValidUtf8(entry.pw_name) : fmt::format("uid {}", getuid());
  }();
  return {name, Role::kAdmin};
}

}  // namespace scrutineer::access
