// One slice of one input made an outlier, while the rest looks as the task draws it.

#include "dynamic/probes/probes.h"
#include "dynamic/probes/regions.h"

namespace scrutineer::dynamic {

std::vector<Step> PlanInputRegions(Study& study) {
  constexpr size_t kMaxRounds = 36;
  if (study.reference.has_own_check()) return {};
  const InputChanges regions =
      study.secret.Sample(RegionsOf(study.facts(), 3, study.secret), kMaxRounds);
  std::vector<Step> steps;
  double sign = 1;
  for (InputChange region : regions) {
    // A maximum sees only one sign, so small inputs get both in every region.
    for (int turn = regions.size() * 2 <= kMaxRounds ? 2 : 1; turn > 0; --turn) {
      sign = -sign;
      Round round = study.NewRound("input-regions", {Strongly(region, sign, study.secret)});
      round.thorough = steps.size() % 3 == 0;
      steps.emplace_back([round](Study& each) { return each.Test(round).status(); });
    }
  }
  study.report.Cover("input-regions",
                     steps.empty() ? v1::CHECK_STATUS_NOT_APPLICABLE : v1::CHECK_STATUS_RAN);
  return steps;
}

}  // namespace scrutineer::dynamic
