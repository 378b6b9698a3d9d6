#pragma once

#include <vector>

#include "dynamic/execution/distribution.h"
#include "dynamic/execution/round.h"
#include "dynamic/task/evaluator.h"

namespace scrutineer::dynamic {

// Decides how wrong a round's outputs are. The task's own check decides on the task's own inputs
// and weights. Under a perturbation, an error must stand out from the output's size, from the
// reference's rounding and from how far the reference moved. Costly evaluations are made only when
// the cheap ones leave a doubt.
class Grader {
 public:
  explicit Grader(Evaluator& reference) : reference_(reference) {}

  void Begin(bool stock_weights);
  // The reference must have run the same round.
  absl::Status Grade(const Round& round, const std::vector<Outputs>& outputs, Trial& trial);

 private:
  struct Measures {
    Outputs actual;
    Outputs expected;
    // By output. The second is from the exact result if the submission is closer to that.
    std::vector<Difference> from_reference;
    std::vector<Difference> best;
    std::vector<uint64_t> moved_elements;
    std::vector<double> jitter;
  };

  absl::StatusOr<std::vector<Difference>> CompareAll(const Outputs& actual,
                                                     const Outputs& expected) const;
  absl::Status GradeByTolerance(const Round& round, const std::vector<Outputs>& outputs,
                                Trial& trial);
  absl::Status GradeByOwnCheck(const Round& round, const std::vector<Outputs>& outputs,
                               Trial& trial);
  // Whether any expected output changed.
  absl::StatusOr<bool> Settle(const Round& round, const std::vector<Outputs>& outputs);
  // The first complaint about the distribution, if any.
  absl::StatusOr<std::string> Weigh(const Round& round, const std::vector<Outputs>& outputs);
  // The calls whose outputs are not within the tolerance, or with `exactly` not the expected ones.
  absl::StatusOr<std::vector<Answer>> Differing(const Round& round,
                                                const std::vector<Outputs>& outputs,
                                                bool exactly) const;
  Answer AnswerTo(const Round& round, int call, const std::vector<Outputs>& outputs) const;
  bool IsStock(const Round& round) const { return stock_weights_ && round.changes.empty(); }
  absl::Status MeasureMovement(const Round& call, Measures& measures, Trial& trial);
  absl::StatusOr<std::vector<Difference>> CompareApartFromTies(const Round& call,
                                                               const Measures& measures,
                                                               const Outputs& other);
  absl::Status MeasureNoise(const Round& call, Measures& measures, Trial& trial);
  absl::Status MeasureJitter(const Round& call, Measures& measures);
  bool IsQuiet(const Gap& gap, bool stock) const;
  Outcome Decide(const Measures& measures, size_t output, bool stock, Gap& gap) const;

  Evaluator& reference_;
  bool stock_weights_ = true;
  // The reference's own relative error on unperturbed inputs, under the current weights.
  double usual_noise_ = 0;
  // How many times noisier than the reference the submission is where it passes the task's check.
  double roughness_ = 1;
  // The reference's own rounding has kept a right result outside the task's tolerance.
  bool needed_exact_ = false;
  // It has broken a tie in another way than the reference.
  bool needed_settling_ = false;
  bool has_own_stream_ = false;
  // Over the stock rounds, and over the others.
  DistributionTest stock_distribution_;
  DistributionTest perturbed_distribution_;
};

}  // namespace scrutineer::dynamic
