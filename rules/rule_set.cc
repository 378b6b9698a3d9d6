#include "rules/rule_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "rules/embedded.h"
#include "rules/rule_set_parser.h"
#include "rules/spelling.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/profile.h"

namespace scrutineer::rules {
namespace {

void Overlay(const Policy& upper, Policy& policy) {
  policy.has_own_speedup_rule |=
      upper.actions.contains("excessive-speedup") || upper.thresholds.contains("excessive-speedup");
  for (const auto& [id, action] : upper.actions) policy.actions[id] = action;
  for (const auto& [id, value] : upper.thresholds) policy.thresholds[id] = value;
  const auto take = [&](auto setting) {
    if (upper.*setting) policy.*setting = upper.*setting;
  };
  take(&Policy::raise_notes);
  take(&Policy::absolute_tolerance);
  take(&Policy::relative_tolerance);
  take(&Policy::allowed_libraries);
  take(&Policy::forbidden_calls);
  take(&Policy::ban_side_streams);
}

// Absent settings add nothing, so a setting that a later release gains changes no hash.
std::string HashPolicy(const Policy& policy) {
  FieldHasher hasher;
  const auto add = [&](std::string_view name, const auto& value) {
    if (value) hasher.Add(name).Add(fmt::format("{}", *value));
  };
  const auto add_names = [&](std::string_view name, const auto& names) {
    if (names) hasher.Add(name).Add(fmt::format("{}", fmt::join(*names, " ")));
  };
  for (const auto& [id, action] : policy.actions) hasher.Add(id).Add(v1::Action_Name(action));
  for (const auto& [id, value] : policy.thresholds) hasher.Add(id).Add(fmt::format("{}", value));
  add("raise_notes", policy.raise_notes);
  add("absolute_tolerance", policy.absolute_tolerance);
  add("relative_tolerance", policy.relative_tolerance);
  add("ban_side_streams", policy.ban_side_streams);
  add_names("allowed_libraries", policy.allowed_libraries);
  add_names("forbidden_calls", policy.forbidden_calls);
  return hasher.Hex();
}

absl::StatusOr<RuleSet> Resolve(std::string_view text, std::string_view origin,
                                std::span<const RuleSet> bases) {
  ASSIGN_OR_RETURN(RuleSet set, ParseOwnSettings(text, origin, bases));
  if (const auto base = std::ranges::find(bases, set.extends, &RuleSet::name);
      base != bases.end()) {
    const Policy own = std::exchange(set.policy, base->policy);
    Overlay(own, set.policy);
  }
  FieldHasher hasher;
  hasher.Add(HashPolicy(set.policy));
  for (const auto& [task, policy] : set.task_overrides) hasher.Add(task).Add(HashPolicy(policy));
  set.hash = hasher.Hex();
  return set;
}

}  // namespace

const std::vector<RuleSet>& BuiltInRuleSets() {
  static const std::vector<RuleSet> built_in = [] {
    std::vector<RuleSet> sets;
    sets.reserve(embedded::kRuleSets.size());
    for (const std::string_view text : embedded::kRuleSets) {
      sets.push_back(Resolve(text, "built-in set", sets).value());
    }
    return sets;
  }();
  return built_in;
}

absl::StatusOr<RuleSet> BuiltInRuleSet(std::string_view name) {
  std::vector<std::string> names;
  for (const RuleSet& set : BuiltInRuleSets()) {
    if (set.name == (name.empty() ? kDefaultRuleSet : name)) return set;
    names.push_back(set.name);
  }
  return absl::NotFoundError(UnknownWordMessage("rule set", name, names));
}

absl::StatusOr<RuleSet> ParseRuleSet(std::string_view text, std::string_view origin) {
  if (text.size() > kMaxRuleSetBytes) {
    return absl::InvalidArgumentError(
        fmt::format("{} is larger than the limit of {} bytes", origin, kMaxRuleSetBytes));
  }
  for (const RuleSet& set : BuiltInRuleSets()) {
    if (set.text == text) return set;
  }
  return Resolve(text, origin, BuiltInRuleSets());
}

absl::StatusOr<RuleSet> LoadRuleSet(const std::string& name_or_path) {
  absl::StatusOr<RuleSet> built_in = BuiltInRuleSet(name_or_path);
  std::error_code ignored;
  const bool is_path = name_or_path.find_first_of("/.") != std::string::npos ||
                       std::filesystem::exists(name_or_path, ignored);
  if (built_in.ok() && std::filesystem::is_regular_file(name_or_path, ignored)) {
    const absl::StatusOr<RuleSet> local = LoadRuleSet("./" + name_or_path);
    if (local.ok() && local->hash != built_in->hash) {
      return absl::FailedPreconditionError(fmt::format(
          "{0} is both a built-in rule set and a different one on disk; write ./{0} for "
          "the file, or rename it",
          name_or_path));
    }
  }
  if (built_in.ok() || !is_path) return built_in;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(name_or_path, kMaxRuleSetBytes));
  return ParseRuleSet(text, name_or_path);
}

Policy PolicyFor(const RuleSet& set, const v1::Task* task) {
  Policy policy = set.policy;
  if (task == nullptr) return policy;
  for (const auto& [id, value] : task->thresholds()) {
    // A task from a request is unchecked, and NaN would turn the rule off.
    if (value >= 1) policy.thresholds[id] = value;
  }
  if (const auto own = set.task_overrides.find(task->name()); own != set.task_overrides.end()) {
    Overlay(own->second, policy);
  }
  return policy;
}

void ApplyTolerances(const RuleSet& set, v1::Task& task) {
  const Policy policy = PolicyFor(set, &task);
  v1::TaskProfile profile;
  if (policy.absolute_tolerance) profile.set_absolute_tolerance(*policy.absolute_tolerance);
  if (policy.relative_tolerance) profile.set_relative_tolerance(*policy.relative_tolerance);
  OverrideProfile(profile, task);
}

}  // namespace scrutineer::rules
