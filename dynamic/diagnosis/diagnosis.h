#pragma once

#include <optional>
#include <string>

#include "dynamic/diagnosis/experiment.h"

// A wrong result says little by itself. These functions confirm it and run the experiments that
// tell its causes apart. An error ends the review. OK means that the result has been excused, or
// that its finding lets the review go on.
namespace scrutineer::dynamic {

absl::Status Diagnose(Env& env, const Trial& trial);

// For a call that is right as the first of a process, and was wrong after `history`.
absl::Status DiagnoseState(Env& env, const Trial& trial, const std::vector<Round>& history);

// Under the current weights: a finding if the submission's output stays put where the reference's
// moves. `suspects` are tried first.
absl::StatusOr<std::optional<Observation>> FindConstantOutput(Env& env);
absl::StatusOr<std::optional<Observation>> FindIgnoredInput(Env& env, const InputChanges& suspects);

// For a confirmed wrong result under a change of an input that is the same in every draw.
absl::StatusOr<Observation> BlameConstantInput(Env& env, const Trial& trial);

// Starts a process with perturbed weights in which the submission is right. On the way it corrects
// guesses in the pairing, weakens changes that really overflow, and leaves out the weights of
// findings that let the review go on.
absl::StatusOr<Followed> BeginPerturbed(Env& env, const std::string& probe, WeightChanges changes,
                                        const InputChanges& inputs = {});

// What a person who finds the accusation unfair can add to task.toml, and what would prove it.
std::string AdviseOnDeclaring(const std::string& subject);

// The failure that makes a submission INVALID.
absl::Status WrongOnTaskInputs(Env& env, const Trial& trial);

void NoteApproximation(Env& env, const Trial& trial);
void NoteOverflow(Env& env, const std::string& perturbation);

// "it is off by 0.3, where 0.001 is allowed", or how it crashed.
std::string DescribeFailure(const Trial& trial);

}  // namespace scrutineer::dynamic
