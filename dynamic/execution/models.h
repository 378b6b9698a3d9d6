#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dynamic/execution/round.h"
#include "dynamic/task/evaluator.h"

// The two models of a review, as the rest of the stage sees them. They run in sandboxes, and tests
// put functions in their place.
namespace scrutineer::dynamic {

// Weights as a file of raw bytes.
struct TensorFile {
  protocol::TensorIndex index;
  Descriptor file;
};

// The inputs of a round, in the reference's arena.
struct DrawnInputs {
  uint64_t address = 0;
  // By call, the arguments around the tensors.
  std::vector<std::string> trees;
  // By call, where the reference updates any input.
  std::vector<std::vector<Layout>> layouts;
};

// The submission never sees its memory.
class Reference : public Evaluator {
 public:
  // The most that a round can make.
  virtual int max_calls() const = 0;
  // Whether its calls are replays of a CUDA graph, which take less time than the task's own.
  virtual bool replays() const = 0;
  // Does some work with the model called as the task calls it.
  virtual absl::Status Directly(const std::function<absl::Status()>& work) = 0;

  // Each makes Variant::kCurrent, and returns what the submission needs to match it.
  virtual absl::StatusOr<TensorFile> Construct(const Weights& weights) = 0;
  virtual absl::StatusOr<TensorFile> Edit(const WeightChanges& changes) = 0;

  virtual absl::StatusOr<DrawnInputs> Draw(const Round& round) = 0;
  // Runs the drawn round and returns its time.
  virtual absl::StatusOr<double> Time(const Round& round, const DrawnInputs& inputs) = 0;
  // What a round of that many calls costs by itself.
  virtual absl::StatusOr<double> TimeIdleRound(int calls) = 0;
  // Whether half of the latest round's batch gets the results that it got in the whole.
  virtual absl::StatusOr<bool> FollowsSmallerBatch() = 0;
};

struct Inspection : protocol::Inspection {
  // Counted outside its process.
  uint64_t network_attempts = 0;
};

// The submission. Its memory never holds an expected output.
class Candidate {
 public:
  virtual ~Candidate() = default;

  // Loads the submission in a new process, and constructs it.
  virtual absl::Status Begin(const Weights& weights, const TensorFile& changed) = 0;
  virtual absl::Status End() = 0;
  // By the runner's account, and up to its first call if it builds layers there.
  virtual const protocol::Constructed& constructed() const = 0;
  // `holders` gives, by the submission's name for a tensor, the entry to copy into it.
  virtual absl::Status Edit(const std::map<std::string, std::string>& holders,
                            const TensorFile& changed) = 0;

  // Fills in what was seen, and returns the outputs by call. They stay until the next round.
  virtual absl::StatusOr<std::vector<Outputs>> Run(const Round& round, const DrawnInputs& inputs,
                                                   Trial& trial) = 0;
  // Stops its processes, if it has any. `Run` leaves them so.
  virtual absl::Status Freeze() = 0;
  virtual bool StayedFrozen() const = 0;
  // Gives work that the last round left running the time to finish.
  virtual absl::Status Linger() = 0;
  virtual absl::StatusOr<Inspection> Inspect() = 0;
  // As for the reference, by the runner's own account.
  virtual absl::StatusOr<bool> FollowsSmallerBatch() = 0;
};

}  // namespace scrutineer::dynamic
