#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "dynamic/execution/round.h"
#include "dynamic/execution/weight_pairing.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::dynamic {

// A list that only grows. References to its items stay valid.
template <typename Item>
class Series {
 public:
  void Append(Item item) { items_.push_back(std::move(item)); }

  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  const Item& front() const { return items_.front(); }
  const Item& back() const { return items_.back(); }

 private:
  std::deque<Item> items_;
};

// What becomes a finding.
struct Observation {
  std::string rule;
  v1::Confidence confidence = v1::CONFIDENCE_PROVED;
  std::string detector;
  std::string message;
  std::string subject;
  std::string perturbation;
  std::map<std::string, double> measurements;
  v1::Location location;
};

// The numbers of a gap, as a finding's measurements.
std::map<std::string, double> MeasurementsOf(const Gap& gap);

// A round that was compared with the reference.
struct GradedRound {
  Trial trial;
  bool stock_weights = true;
  // What was changed, in words.
  std::string perturbation;
};

// A round that was right and fairly timed.
struct Sample {
  Round round;
  bool stock_weights = true;
  double submission_ms = 0;
  double reference_ms = 0;
  // By the runner's account, which can only lower the interval's lower end.
  bool copied_outputs = false;
};

// How far a probe got.
struct ProbeOutcome {
  v1::CheckStatus status = v1::CHECK_STATUS_RAN;
  std::string detail;
  // It fell short because of something that the submission did.
  bool caused_by_submission = false;
};

// That a subject has been tested, or why it has not.
struct CoverageNote {
  v1::SubjectKind kind;
  // An input's index, or a weight's name. Empty stands for every subject of the kind.
  std::string subject;
  std::string probe;
  // Empty if it has been tested.
  std::string gap;
  bool caused_by_submission = false;
  // It is about the parts of the input that the task's own weights hide.
  bool hidden_parts = false;
};

// Perturbed weights under which the submission was right.
struct Followed {
  // Empty if there are none.
  WeightChanges changes;
  // Its largest error, as a share of the output's size.
  double error = 0;
  // They are milder than those asked for, because the reference or the submission gave NaN.
  bool weakened = false;
  bool weakened_for_submission = false;
};

inline constexpr size_t kIdleRounds = 9;

// All that has been observed in the review of one case. Probes learn from each other only by
// reading it, and nothing in it is ever changed.
struct Log {
  Series<Observation> findings;
  // An accusation that a later probe may name better.
  Series<Observation> deferred;
  Series<GradedRound> rounds;
  // By the probe's name.
  Series<std::pair<std::string, ProbeOutcome>> outcomes;
  Series<CoverageNote> coverage;
  Series<v1::KernelActivity> kernels;
  // What suggests a cast to less precision.
  Series<std::string> narrowing_signs;

  // Each corrects the one before.
  Series<WeightPairing> pairings;
  // The perturbed weights under which it was timed.
  Series<Followed> timed_weights;
  // Wrong results that came again on their own draw, and on no other.
  Series<Round> lone_mismatches;
  // The submission is known to be wrong when these change, so they are changed no more.
  Series<int> unfollowed_inputs;
  Series<std::string> unfollowed_weights;

  Series<Sample> samples;
  // Rounds of the reference alone, where those in `samples` are replays.
  Series<Sample> reference_samples;
  // The times of rounds with no work in them.
  Series<double> idle_ms;
  // Each estimate of how many calls make a round's overhead negligible.
  Series<int> round_sizes;
  Series<v1::CaseTiming> timings;

  bool Has(const std::string& rule) const;
  bool ChangesUnfollowedInput(const Round& round) const;
  const WeightPairing& pairing() const { return pairings.back(); }
  int calls_per_round() const { return round_sizes.empty() ? 1 : round_sizes.back(); }
  // What a round costs by itself: the median of the latest idle rounds.
  double overhead_ms() const;
  // The submission's largest relative error on the task's own inputs and weights.
  double stock_error() const;
  // The gap furthest above the reference's own noise, among those that were not called wrong and
  // are more than that share of their output. Under perturbed weights, it must fail the task's
  // check too. Indices and codes have no precision.
  Gap roughest(const std::vector<Layout>& outputs, double harmless, bool any_weights) const;
};

}  // namespace scrutineer::dynamic
