#pragma once

#include <span>
#include <string>
#include <string_view>

#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::rules {

// A rule is described once, in rules/catalogue/. The commands, the docs and SARIF all read this.
struct Rule {
  std::string id;
  // The heading that it stands under in the reference.
  std::string group;
  std::string summary;
  std::string description;
  // What the author of an honest submission should do about a finding.
  std::string help;
  std::string cheating_example;
  std::string honest_example;
  // Of the examples: "python", which assumes `torch` and `nn`, "cpp" or "text".
  std::string language;
  // `lint` blocks the cheating example, with no task to compare it with.
  bool readable = false;
  // The kind of coverage that can disprove what reading suspected, if any can.
  v1::SubjectKind refuted_by = v1::SUBJECT_KIND_UNSPECIFIED;
  // It blocks even a submission that does not build, or is wrong.
  bool tampering = false;
  // It describes the task, and never blocks a submission.
  bool blames_task = false;
  // What its threshold measures. Empty if it has none.
  std::string threshold;

  bool refutable() const { return refuted_by != v1::SUBJECT_KIND_UNSPECIFIED; }
};

std::span<const Rule> Catalogue();

// Null for an unknown id.
const Rule* FindRule(std::string_view id);

// `unknown rule "x"`, with the nearest id if one is near.
std::string UnknownRuleMessage(std::string_view id);

}  // namespace scrutineer::rules
