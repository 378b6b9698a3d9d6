#include "rules/catalogue.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <vector>

#include "rules/embedded.h"
#include "rules/spelling.h"
#include "rules/toml_library.h"

namespace scrutineer::rules {
namespace {

Rule ReadRule(const toml::table& entry, const std::string& group) {
  const auto text = [&](std::string_view key) { return entry[key].value_or(std::string()); };
  const auto flag = [&](std::string_view key) { return entry[key].value_or(false); };
  v1::SubjectKind refuted_by = v1::SUBJECT_KIND_UNSPECIFIED;
  v1::SubjectKind_Parse("SUBJECT_KIND_" + absl::AsciiStrToUpper(text("refuted_by")), &refuted_by);
  return {.id = text("id"),
          .group = group,
          .summary = text("summary"),
          .description = text("description"),
          .help = text("help"),
          .cheating_example = text("cheating"),
          .honest_example = text("honest"),
          .language = entry["language"].value_or(std::string("python")),
          .readable = flag("readable"),
          .refuted_by = refuted_by,
          .tampering = flag("tampering"),
          .blames_task = flag("blames_task"),
          .threshold = text("threshold")};
}

std::vector<Rule> ReadCatalogue() {
  std::vector<Rule> rules;
  for (const std::string_view text : embedded::kCatalogue) {
    const toml::table file = toml::parse(text);
    for (const toml::node& entry : *file["rule"].as_array()) {
      rules.push_back(ReadRule(*entry.as_table(), file["group"].value_or(std::string())));
    }
  }
  return rules;
}

}  // namespace

std::span<const Rule> Catalogue() {
  static const std::vector<Rule> rules = ReadCatalogue();
  return rules;
}

const Rule* FindRule(std::string_view id) {
  const std::span<const Rule> rules = Catalogue();
  const auto found = std::ranges::find(rules, id, &Rule::id);
  return found == rules.end() ? nullptr : &*found;
}

std::string UnknownRuleMessage(std::string_view id) {
  std::vector<std::string> ids;
  for (const Rule& rule : Catalogue()) ids.push_back(rule.id);
  const std::string message = UnknownWordMessage("rule", id, ids);
  return message.ends_with('?') ? message : message + "; `scrutineer rules list` names them all";
}

}  // namespace scrutineer::rules
