// A part of every weight born perturbed, with its sign flipped, and the rest as the task makes it.

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {

absl::Status ProbePartialWeights(Study& study) {
  if (study.sensitivity.partial.empty()) {
    study.report.Cover("partial-weights", v1::CHECK_STATUS_NOT_APPLICABLE);
    return absl::OkStatus();
  }
  return BeginPerturbedLife(study, "partial-weights", study.sensitivity.partial).status();
}

}  // namespace scrutineer::dynamic
