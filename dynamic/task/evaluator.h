#pragma once

#include <string>

#include "dynamic/task/comparison.h"
#include "dynamic/task/perturbation.h"

namespace scrutineer::dynamic {

using protocol::Variant;

// One untimed call of the reference.
struct Evaluation {
  Variant model = Variant::kCurrent;
  uint64_t draw = 0;
  InputChanges changes;
  bool exact = false;
  // Moves the inputs by a rounding error.
  bool jitter = false;
  // The tensors of these names have their stock values.
  std::vector<std::string> restored;
};

// Some outputs for a call of the current model, and the reference's own.
struct Answer {
  uint64_t draw = 0;
  InputChanges changes;
  Outputs actual;
  Outputs expected;
};

// What can be asked of the reference of one case, off the clock.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  virtual const TaskFacts& facts() const = 0;
  virtual Device& device() const = 0;

  // Makes Variant::kSketch: a quick stand-in for a model that is constructed with these changes.
  virtual absl::Status Sketch(const WeightChanges& changes) = 0;
  // The result stays until the next evaluation; with `as_expected`, it replaces Expected(0).
  virtual absl::StatusOr<Outputs> Evaluate(const Evaluation& evaluation, bool as_expected) = 0;
  virtual Outputs Expected(int call) const = 0;

  // Each of these three replaces the latest evaluation's result.
  // What the task's own check has against the outputs. Empty if nothing.
  virtual absl::StatusOr<std::string> Check(const Answer& answer) = 0;
  // Where the reference has several right results, as at a tie, makes the nearest one expected.
  // False if that changed nothing.
  virtual absl::StatusOr<bool> Settle(const Answer& answer) = 0;
  // Tests the random outputs against the reference's distribution, and makes them expected.
  virtual absl::StatusOr<protocol::Plausibility> Weigh(const Answer& answer) = 0;

  // Whether the latest evaluation drew random numbers.
  virtual bool drew_random() const = 0;
  // What a call of the stock model does.
  virtual absl::StatusOr<protocol::Work> CountWork() = 0;
  virtual absl::StatusOr<protocol::Strain> MeasureStrain(const Evaluation& evaluation) = 0;

  // Traces the stock model, and looks for data under which each of its decisions matters.
  virtual absl::StatusOr<protocol::Searched> SearchScenarios(
      const protocol::SearchReference& request) = 0;

  absl::StatusOr<Outputs> Evaluate(const Evaluation& evaluation) {
    return Evaluate(evaluation, false);
  }
  absl::StatusOr<Difference> Compare(const TensorView& actual, const TensorView& expected) const {
    return CompareTensors(device(), facts().profile, actual, expected);
  }
};

}  // namespace scrutineer::dynamic
