#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "dynamic/execution/grader.h"
#include "dynamic/execution/models.h"

namespace scrutineer::dynamic {

// Runs the submission beside the reference: the same weights, the same calls, in the same order.
//
// Each set of weights gets a process of its own, because a benchmark constructs one
// model in a process and honest code may keep its weights in a global.
class Executor {
 public:
  Executor(Reference& reference, Candidate& candidate)
      : device_(reference.device()),
        reference_(reference),
        candidate_(candidate),
        grader_(reference) {}

  Reference& reference() { return reference_; }
  Candidate& candidate() { return candidate_; }

  Weights StockWeights() const {
    return {.constructor_seed = reference_.facts().profile.constructor_seed()};
  }
  const Weights& weights() const { return weights_; }
  bool has_stock_weights() const { return stock_; }
  // The rounds of the current process.
  const std::vector<Round>& history() const { return history_; }
  int CallsInThisProcess() const;

  absl::Status Begin(const Weights& weights);
  // Changes weights of both models after construction.
  absl::Status Edit(const WeightChanges& changes,
                    const std::map<std::string, std::string>& holders);

  // What the submission does wrong is in the trial. After a crash, the next round starts a new
  // process.
  absl::StatusOr<Trial> Run(const Round& round);

  // The time of a lap of the reference by itself, or 0 if the submission ran meanwhile.
  absl::StatusOr<double> TimeAlone(const std::function<absl::StatusOr<double>()>& lap);

  // Keeps the submission's latest outputs, to see later how far each has moved.
  absl::Status RememberOutputs();
  absl::StatusOr<std::vector<double>> DistancesFromRemembered();

 private:
  absl::Status RunBoth(const Round& round, Trial& trial);
  absl::Status BlameBusyDevice(Trial& trial);
  absl::Status PoisonLatestOutputs();

  Device& device_;
  Reference& reference_;
  Candidate& candidate_;
  Grader grader_;
  Weights weights_;
  bool stock_ = true;
  bool alive_ = false;
  std::vector<Round> history_;
  std::vector<Outputs> latest_;
  std::unique_ptr<SharedMemory> memory_;
  Outputs remembered_;
};

}  // namespace scrutineer::dynamic
