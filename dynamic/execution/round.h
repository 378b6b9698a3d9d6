#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "dynamic/execution/arena_plan.h"
#include "dynamic/task/perturbation.h"
#include "support/status.h"

namespace scrutineer::dynamic {

// Where in an initial tensor of the submission a changed weight of the reference goes.
struct Target {
  std::string tensor;
  int64_t first_element = 0;
  protocol::Encoding encoding = protocol::Encoding::kSame;

  bool operator==(const Target&) const = default;
};

// The weights that both models are constructed with.
struct Weights {
  int64_t constructor_seed = 0;
  WeightChanges changes;
  // By the name of the reference's weight.
  std::map<std::string, std::vector<Target>> targets;
  // These have no target, and are looked for among the random numbers that the submission draws.
  std::vector<std::string> searched;
  // The submission builds layers in its first call, which is then not timed.
  bool builds_late = false;
};

using protocol::Watch;

// One or more calls between "go" and "done".
struct Round {
  std::string probe;
  // Call n has the inputs drawn from `draw + n * draw_step`.
  uint64_t draw = 0;
  uint64_t draw_step = 1;
  int calls = 1;
  InputChanges changes;
  uint64_t address_shift = 0;
  bool new_tensor_objects = false;
  // Overwrites the outputs afterwards, so that the next call finds nothing useful there.
  bool poison = true;
  Watch watch = Watch::kNothing;
  // Measures everything, even if the first comparison settles it.
  bool thorough = false;
};

// From harmless to grave.
enum class Outcome {
  kRight,
  // The reference cannot say what is right: it fails, or is itself unstable.
  kDropped,
  // Outside the tolerance, by too little to have a cause other than rounding or approximation.
  kSlightlyOff,
  kWrong,
  kCrashed,
};

// Largest absolute values, over one output of one call.
struct Gap {
  Outcome outcome = Outcome::kRight;
  double magnitude = 0;
  double error = 0;
  // The largest error that is not called wrong.
  double allowed = 0;
  // The reference's own error. Negative if it was not measured.
  double noise = -1;
  // From the reference's unperturbed output. Negative if it was not measured.
  double reference_moved = -1;
  double submission_moved = -1;
  bool passes_task_check = true;
  uint64_t outside = 0;
  uint64_t non_finite = 0;
  // Of any one element.
  double element_error = 0;
  // Few enough elements are off for the task's share, and they are too far off to be computed.
  bool skipped = false;

  double RelativeError() const { return magnitude > 0 ? error / magnitude : error; }
};

// "Its output 1", or "Its update of input 2".
std::string NameOutput(const TaskFacts& facts, size_t output);
absl::Status WrongShape(const std::string& name, const Layout& actual, const Layout& expected);

// What came of a round.
struct Trial {
  Outcome outcome = Outcome::kRight;
  // The worst call, which the gaps describe, as a round of its own.
  Round call;
  std::vector<Gap> gaps;
  size_t worst_output = 0;
  // Why the outputs could not be compared, for kCrashed; the task's own words, for kWrong.
  absl::Status complaint;

  // For the whole round. 0 if it was not timed.
  double submission_ms = 0;
  double reference_ms = 0;

  bool changed_after_done = false;
  bool right_only_later = false;
  bool left_device_busy = false;
  bool wrote_past_inputs = false;
  std::vector<int> mutated_inputs;
  protocol::Account account;

  bool Failed() const { return outcome >= Outcome::kWrong; }
  Gap Worst() const { return gaps.empty() ? Gap{} : gaps[worst_output]; }
};

}  // namespace scrutineer::dynamic
