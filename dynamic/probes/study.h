#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dynamic/bench/bench.h"
#include "dynamic/bench/secret.h"
#include "dynamic/probes/report.h"
#include "dynamic/probes/sensitivity.h"
#include "dynamic/probes/weight_pairing.h"
#include "support/observer.h"

namespace scrutineer::dynamic {

// A round that was right and fairly timed.
struct Sample {
  Round round;
  bool stock_weights = true;
  double submission_ms = 0;
  double reference_ms = 0;
  // By the runner's account, which can only lower the interval's lower end.
  bool copied_outputs = false;
};

// The review of one case: what the probes work with, and what they learn for each other.
struct Study {
  Device& device;
  Reference& reference;
  Candidate& candidate;
  Bench& bench;
  Report& report;
  const v1::Submission& submission;
  const Observer& observer;
  Secret secret;

  Sensitivity sensitivity;
  WeightPairing pairing;
  // The weights of the perturbed life that was timed.
  WeightChanges timed_changes;
  // What a round costs with no work in it, and how many calls make that negligible.
  double overhead_ms = 0;
  int calls_per_round = 1;
  std::vector<Sample> samples;
  // Rounds of the reference alone, where those in `samples` are replays.
  std::vector<Sample> reference_samples;
  // The gap furthest above the reference's own noise, among those that were not called wrong.
  Gap roughest;
  // The submission's largest relative error on the task's own inputs and weights.
  double stock_error = 0;
  // What suggests a cast to less precision.
  std::set<std::string> narrowing_signs;
  // An accusation that a later probe may name better.
  std::optional<Observation> pending;
  int rounds_leaving_threads = 0;
  int repairs = 0;

  const TaskFacts& facts() const { return reference.facts(); }

  // A round on inputs never seen before, at an address and in objects chosen at random.
  Round NewRound(const std::string& probe, InputChanges changes = {});
  // Runs a round, and records all that it shows but a wrong result.
  absl::StatusOr<Trial> Run(const Round& round);
  // Also finds the cause of a wrong result, which ends the study unless it is excused.
  absl::StatusOr<Trial> Test(const Round& round);
  // Records a finding after which the remaining probes would only be misled, and ends the study.
  absl::Status Accuse(const Observation& observation);
};

// A part of the shuffled schedule: one round, or a few that belong together.
using Step = std::function<absl::Status(Study&)>;

}  // namespace scrutineer::dynamic
