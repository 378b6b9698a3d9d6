#include "reviewer/render/coverage.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "support/coverage.h"

namespace scrutineer::render {

std::string StateName(v1::CoverageState state) {
  const std::string& name = v1::CoverageState_Name(state);
  return absl::AsciiStrToLower(name.substr(name.rfind('_') + 1));
}

std::string DescribeSubject(const v1::Coverage& row) {
  std::string text = row.subject() + row.part();
  if (row.kind() == v1::SUBJECT_KIND_INPUT && !row.aliases().empty()) {
    text += fmt::format(" ({})", row.aliases(0));
  }
  return row.case_name() == "default" ? text : fmt::format("{} in case {}", text, row.case_name());
}

std::string SummariseCoverage(const v1::Review& review) {
  std::map<v1::CoverageState, int> counts;
  int total = 0;
  for (const v1::Coverage& row : review.coverage()) {
    if (!IsAboutData(row) || !row.part().empty()) continue;
    ++counts[row.state()];
    ++total;
  }
  if (total == 0) return "";
  std::string text =
      fmt::format("{} of {} inputs and weights tested", counts[v1::COVERAGE_STATE_TESTED], total);
  counts.erase(v1::COVERAGE_STATE_TESTED);
  for (const auto& [state, count] : counts) text += fmt::format(", {} {}", count, StateName(state));
  return text;
}

std::vector<v1::Coverage> CoverageToShow(const v1::Review& review) {
  std::vector<v1::Coverage> rows;
  for (const bool covered : {false, true}) {
    for (const v1::Coverage& row : review.coverage()) {
      // The findings and the checks already say how the code's other properties fared.
      const bool wanted =
          IsAboutData(row) || row.kind() == v1::SUBJECT_KIND_DECISION || row.caused_by_submission();
      if (wanted && IsCovered(row) == covered) rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace scrutineer::render
