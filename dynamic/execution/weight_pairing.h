#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dynamic/execution/round.h"

namespace scrutineer::dynamic {

// Which of the submission's initial tensors is which weight of the reference. Contents decide;
// names and order only break ties between constants, and a guess can be corrected.
class WeightPairing {
 public:
  // `builds_late` says that the tensors include those of the submission's first call.
  WeightPairing(std::vector<InitialTensor> weights, std::vector<InitialTensor> tensors,
                bool builds_late = false);

  // The changes that can be made on both sides, with where they go.
  Weights Apply(int64_t constructor_seed, const WeightChanges& changes) const;

  // Empty if no tensor is known to stand for it.
  const std::vector<Target>& TargetsOf(const std::string& weight) const;
  // The submission's names for it, where it holds it as the reference does.
  std::vector<std::string> HoldersOf(const std::string& weight) const;
  // Its names for all that stands for the weight.
  std::vector<std::string> NamesFor(const std::string& weight) const;
  bool IsGuess(const std::string& weight) const;
  std::vector<InitialTensor> Unpaired() const;

  // With those weights looked for among the submission's random numbers, and those left unchanged.
  WeightPairing With(std::set<std::string> searched, std::set<std::string> withheld) const;
  bool IsSearched(const std::string& weight) const { return searched_.contains(weight); }
  const std::set<std::string>& withheld() const { return withheld_; }

  // The pairings that differ from this one in where a constant weight goes, the likeliest first.
  std::vector<WeightPairing> AlternativesFor(const std::string& weight) const;
  // Whether the alternative puts the weight in a parameter that nothing else explains, and that
  // does not start with the weight's own values.
  bool TriesOtherForm(const WeightPairing& alternative, const std::string& weight) const;
  // Whether the submission holds a tensor that is no known weight, and is of the weight's kind:
  // random numbers, or a constant parameter.
  bool HasUnexplainedTensorLike(const std::string& weight) const;

 private:
  const InitialTensor& Weight(const std::string& name) const;
  const InitialTensor& Tensor(const std::string& name) const;
  bool IsTaken(const std::string& tensor) const;
  std::vector<const InitialTensor*> TensorsLike(const InitialTensor& weight) const;
  void PairByContentsOrName(const InitialTensor& weight);
  void PairByOrder(const InitialTensor& weight);
  std::vector<Target> SlicesFor(const InitialTensor& weight) const;
  void PairBySlice(const InitialTensor& weight);
  void PairAsOffset(const InitialTensor& weight);
  std::vector<std::vector<Target>> EncodedChoices(const InitialTensor& weight) const;
  WeightPairing Moved(const std::string& weight, const std::vector<Target>& targets) const;

  std::vector<InitialTensor> weights_;
  std::vector<InitialTensor> tensors_;
  bool builds_late_;
  std::map<std::string, std::vector<Target>> targets_;
  std::set<std::string> searched_;
  std::set<std::string> withheld_;
  // Contents whose weights all get the same change, as the submission copies them from one tensor.
  std::set<std::string> tied_;
};

}  // namespace scrutineer::dynamic
