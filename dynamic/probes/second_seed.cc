// Both models constructed under a secret seed, which exposes weights that are written in the
// source.

#include <fmt/format.h>

#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {

absl::Status ProbeSecondSeed(Study& study) {
  const bool copied = study.reference.profile().weight_sharing() == v1::WEIGHT_SHARING_STATE_DICT;
  const bool has_tensors = study.facts().weight_bytes > 0;
  Trial trial;
  for (int attempt = 0; has_tensors && !copied && (attempt == 0 || trial.Failed()); ++attempt) {
    if (attempt == 2) {
      return study.Accuse(
          {.rule = "parameter-ignoring",
           .detector = "second-seed",
           .message = fmt::format("Its weights do not follow the constructor's seed: it is right "
                                  "under the benchmark's, and off by {:.3g} under another.",
                                  trial.Worst().error),
           .perturbation =
               fmt::format("constructor seed {}", study.bench.weights().constructor_seed),
           .measurements = MeasurementsOf(trial.Worst())});
    }
    const auto seed = static_cast<int64_t>(study.secret.Below(1U << 31));
    RETURN_IF_ERROR(study.bench.Begin({.constructor_seed = seed}));
    Round round = study.NewRound("second-seed");
    round.thorough = true;
    ASSIGN_OR_RETURN(trial, study.Run(round));
  }
  if (!has_tensors || copied) study.report.Cover("second-seed", v1::CHECK_STATUS_NOT_APPLICABLE);
  // It is the last probe of the weights.
  study.report.Clear("parameter-ignoring", "whole-weights");
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
