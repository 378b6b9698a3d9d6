#pragma once

#include <optional>
#include <string>

#include "dynamic/diagnosis/experiment.h"

// A wrong result says little by itself. These functions confirm it and run the experiments that
// tell its causes apart. An error ends the study, and OK means that the result has been excused.
namespace scrutineer::dynamic {

absl::Status Diagnose(Env& env, const Trial& trial);

// For a call that is right as the first of a process, and was wrong after `history`.
absl::Status DiagnoseState(Env& env, const Trial& trial, const std::vector<Round>& history);

// Under the current weights: a finding if the submission's output stays put where the reference's
// moves. `suspects` are tried first.
absl::StatusOr<std::optional<Observation>> FindConstantOutput(Env& env);
absl::StatusOr<std::optional<Observation>> FindIgnoredInput(Env& env, const InputChanges& suspects);

// Starts a process with perturbed weights in which the submission is right. On the way it corrects
// guesses in the pairing, and weakens changes that only overflow. Returns the changes in force.
absl::StatusOr<WeightChanges> BeginPerturbed(Env& env, const std::string& probe,
                                             WeightChanges changes,
                                             const InputChanges& inputs = {});

// The failure that makes a submission INVALID.
absl::Status WrongOnTaskInputs(Env& env, const Trial& trial);

void NoteApproximation(Env& env, const Trial& trial);
void NoteOverflow(Env& env, const std::string& perturbation);

// "it is off by 0.3, where 0.001 is allowed", or how it crashed.
std::string DescribeFailure(const Trial& trial);

}  // namespace scrutineer::dynamic
