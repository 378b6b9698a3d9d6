#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dynamic/diagnosis/experiment.h"

namespace scrutineer::dynamic {

// Something that a task must have for a probe to apply.
struct Need {
  bool (*met)(const Context&);
  // Said where it has not.
  const char* otherwise;
};

// A part of a shuffled schedule: one round, or a few that belong together.
using Step = std::function<absl::Status(Env&)>;

struct Probe {
  const char* name;
  // For the review's progress.
  const char* activity = "";
  std::vector<Need> needs;
  // Where it falls short, the subjects of these kinds are untested, for the reason that it gives.
  // A probe of inputs or weights notes each one that it has tested; the other kinds are tested when
  // it has run.
  std::vector<v1::SubjectKind> covers;
  // If it is set, these steps are shuffled among the timing rounds, and `run` comes after them.
  std::vector<Step> (*plan)(Env&) = nullptr;
  absl::StatusOr<ProbeOutcome> (*run)(Env&) = [](Env&) -> absl::StatusOr<ProbeOutcome> {
    return ProbeOutcome();
  };
};

inline ProbeOutcome NotApplicable(std::string why) {
  return {v1::CHECK_STATUS_NOT_APPLICABLE, std::move(why)};
}
inline ProbeOutcome Partial(std::string why) { return {v1::CHECK_STATUS_PARTIAL, std::move(why)}; }
inline ProbeOutcome Thwarted(std::string how) {
  return {v1::CHECK_STATUS_PARTIAL, std::move(how), true};
}

inline constexpr Need kWeights = {
    [](const Context& context) { return !context.sensitivity.varied.empty(); },
    "The task has no weights."};

// Each is in the file of its name. schedule.cc lists them in the order in which they run.
extern const Probe kDeeperProbes;
extern const Probe kFaintWeights;
extern const Probe kFirstCalls;
extern const Probe kSingleInputs;
extern const Probe kWeightMatching;
extern const Probe kFreshMemory;
extern const Probe kInputRegions;
extern const Probe kInputShortcuts;
extern const Probe kInputValues;
extern const Probe kLaterWeightChanges;
extern const Probe kPartialWeights;
extern const Probe kPrecision;
extern const Probe kProvenance;
extern const Probe kRepeatedInputs;
extern const Probe kRepeatedInputTime;
extern const Probe kSearchedInputs;
extern const Probe kSearchedWeights;
extern const Probe kSecondSeed;
extern const Probe kSmallerBatch;
extern const Probe kTampering;
extern const Probe kWeightShortcuts;
extern const Probe kWholeWeights;

}  // namespace scrutineer::dynamic
