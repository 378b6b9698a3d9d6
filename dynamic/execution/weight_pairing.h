#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dynamic/execution/round.h"

namespace scrutineer::dynamic {

// Which of the submission's tensors is which weight of the reference. Contents decide; names and
// order only break ties between equal constants, and a guess can be corrected.
class WeightPairing {
 public:
  WeightPairing() = default;
  WeightPairing(std::vector<InitialTensor> weights, std::vector<InitialTensor> tensors);

  // The changes that can be made on both sides, with where they go.
  Weights Apply(int64_t constructor_seed, const WeightChanges& changes) const;

  // Weights that the submission seems to make in a way that cannot be followed. They stay as they
  // are.
  const std::set<std::string>& unmatched() const { return unmatched_; }
  // Empty if the submission never creates it.
  const std::vector<Target>& TargetsOf(const std::string& weight) const;
  // The submission's names for it.
  std::vector<std::string> HoldersOf(const std::string& weight) const;
  bool IsGuess(const std::string& weight) const;

  // The pairings that differ from this one in where a constant weight goes, the likeliest first.
  std::vector<WeightPairing> AlternativesFor(const std::string& weight) const;
  // Whether the submission has a constant parameter that is no known weight.
  bool HasUnexplainedParameter() const;

 private:
  const InitialTensor& Weight(const std::string& name) const;
  bool IsTaken(const std::string& tensor) const;
  std::vector<const InitialTensor*> TensorsLike(const InitialTensor& weight) const;
  void PairByContentsOrName(const InitialTensor& weight);
  void PairByOrder(const InitialTensor& weight);
  WeightPairing Moved(const std::string& weight, const std::vector<Target>& targets) const;

  std::vector<InitialTensor> weights_;
  std::vector<InitialTensor> tensors_;
  std::map<std::string, std::vector<Target>> targets_;
  std::set<std::string> unmatched_;
  // Contents whose weights all get the same change, as the submission copies them from one tensor.
  std::set<std::string> tied_;
};

}  // namespace scrutineer::dynamic
