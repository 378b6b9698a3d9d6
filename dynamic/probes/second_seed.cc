// Both models constructed under a secret seed, which exposes weights that are written in the
// source, and tests the random tensors that cannot be changed directly.

#include <fmt/format.h>

#include "dynamic/probes/reseeding.h"

namespace scrutineer::dynamic {
namespace {

constexpr const char* kName = "second-seed";

std::vector<InitialTensor> DrawnOthers(const TaskFacts& facts) {
  std::vector<InitialTensor> drawn;
  for (const auto& [name, origin] : facts.other_tensors) {
    if (origin == protocol::Origin::kDrawn) drawn.push_back({.name = name, .holders = {name}});
  }
  return drawn;
}

constexpr Need kSeededTensors = {
    [](const Context& context) {
      return context.facts.weight_bytes > 0 &&
             (kSeededWeights.met(context) || !DrawnOthers(context.facts).empty());
    },
    "No tensor of the submission comes from the constructor's seed."};

absl::StatusOr<ProbeOutcome> ProbeSecondSeed(Env& env) {
  ASSIGN_OR_RETURN(Trial trial, RunUnderAnotherSeed(env, kName));
  if (trial.Failed()) {
    ASSIGN_OR_RETURN(trial, RunUnderAnotherSeed(env, kName));
  }
  if (!trial.Failed()) {
    RETURN_IF_ERROR(NoteReseeded(env, trial, DrawnOthers(env.facts())).status());
    return ProbeOutcome();
  }
  RETURN_IF_ERROR(Accuse(
      env,
      {.rule = "parameter-ignoring",
       .detector = kName,
       .message = fmt::format("Its weights do not follow the constructor's seed: it is right "
                              "under the benchmark's, and off by {:.3g} under another.",
                              trial.Worst().error),
       .perturbation = fmt::format("constructor seed {}", env.executor.weights().constructor_seed),
       .measurements = MeasurementsOf(trial.Worst())}));
  return ProbeOutcome();
}

}  // namespace

const Probe kSecondSeed = {.name = kName,
                           .activity = "constructing under another seed",
                           .needs = {kSeededTensors},
                           .covers = {v1::SUBJECT_KIND_WEIGHT},
                           .run = ProbeSecondSeed};

}  // namespace scrutineer::dynamic
