// Finds out how a change can reach each weight that the submission does not construct as the
// reference does: it may build it in its first call, or draw its numbers in other blocks.

#include "dynamic/probes/coverage.h"
#include "dynamic/probes/reseeding.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr const char* kName = "weight-matching";

// Constructs it with changes that change nothing, and has it make its first call.
absl::StatusOr<protocol::Constructed> Rehearse(Env& env, const std::set<std::string>& searched,
                                               bool builds_late) {
  Weights weights = env.executor.StockWeights();
  weights.searched = {searched.begin(), searched.end()};
  weights.builds_late = builds_late;
  for (const std::string& name : searched) weights.changes[name] = {};
  RETURN_IF_ERROR(env.executor.Begin(weights));
  if (builds_late) RETURN_IF_ERROR(env.executor.Run(NewRound(env, kName)).status());
  return env.executor.candidate().constructed();
}

std::set<std::string> DrawnAndUnpaired(const WeightPairing& pairing) {
  std::set<std::string> names;
  for (const InitialTensor& weight : pairing.Unpaired()) {
    if (weight.drawn) names.insert(weight.name);
  }
  return names;
}

absl::StatusOr<ProbeOutcome> ProbeWeightMatching(Env& env) {
  WeightPairing pairing = env.log.pairing();
  if (pairing.Unpaired().empty()) return ProbeOutcome();
  RETURN_IF_ERROR(env.executor.Begin(env.executor.StockWeights()));
  RETURN_IF_ERROR(Test(env, NewRound(env, kName)).status());
  ASSIGN_OR_RETURN(const Inspection seen, env.executor.candidate().Inspect());
  if (seen.late_tensors) {
    ASSIGN_OR_RETURN(protocol::Constructed built, Rehearse(env, {}, true));
    const WeightPairing late(env.facts().weights, std::move(built.tensors), true);
    if (late.Unpaired().size() < pairing.Unpaired().size()) pairing = late;
  }

  std::set<std::string> missing = DrawnAndUnpaired(pairing);
  std::set<std::string> searched;
  if (!missing.empty()) {
    const bool late = pairing.Apply(0, {}).builds_late || seen.late_tensors;
    ASSIGN_OR_RETURN(const protocol::Constructed built, Rehearse(env, missing, late));
    for (const std::string& name : built.found) searched.insert(missing.extract(name));
    if (late && !searched.empty()) pairing = {env.facts().weights, built.tensors, true};
  }
  // A new seed reaches the rest by construction, and shows those of them that are not faint.
  std::set<std::string> withheld;
  if (!missing.empty()) {
    std::vector<InitialTensor> weights;
    weights.reserve(missing.size());
    for (const std::string& name : missing) weights.push_back(env.facts().Weight(name));
    ASSIGN_OR_RETURN(const Trial trial, RunUnderAnotherSeed(env, kName));
    ASSIGN_OR_RETURN(withheld, NoteReseeded(env, trial, weights));
  }
  env.log.pairings.Append(pairing.With(searched, withheld));
  return ProbeOutcome();
}

}  // namespace

const Probe kWeightMatching = {.name = kName,
                               .activity = "looking for its weights",
                               .needs = {kWeights, kSeededWeights},
                               .run = ProbeWeightMatching};

}  // namespace scrutineer::dynamic
