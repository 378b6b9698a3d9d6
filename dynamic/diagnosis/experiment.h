#pragma once

#include <string>

#include "dynamic/diagnosis/log.h"
#include "dynamic/execution/executor.h"
#include "dynamic/task/secret.h"
#include "dynamic/task/sensitivity.h"
#include "support/observer.h"

namespace scrutineer::dynamic {

// What is settled before the first probe of a case runs.
struct Context {
  const TaskFacts& facts;
  const Sensitivity& sensitivity;
  const WeightPerturbations& weights;
  const v1::Submission& submission;
  const v1::Plan& plan;
  const Device& device;
  const Observer& observer;
};

// What a probe or a diagnosis works with.
struct Env {
  const Context& context;
  Executor& executor;
  Log& log;
  Secret secret;

  const TaskFacts& facts() const { return context.facts; }
  // With random choices of its own. How many a step makes can depend on the clock, and must not
  // shift the others'.
  Env Stream(const std::string& name) const {
    return {context, executor, log, secret.Stream(name)};
  }
};

// A round on inputs never seen before, at an address and in objects chosen at random.
Round NewRound(Env& env, const std::string& probe, InputChanges changes = {});

// Runs a round, and records all that it shows but a wrong result. A result just outside the
// tolerance on the task's own inputs has no cause to look for, and makes the submission INVALID.
absl::StatusOr<Trial> Run(Env& env, const Round& round);

// Logs a round that was run on the executor itself.
void Record(Env& env, Trial trial, std::string perturbation);

// Also finds the cause of a wrong result, which ends the review unless it is excused.
absl::StatusOr<Trial> Test(Env& env, const Round& round);

// Whether the rule set lets a finding of that rule pass.
bool IsTolerated(const Env& env, const std::string& rule);

// Records a finding after which no time could be trusted, and ends the review.
absl::Status StopAt(Env& env, const Observation& observation);

// Records a finding. The review goes on if a person or the rule set may yet accept the submission.
absl::Status Accuse(Env& env, const Observation& observation);

}  // namespace scrutineer::dynamic
