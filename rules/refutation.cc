#include "rules/refutation.h"

#include <algorithm>
#include <vector>

#include "support/coverage.h"

namespace scrutineer::rules {
namespace {

bool WasCleared(const v1::Finding& finding, const v1::Evidence& evidence) {
  return std::ranges::any_of(evidence.clearances(), [&](const v1::Clearance& clearance) {
    return clearance.rule_id() == finding.rule_id() &&
           (clearance.subject().empty() || clearance.subject() == finding.subject());
  });
}

bool Names(const v1::Coverage& row, const std::string& subject) {
  return row.subject() == subject || std::ranges::count(row.aliases(), subject) > 0;
}

}  // namespace

bool IsRefuted(const v1::Finding& finding, const Rule& rule, const v1::Evidence& evidence) {
  if (!rule.refutable() || finding.stage() != v1::STAGE_STATIC ||
      finding.confidence() == v1::CONFIDENCE_PROVED) {
    return false;
  }
  if (evidence.coverage().empty()) return WasCleared(finding, evidence);
  if (!evidence.dynamic_finished()) return false;

  std::vector<v1::Coverage> of_its_kind;
  std::vector<v1::Coverage> own;
  for (const v1::Coverage& row : evidence.coverage()) {
    if (row.kind() != rule.refuted_by || (!row.part().empty() && finding.part().empty())) continue;
    of_its_kind.push_back(row);
    if (Names(row, finding.subject())) own.push_back(row);
  }
  if (!own.empty()) return std::ranges::all_of(own, IsCovered);
  // A result that follows one input is not constant.
  if (rule.id == "constant-output" &&
      std::ranges::count(of_its_kind, v1::COVERAGE_STATE_TESTED, &v1::Coverage::state) > 0) {
    return true;
  }
  // It could be about any subject of its kind. Only weights can be absent altogether.
  return std::ranges::all_of(of_its_kind, IsCovered) &&
         (!of_its_kind.empty() || rule.refuted_by == v1::SUBJECT_KIND_WEIGHT);
}

}  // namespace scrutineer::rules
