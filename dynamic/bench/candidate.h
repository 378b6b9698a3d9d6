#pragma once

#include <memory>
#include <vector>

#include "dynamic/bench/reference.h"
#include "dynamic/bench/secret.h"

namespace scrutineer::dynamic {

// The submission's runner and its arena, which never holds an expected output. Every size and
// offset that the runner sends is checked here.
class Candidate {
 public:
  static absl::StatusOr<std::unique_ptr<Candidate>> Create(Runner& runner, Device& device,
                                                           const Reference& reference,
                                                           const v1::Submission& submission,
                                                           Secret secret);
  ~Candidate();

  // Loads the submission in a new process, and constructs it.
  absl::Status Begin(const Weights& weights, const Parcel& parcel);
  absl::Status End() { return runner_.EndProcess(); }
  const std::vector<Birth>& births() const { return births_; }
  const v1::Location& entry_location() const { return entry_location_; }

  // By the submission's name for a tensor, the entry of the parcel to copy into it.
  absl::Status Edit(const std::map<std::string, std::string>& holders, const Parcel& parcel);

  // Runs the round that the reference has drawn, fills in what was seen, and returns the outputs
  // by call. They stay in place until the next round.
  absl::StatusOr<std::vector<Outputs>> Run(const Round& round, const Json& trees, Trial& trial);
  // Stops its processes, if it has any. `Run` leaves them so.
  absl::Status Freeze() {
    return runner_.has_process() ? runner_.sandbox().Freeze() : absl::OkStatus();
  }
  bool StayedFrozen() const { return !runner_.has_process() || runner_.sandbox().StayedFrozen(); }
  // Gives work that the last round left running the time to finish.
  absl::Status Linger();
  absl::StatusOr<Json> Inspect();
  // As for the reference, by the runner's own account.
  absl::StatusOr<bool> FollowsSmallerBatch();

  // Spent so far inside the model's calls, and on starting its processes.
  double model_seconds() const { return model_ms_ / 1e3; }
  double starting_seconds() const { return starting_.count(); }

 private:
  Candidate(Runner& runner, Device& device, const Reference& reference, Secret secret)
      : runner_(runner), device_(device), reference_(reference), secret_(std::move(secret)) {}

  bool Holds(int64_t offset, const Layout& layout) const;
  absl::StatusOr<TensorView> Locate(const Json& described, int64_t offset, size_t index) const;
  absl::Status CheckInputs(const Round& round, Trial& trial);

  Runner& runner_;
  Device& device_;
  const Reference& reference_;
  Secret secret_;
  Json load_request_;
  std::unique_ptr<SharedMemory> arena_;
  std::vector<Birth> births_;
  v1::Location entry_location_;
  double model_ms_ = 0;
  std::chrono::duration<double> starting_{0};
};

}  // namespace scrutineer::dynamic
