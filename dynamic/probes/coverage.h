#pragma once

#include <set>
#include <string>
#include <vector>

#include "dynamic/probes/probe.h"

// How probes note what they have tested.
namespace scrutineer::dynamic {

// For the kinds that the probe covers.
void NoteOutcome(const Probe& probe, const ProbeOutcome& outcome, Log& log);

// Whether the round moved the reference by well over the allowed error, and the submission with it.
bool ShowsFollowing(const Trial& trial);

// Rounds with the change that shows each input, for the inputs that need perturbed weights or for
// those that do not. They note the input as tested.
std::vector<Step> PlanWitnesses(Env& env, const std::string& probe, bool under_changed_weights);

// Notes the goals of one of the search's scenarios. `error` is the submission's, as a share of the
// output's size; nothing if the reference could not say what is right.
void NoteScenario(Env& env, const std::string& probe, int scenario, std::optional<double> error);

// Under the weights that the reference has now.
absl::StatusOr<Influences> MeasureCurrentInfluences(Env& env, const InputChanges& inputs,
                                                    const std::vector<InitialTensor>& weights);

// Notes as tested, and returns, the weights whose influence is well above the submission's error.
std::set<std::string> NoteInfluences(Env& env, const std::string& probe,
                                     const Influences& influences, double error);

// The same for an exposure. If the submission followed anything less, what was known of the
// influences no longer holds, and they are measured again.
absl::Status NoteFollowed(Env& env, const std::string& probe, const Exposure& exposure,
                          const Followed& followed);

}  // namespace scrutineer::dynamic
