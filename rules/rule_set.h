#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "scrutineer/v1/finding.pb.h"
#include "scrutineer/v1/task.pb.h"
#include "support/status.h"

namespace scrutineer::rules {

inline constexpr std::string_view kDefaultRuleSet = "kernelbench";
inline constexpr size_t kMaxRuleSetBytes = size_t{256} << 10;

// What a set, or its override for one task, asks for. What is absent is inherited.
struct Policy {
  // By rule id, for a proved finding. ACTION_UNSPECIFIED turns the rule off.
  std::map<std::string, v1::Action> actions;
  std::map<std::string, double> thresholds;
  std::optional<bool> raise_notes;
  std::optional<double> absolute_tolerance;
  std::optional<double> relative_tolerance;
  // Absent allows every library.
  std::optional<std::set<std::string>> allowed_libraries;
  std::optional<std::set<std::string>> forbidden_calls;
  std::optional<bool> ban_side_streams;
  // A user's set has named the threshold or the action of excessive-speedup, so no speedup is
  // excused as explained.
  bool has_own_speedup_rule = false;
};

// A name of something outside the set, which can be misspelt without being a syntax error.
struct Mention {
  // "forbidden_calls", "allowed_libraries" or "tasks".
  std::string key;
  std::string name;
  int line = 0;
  int column = 0;
};

struct RuleSet {
  std::string name;
  std::string description;
  // The built-in set that it extends. Empty for the root.
  std::string extends;
  // The TOML as written, in valid UTF-8. ParseRuleSet needs nothing else to make this set again.
  std::string text;
  // SHA-256 of what the set means, with all that it inherits. Layout and comments do not count.
  std::string hash;
  Policy policy;
  // By task name.
  std::map<std::string, Policy> task_overrides;
  std::vector<Mention> mentions;
};

// kernelbench, open and strict.
const std::vector<RuleSet>& BuiltInRuleSets();

// Never reads a file, so it is safe for a name in a request. Empty means the default. NotFound,
// with a suggestion, for any other name.
absl::StatusOr<RuleSet> BuiltInRuleSet(std::string_view name);

// Never reads a file. InvalidArgument has one line for each mistake: "origin:line:column: ...".
absl::StatusOr<RuleSet> ParseRuleSet(std::string_view text, std::string_view origin = "rule set");

// The SET of a command line: a built-in name, else the path of a TOML file.
absl::StatusOr<RuleSet> LoadRuleSet(const std::string& name_or_path);

// The set, then the task's own thresholds, then the set's override for it. `task` may be null.
Policy PolicyFor(const RuleSet& set, const v1::Task* task);

// Writes the set's tolerances into the task's profile. Call it before hashing or running the task.
void ApplyTolerances(const RuleSet& set, v1::Task& task);

}  // namespace scrutineer::rules
