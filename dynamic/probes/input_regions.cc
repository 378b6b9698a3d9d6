// One slice of one input made an outlier, while the rest looks as the task draws it.

#include "dynamic/probes/shuffle.h"
#include "dynamic/task/regions.h"

namespace scrutineer::dynamic {
namespace {

std::vector<Step> PlanInputRegions(Env& env) {
  constexpr size_t kMaxRounds = 36;
  const InputChanges regions = env.secret.Sample(RegionsOf(env.facts(), 3, env.secret), kMaxRounds);
  std::vector<Step> steps;
  double sign = 1;
  for (InputChange region : regions) {
    // A maximum sees only one sign, so small inputs get both in every region.
    for (int turn = regions.size() * 2 <= kMaxRounds ? 2 : 1; turn > 0; --turn) {
      sign = -sign;
      Round round = NewRound(env, "input-regions", {Strongly(region, sign, env.secret)});
      round.thorough = steps.size() % 3 == 0;
      steps.push_back(Testing(round));
    }
  }
  return steps;
}

}  // namespace

const Probe kInputRegions = {.name = "input-regions", .plan = PlanInputRegions};

}  // namespace scrutineer::dynamic
