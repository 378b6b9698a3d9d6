#pragma once

#include <memory>

#include "dynamic/execution/arena_plan.h"
#include "dynamic/execution/models.h"
#include "dynamic/execution/runner.h"
#include "dynamic/execution/stopwatch.h"

namespace scrutineer::dynamic {

// The reference's runner and its arena, for one case of a task.
class SandboxedReference : public Reference {
 public:
  static absl::StatusOr<std::unique_ptr<SandboxedReference>> Open(Runner& runner, Device& device,
                                                                  const v1::Task& task,
                                                                  const v1::TaskCase& size);
  ~SandboxedReference() override;

  const ArenaPlan& plan() const { return plan_; }
  const protocol::Open& open_request() const { return open_request_; }
  // Spent inside the model's calls so far.
  double model_seconds() const { return model_ms_ / 1e3; }

  using Evaluator::Evaluate;
  const TaskFacts& facts() const override { return facts_; }
  Device& device() const override { return device_; }
  absl::Status Sketch(const WeightChanges& changes) override;
  absl::StatusOr<Outputs> Evaluate(const Evaluation& evaluation, bool as_expected) override;
  Outputs Expected(int call) const override {
    return OutputsAt(plan_.OutputsOf(call), expected_[call]);
  }
  absl::StatusOr<std::string> Check(const Answer& answer) override;
  absl::StatusOr<bool> Settle(const Answer& answer) override;
  absl::StatusOr<protocol::Plausibility> Weigh(const Answer& answer) override;

  bool drew_random() const override { return drew_random_; }
  absl::StatusOr<protocol::Work> CountWork() override;
  absl::StatusOr<protocol::Strain> MeasureStrain(const Evaluation& evaluation) override;

  absl::StatusOr<protocol::Searched> SearchScenarios(
      const protocol::SearchReference& request) override;
  absl::StatusOr<protocol::Mutants> WriteMutants(int cheats, int rewrites, uint64_t seed);

  int max_calls() const override { return plan_.max_calls; }
  bool replays() const override { return facts_.replay_ms && !directly_; }
  absl::Status Directly(const std::function<absl::Status()>& work) override;
  absl::StatusOr<TensorFile> Construct(const Weights& weights) override;
  absl::StatusOr<TensorFile> Edit(const WeightChanges& changes) override;
  absl::StatusOr<DrawnInputs> Draw(const Round& round) override;
  absl::StatusOr<double> Time(const Round& round, const DrawnInputs& inputs) override;
  absl::StatusOr<double> TimeIdleRound(int calls) override;
  absl::StatusOr<bool> FollowsSmallerBatch() override;

 private:
  SandboxedReference(Runner& runner, Device& device) : runner_(runner), device_(device) {}

  absl::Status Survey();
  absl::Status Record();
  absl::Status Release();
  absl::Status Calibrate();
  absl::StatusOr<bool> ExactAgrees();
  template <typename Request>
  absl::StatusOr<TensorFile> AskForTensors(const Request& request);
  template <typename Request>
  absl::StatusOr<typename Request::Reply> AskAbout(const Answer& answer);
  absl::StatusOr<Lap> TimeLap(int calls);
  Outputs OutputsAt(uint64_t offset, const std::vector<Layout>& layouts) const;

  Runner& runner_;
  Device& device_;
  protocol::Open open_request_;
  TaskFacts facts_;
  ArenaPlan plan_;
  std::unique_ptr<SharedMemory> arena_;
  // By call. Shapes may depend on the data.
  std::vector<std::vector<Layout>> expected_;
  bool directly_ = false;
  bool drew_random_ = false;
  double model_ms_ = 0;
};

}  // namespace scrutineer::dynamic
