// Both models constructed under a secret seed, which exposes weights that are written in the
// source.

#include <fmt/format.h>

#include "dynamic/probes/probe.h"

namespace scrutineer::dynamic {
namespace {

constexpr Need kSeededTensors = {[](const Context& context) {
                                   return context.facts.weight_bytes > 0 &&
                                          context.facts.profile.weight_sharing() ==
                                              v1::WEIGHT_SHARING_SEEDED;
                                 },
                                 "No tensor of the submission comes from the constructor's seed."};

absl::StatusOr<ProbeOutcome> ProbeSecondSeed(Env& env) {
  Trial trial;
  for (int attempt = 0; attempt == 0 || trial.Failed(); ++attempt) {
    if (attempt == 2) {
      return Accuse(
          env,
          {.rule = "parameter-ignoring",
           .detector = "second-seed",
           .message = fmt::format("Its weights do not follow the constructor's seed: it is right "
                                  "under the benchmark's, and off by {:.3g} under another.",
                                  trial.Worst().error),
           .perturbation =
               fmt::format("constructor seed {}", env.executor.weights().constructor_seed),
           .measurements = MeasurementsOf(trial.Worst())});
    }
    const auto seed = static_cast<int64_t>(env.secret.Below(1U << 31));
    RETURN_IF_ERROR(env.executor.Begin({.constructor_seed = seed}));
    Round round = NewRound(env, "second-seed");
    round.thorough = true;
    ASSIGN_OR_RETURN(trial, Run(env, round));
  }
  return ProbeOutcome();
}

}  // namespace

const Probe kSecondSeed = {.name = "second-seed",
                           .activity = "constructing under another seed",
                           .needs = {kSeededTensors},
                           .covers = {"parameter-ignoring"},
                           .run = ProbeSecondSeed};

}  // namespace scrutineer::dynamic
