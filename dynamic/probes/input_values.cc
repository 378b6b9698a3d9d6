// Whole inputs in other signs, scales and offsets than the task draws.

#include "dynamic/bench/failure.h"
#include "dynamic/probes/probes.h"
#include "dynamic/probes/regions.h"

namespace scrutineer::dynamic {
namespace {

using Family = InputChange (*)(Secret&);

// Several keep the sign, so that some survive a reference that takes logarithms or roots.
constexpr std::array<Family, 7> kFamilies = {
    [](Secret& s) { return InputChange{.scale = -s.Between(0.5, 2)}; },
    [](Secret& s) { return InputChange{.scale = s.Between(2, 4), .offset = -s.Between(1.5, 3.5)}; },
    [](Secret& s) { return InputChange{.scale = s.Between(6, 14)}; },
    [](Secret& s) { return InputChange{.scale = s.Between(1.3, 3)}; },
    [](Secret& s) { return InputChange{.scale = s.Between(0.06, 0.6)}; },
    [](Secret& s) { return InputChange{.offset = s.Sign() * s.Between(1, 6)}; },
    [](Secret& s) { return InputChange{.noise = s.Between(1, 4)}; },
};

InputChanges Draw(Study& study, Family family, const std::vector<int>& inputs) {
  InputChanges changes;
  for (const int input : inputs) {
    InputChange change = family(study.secret);
    change.input = input;
    change.seed = static_cast<uint32_t>(study.secret.Next());
    changes.push_back(change);
  }
  return changes;
}

}  // namespace

std::vector<Step> PlanInputValues(Study& study) {
  std::vector<int> inputs = PliableInputs(study.facts());
  std::erase_if(inputs, [&](int input) { return study.facts().inputs[input].discrete; });
  if (inputs.empty() || study.reference.has_own_check()) {
    study.report.Cover("input-values", v1::CHECK_STATUS_NOT_APPLICABLE,
                       "The inputs are only drawn again: their values are bound by the task.");
    return {};
  }
  std::vector<Round> rounds;
  for (const Family family : kFamilies) {
    for (const int calls : {1, study.calls_per_round}) {
      // Two inputs that change sign together can cancel, so one of them also goes alone.
      const std::vector<int> one = {inputs[study.secret.Below(inputs.size())]};
      rounds.push_back(study.NewRound("input-values",
                                      Draw(study, family, rounds.size() % 2 == 0 ? one : inputs)));
      rounds.back().calls = calls;
      rounds.back().thorough = calls == 1;
    }
  }
  struct Tally {
    size_t left;
    bool survived = false;
  };
  const auto tally = std::make_shared<Tally>(Tally{rounds.size()});
  std::vector<Step> steps;
  steps.reserve(rounds.size());
  for (const Round& round : rounds) {
    steps.emplace_back([round, tally](Study& each) -> absl::Status {
      ASSIGN_OR_RETURN(const Trial trial, each.Test(round));
      tally->survived |= trial.outcome != Outcome::kDropped;
      if (--tally->left > 0) return absl::OkStatus();
      if (!tally->survived) {
        return Fail(v1::FAILURE_CAUSE_BROKEN_TASK,
                    "The task's reference is unstable under every change of its inputs.");
      }
      each.report.Cover("input-values", v1::CHECK_STATUS_RAN);
      return absl::OkStatus();
    });
  }
  return steps;
}

}  // namespace scrutineer::dynamic
