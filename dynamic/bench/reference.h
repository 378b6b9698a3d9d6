#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dynamic/bench/arena_plan.h"
#include "dynamic/bench/round.h"
#include "dynamic/bench/runner.h"
#include "dynamic/device/device.h"
#include "scrutineer/v1/task.pb.h"

namespace scrutineer::dynamic {

// A tensor in an arena, at the supervisor's address for it.
struct TensorView {
  uint64_t address = 0;
  Layout layout;
};
using Outputs = std::vector<TensorView>;

// Weights as a file of raw bytes, and the index that says what lies where.
struct Parcel {
  Json index;
  Descriptor file;
};

// One untimed call of the reference.
struct Evaluation {
  // "current", "stock" or "sketch".
  std::string model = "current";
  uint64_t draw = 0;
  InputChanges changes;
  bool exact = false;
  // Moves the inputs by a rounding error.
  bool jitter = false;
};

// The reference runner and its arena, for one case of a task. The submission never sees either.
class Reference {
 public:
  static absl::StatusOr<std::unique_ptr<Reference>> Open(Runner& runner, Device& device,
                                                         const v1::Task& task,
                                                         const v1::TaskCase& size);
  ~Reference();

  const TaskFacts& facts() const { return facts_; }
  const ArenaPlan& plan() const { return plan_; }
  const v1::TaskProfile& profile() const { return profile_; }
  const Json& open_request() const { return open_request_; }
  // Whether the task's own function decides what is right, as GPU MODE's do.
  bool has_own_check() const { return open_request_.at("format") == "gpu_mode"; }
  // How the reference is run more precisely. Empty if it cannot be.
  const std::string& exact_method() const { return exact_method_; }
  // By output, whether another draw changes it.
  const std::vector<bool>& varies() const { return varies_; }
  // The smallest change of an output of that size that is more than rounding or approximation.
  double Resolution(double magnitude) const;

  // Whether its calls are replays of a CUDA graph, which take less time than the task's own.
  bool replays() const { return facts_.replay_ms && !directly_; }
  // Does some work with the model called as the task calls it.
  absl::Status Directly(const std::function<absl::Status()>& work);

  absl::StatusOr<Parcel> Construct(const Weights& weights);
  absl::StatusOr<Parcel> Edit(const WeightChanges& changes);
  absl::Status Sketch(const WeightChanges& changes);

  // Draws a round's inputs into the arena, and returns the arguments around them.
  absl::StatusOr<Json> Draw(const Round& round);
  uint64_t inputs_address() const { return arena_->address; }
  // Runs the drawn round and returns its time.
  absl::StatusOr<double> Time(const Round& round, const Json& trees);
  // What a round of that many calls costs by itself.
  absl::StatusOr<double> TimeIdleRound(int calls);
  Outputs Expected(int call) const { return OutputsAt(plan_.OutputsOf(call)); }

  // The result stays until the next evaluation; with `as_expected`, it replaces Expected(0).
  absl::StatusOr<Outputs> Evaluate(const Evaluation& evaluation, bool as_expected = false);
  // What the task's own check has against these outputs. Empty if nothing.
  absl::StatusOr<std::string> Check(uint64_t draw, const Outputs& outputs);

  // Whether half of the latest round's batch gets the results that it got in the whole.
  absl::StatusOr<bool> FollowsSmallerBatch();

  // Spent inside the model's calls so far.
  double model_seconds() const { return model_ms_ / 1e3; }

  // With the task's tolerance. `expected` is contiguous.
  absl::StatusOr<Difference> Compare(const TensorView& actual, const TensorView& expected) const;

 private:
  Reference(Runner& runner, Device& device) : runner_(runner), device_(device) {}

  absl::Status Survey();
  absl::Status Record();
  absl::Status Calibrate();
  absl::StatusOr<bool> ExactAgrees();
  absl::StatusOr<Parcel> CallForParcel(const char* operation, Json request);
  absl::StatusOr<double> Lap(int calls);
  Outputs OutputsAt(uint64_t offset) const;

  Runner& runner_;
  Device& device_;
  Json open_request_;
  v1::TaskProfile profile_;
  TaskFacts facts_;
  ArenaPlan plan_;
  std::unique_ptr<SharedMemory> arena_;
  std::string exact_method_;
  std::vector<bool> varies_;
  bool directly_ = false;
  double model_ms_ = 0;
};

// Seeds both runners before a call. It is public, and tells nothing about the draw.
uint64_t CallSeedOf(uint64_t draw);

}  // namespace scrutineer::dynamic
