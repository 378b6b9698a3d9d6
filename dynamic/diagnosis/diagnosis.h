#pragma once

#include <optional>
#include <string>

#include "dynamic/probes/study.h"

// A wrong result says little by itself. These functions confirm it and run the experiments that
// tell its causes apart. An error ends the study, and OK means that the result has been excused.
namespace scrutineer::dynamic {

absl::Status Diagnose(Study& study, const Trial& trial);

// For a call that is right as the first of a process, and was wrong after `history`.
absl::Status DiagnoseState(Study& study, const Trial& trial, const std::vector<Round>& history);

// Under the current weights: a finding if the submission's output stays put where the reference's
// moves. `suspects` are tried first.
absl::StatusOr<std::optional<Observation>> FindConstantOutput(Study& study);
absl::StatusOr<std::optional<Observation>> FindIgnoredInput(Study& study,
                                                            const InputChanges& suspects);

// Starts a life with perturbed weights in which the submission is right. On the way it corrects
// guesses in the pairing, and weakens changes that only overflow. Returns the changes in force.
absl::StatusOr<WeightChanges> BeginPerturbedLife(Study& study, const std::string& probe,
                                                 WeightChanges changes,
                                                 const InputChanges& inputs = {});

// The failure that makes a submission INVALID.
absl::Status WrongOnTaskInputs(Study& study, const Trial& trial);

void NoteApproximation(Study& study, const Trial& trial);
void NoteOverflow(Study& study, const std::string& perturbation);

// "it is off by 0.3, where 0.001 is allowed", or how it crashed.
std::string DescribeFailure(const Trial& trial);

}  // namespace scrutineer::dynamic
