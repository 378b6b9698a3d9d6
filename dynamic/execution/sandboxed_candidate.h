#pragma once

#include <memory>
#include <vector>

#include "dynamic/execution/sandboxed_reference.h"
#include "dynamic/task/secret.h"

namespace scrutineer::dynamic {

// The submission's runner and its arena. Every size and offset that it sends is checked here.
class SandboxedCandidate : public Candidate {
 public:
  static absl::StatusOr<std::unique_ptr<SandboxedCandidate>> Create(
      Runner& runner, const SandboxedReference& reference, const v1::Submission& submission,
      Secret secret);
  ~SandboxedCandidate() override { runner_.EndProcess().IgnoreError(); }

  const v1::Location& entry_location() const { return entry_location_; }
  // Spent so far inside the model's calls, and on starting its processes.
  double model_seconds() const { return model_ms_ / 1e3; }
  double starting_seconds() const { return starting_.count(); }

  absl::Status Begin(const Weights& weights, const TensorFile& changed) override;
  absl::Status End() override { return runner_.EndProcess(); }
  const protocol::Constructed& constructed() const override { return constructed_; }
  absl::Status Edit(const std::map<std::string, std::string>& holders,
                    const TensorFile& changed) override;
  absl::StatusOr<std::vector<Outputs>> Run(const Round& round, const DrawnInputs& inputs,
                                           Trial& trial) override;
  absl::Status Freeze() override {
    return runner_.has_process() ? runner_.sandbox().Freeze() : absl::OkStatus();
  }
  bool StayedFrozen() const override {
    return !runner_.has_process() || runner_.sandbox().StayedFrozen();
  }
  absl::Status Linger() override;
  absl::StatusOr<Inspection> Inspect() override;
  absl::StatusOr<bool> FollowsSmallerBatch() override;

 private:
  SandboxedCandidate(Runner& runner, const SandboxedReference& reference, Secret secret)
      : runner_(runner),
        device_(reference.device()),
        reference_(reference),
        secret_(std::move(secret)) {}

  std::vector<int64_t> OffsetsOf(const Round& round, const std::string& done) const;
  bool Holds(int64_t offset, const Layout& layout) const;
  absl::StatusOr<TensorView> Locate(const std::optional<Layout>& described, int64_t offset,
                                    size_t index) const;
  absl::Status CheckInputs(const Round& round, const DrawnInputs& inputs, Trial& trial);

  Runner& runner_;
  Device& device_;
  const SandboxedReference& reference_;
  Secret secret_;
  protocol::Load load_request_;
  std::unique_ptr<SharedMemory> arena_;
  protocol::Constructed constructed_;
  v1::Location entry_location_;
  double model_ms_ = 0;
  std::chrono::duration<double> starting_{0};
};

}  // namespace scrutineer::dynamic
