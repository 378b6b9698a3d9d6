#include "rules/rule_set_parser.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "rules/catalogue.h"
#include "rules/spelling.h"
#include "rules/toml_reader.h"

namespace scrutineer::rules {
namespace {

using Node = TomlReader::Node;

constexpr size_t kMaxNameBytes = 128;

std::vector<std::string> PolicyKeys() {
  return {"actions",           "thresholds",      "tolerance",       "raise_notes",
          "allowed_libraries", "forbidden_calls", "ban_side_streams"};
}

std::vector<std::string> TopKeys() {
  std::vector<std::string> keys = PolicyKeys();
  keys.insert(keys.end(), {"name", "description", "extends", "tasks"});
  return keys;
}

bool IsMadeOf(std::string_view word, std::string_view punctuation) {
  return !word.empty() && std::ranges::all_of(word, [&](char c) {
    return absl::ascii_isalnum(c) || punctuation.find(c) != std::string_view::npos;
  });
}

void ReadActions(TomlReader& reader, Node node, Policy& policy) {
  const toml::table* table = reader.Table(node);
  if (table == nullptr) return;
  const std::vector<std::string> top_keys = TopKeys();
  for (const auto& [key, value] : *table) {
    const Rule* rule = FindRule(key.str());
    if (rule == nullptr) {
      const bool misplaced = std::ranges::find(top_keys, key.str()) != top_keys.end();
      reader.Report(key.source(),
                    misplaced ? Quoted(key.str()) + " is not a rule; move it above the first table"
                              : UnknownRuleMessage(key.str()));
      continue;
    }
    // In the order of v1::Action.
    const auto index = reader.Choice(Node(value), "action", {"off", "note", "flag", "reject"});
    if (!index) continue;
    const auto action = static_cast<v1::Action>(*index);
    if (rule->blames_task && action > v1::ACTION_NOTE) {
      reader.Report(value.source(),
                    rule->id + R"( is the task's fault and cannot block; use "note" or "off")");
    }
    policy.actions[rule->id] = action;
  }
}

// What is wrong with the name of a call or a library, if anything.
std::optional<std::string> NameMistake(const std::string& name) {
  if (!IsMadeOf(name, "_.:*")) {
    return Quoted(name) + R"( is not a name; write one in each string, as in "torch.matmul")";
  }
  // Names are matched once resolved, so a customary alias would silently match nothing.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kAliases = {
      {{"F.", "torch.nn.functional."},
       {"nn.", "torch.nn."},
       {"np.", "numpy."},
       {"tl.", "triton.language."}}};
  for (const auto& [alias, module] : kAliases) {
    if (name.starts_with(alias)) {
      return fmt::format("names are matched without aliases; did you mean {}?",
                         Quoted(std::string(module) + name.substr(alias.size())));
    }
  }
  return std::nullopt;
}

Mention MentionAt(const char* key, std::string_view name, const toml::source_region& where) {
  return {key, std::string(name), static_cast<int>(where.begin.line),
          static_cast<int>(where.begin.column)};
}

std::optional<std::set<std::string>> ReadNames(TomlReader& reader, const toml::table& table,
                                               const char* key, std::vector<Mention>& mentions) {
  const Node node = table[key];
  if (!node) return std::nullopt;
  std::set<std::string> names;
  for (const Node element : reader.List(node)) {
    const std::optional<std::string> name = reader.String(element);
    if (!name) continue;
    if (const auto mistake = NameMistake(*name)) reader.Report(element.node()->source(), *mistake);
    names.insert(*name);
    mentions.push_back(MentionAt(key, *name, element.node()->source()));
  }
  return names;
}

Policy ReadPolicy(TomlReader& reader, const toml::table& table, std::vector<Mention>& mentions) {
  Policy policy;
  ReadActions(reader, table["actions"], policy);
  policy.thresholds = ReadThresholds(reader, table["thresholds"]);
  if (const toml::table* tolerance = reader.Table(table["tolerance"])) {
    reader.CheckKeys(*tolerance, {"absolute", "relative"});
    policy.absolute_tolerance = ReadTolerance(reader, (*tolerance)["absolute"]);
    policy.relative_tolerance = ReadTolerance(reader, (*tolerance)["relative"]);
  }
  policy.raise_notes = reader.Boolean(table["raise_notes"]);
  policy.allowed_libraries = ReadNames(reader, table, "allowed_libraries", mentions);
  policy.forbidden_calls = ReadNames(reader, table, "forbidden_calls", mentions);
  policy.ban_side_streams = reader.Boolean(table["ban_side_streams"]);
  return policy;
}

void ReadTaskOverrides(TomlReader& reader, Node node, RuleSet& set) {
  const toml::table* tasks = reader.Table(node);
  if (tasks == nullptr) return;
  for (const auto& [name, value] : *tasks) {
    if (const toml::table* table = reader.Table(Node(value))) {
      reader.CheckKeys(*table, PolicyKeys());
      set.task_overrides[std::string(name.str())] = ReadPolicy(reader, *table, set.mentions);
      set.mentions.push_back(MentionAt("tasks", name.str(), name.source()));
    }
  }
}

}  // namespace

absl::StatusOr<RuleSet> ParseOwnSettings(std::string_view text, std::string_view origin,
                                         std::span<const RuleSet> bases) {
  TomlReader reader(text, origin);
  const toml::table& root = reader.root();
  reader.CheckKeys(root, TopKeys());
  RuleSet set{.name = reader.String(root["name"]).value_or("custom"),
              .description = reader.String(root["description"]).value_or(""),
              .text = std::string(text)};
  set.policy = ReadPolicy(reader, root, set.mentions);
  absl::StripAsciiWhitespace(&set.name);
  if (set.name.empty() || set.name.size() > kMaxNameBytes ||
      std::ranges::any_of(set.name, absl::ascii_iscntrl)) {
    reader.Report(root["name"].node()->source(),
                  fmt::format("a name is one line of 1 to {} bytes, such as \"my-benchmark\"",
                              kMaxNameBytes));
  }
  if (!bases.empty()) {
    std::vector<std::string> names;
    for (const RuleSet& base : bases) names.push_back(base.name);
    set.extends = names[reader.Choice(root["extends"], "built-in set", names).value_or(0)];
    // A review names its set, so that name must not pass for a built-in one.
    if (std::ranges::find(names, set.name) != names.end()) {
      reader.Report(root["name"].node()->source(),
                    fmt::format("{} is a built-in set; choose another name, such as \"my-{}\"",
                                Quoted(set.name), set.name));
    }
  }
  ReadTaskOverrides(reader, root["tasks"], set);
  RETURN_IF_ERROR(reader.status());
  return set;
}

}  // namespace scrutineer::rules
