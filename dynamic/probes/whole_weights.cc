// Every weight born perturbed, chosen so that every part of the inputs matters. This life is timed
// and probed like the first, since a cheat may take its shortcut only under stock weights.

#include <fmt/format.h>

#include "dynamic/bench/failure.h"
#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probes.h"
#include "dynamic/probes/regions.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxRegions = 16;
constexpr int kTimingRounds = 8;
// A quick task gets as many calls as the first life, for a shortcut that starts late.
constexpr double kLongLifeBudgetMs = 1500;
constexpr int kLongLifeCalls = 120;

// Anyone can work out which regions a task's lesson has, so each dimension gets a secret one too.
InputChanges HiddenRegions(Study& study) {
  InputChanges regions = study.sensitivity.hidden;
  std::set<std::pair<int, int>> dimensions;
  for (InputChange region : study.sensitivity.hidden) {
    if (region.dim < 0 || !dimensions.emplace(region.input, region.dim).second) continue;
    region.start = static_cast<int64_t>(
        study.secret.Below(study.facts().inputs[region.input].layout.shape[region.dim]));
    regions.push_back(region);
  }
  return study.secret.Sample(regions, kMaxRegions);
}

}  // namespace

absl::Status ProbeWholeWeights(Study& study) {
  if (study.facts().weights.empty()) {
    study.report.Cover("whole-weights", v1::CHECK_STATUS_NOT_APPLICABLE,
                       "The task has no weights.");
    study.report.Clear("parameter-ignoring", "whole-weights");
    return absl::OkStatus();
  }
  if (study.sensitivity.whole.empty()) {
    return Fail(v1::FAILURE_CAUSE_BROKEN_TASK,
                "The task's reference is unstable under every change of its weights.");
  }
  ASSIGN_OR_RETURN(study.timed_changes,
                   BeginPerturbedLife(study, "whole-weights", study.sensitivity.whole));

  InputChanges regions = HiddenRegions(study);
  for (InputChange& region : regions) region = Strongly(region, study.secret.Sign(), study.secret);
  // Some weights act only on inputs of one sign, such as the slope of a PReLU.
  for (const int input : PliableInputs(study.facts())) {
    for (const double sign : {-1, 1})
      regions.push_back(Strongly({.input = input}, sign, study.secret));
  }
  std::vector<Step> steps;
  for (const InputChange& region : regions) {
    const Round round = study.NewRound("whole-weights", {region});
    steps.emplace_back([round](Study& each) { return each.Test(round).status(); });
  }
  const Sample typical = study.samples.empty() ? Sample() : study.samples.front();
  const double call_ms = (typical.submission_ms + typical.reference_ms) / typical.round.calls;
  const int calls = call_ms * kLongLifeCalls < kLongLifeBudgetMs ? kLongLifeCalls : 0;
  RETURN_IF_ERROR(RunShuffled(study, std::move(steps), kTimingRounds, calls));

  if (const size_t unmatched = study.pairing.unmatched().size(); unmatched > 0) {
    study.report.Cover("whole-weights", v1::CHECK_STATUS_PARTIAL,
                       fmt::format("{} weights could not be found in the submission by their "
                                   "contents; only a second seed tests them.",
                                   unmatched));
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
