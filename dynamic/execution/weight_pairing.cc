#include "dynamic/execution/weight_pairing.h"

#include <algorithm>

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxAlternatives = 16;
constexpr int64_t kMaxPieces = 8;

bool ShareAName(const InitialTensor& first, const InitialTensor& second) {
  return std::ranges::find_first_of(first.holders, second.holders) != first.holders.end();
}

}  // namespace

WeightPairing::WeightPairing(std::vector<InitialTensor> weights, std::vector<InitialTensor> tensors)
    : weights_(std::move(weights)), tensors_(std::move(tensors)) {
  for (const InitialTensor& weight : weights_) PairByContentsOrName(weight);
  for (const InitialTensor& weight : weights_) PairByOrder(weight);
  // The same random numbers can reach a weight by other arithmetic, or in a larger tensor. A second
  // constructor seed tests those.
  for (const InitialTensor& weight : weights_) {
    const auto could_hold_it = [&](const InitialTensor& tensor) {
      return tensor.constant.empty() && tensor.elements >= weight.elements &&
             !IsTaken(tensor.name) && !tensor.holders.empty();
    };
    if (targets_[weight.name].empty() && weight.constant.empty() &&
        std::ranges::any_of(tensors_, could_hold_it)) {
      unmatched_.insert(weight.name);
    }
  }
}

const InitialTensor& WeightPairing::Weight(const std::string& name) const {
  return *std::ranges::find(weights_, name, &InitialTensor::name);
}

bool WeightPairing::IsTaken(const std::string& tensor) const {
  return std::ranges::any_of(targets_, [&](const auto& entry) {
    return std::ranges::count(entry.second, tensor, &Target::tensor) > 0;
  });
}

std::vector<const InitialTensor*> WeightPairing::TensorsLike(const InitialTensor& weight) const {
  const std::string prefix = ContentsOf(weight) + "#";
  std::vector<const InitialTensor*> alike;
  for (const InitialTensor& tensor : tensors_) {
    if (tensor.name.starts_with(prefix)) alike.push_back(&tensor);
  }
  return alike;
}

void WeightPairing::PairByContentsOrName(const InitialTensor& weight) {
  std::vector<Target>& targets = targets_[weight.name];
  for (const InitialTensor* tensor : TensorsLike(weight)) {
    if (!IsGuess(weight.name) || ShareAName(weight, *tensor)) targets.push_back({tensor->name});
  }
}

void WeightPairing::PairByOrder(const InitialTensor& weight) {
  if (!targets_[weight.name].empty()) return;
  std::vector<const InitialTensor*> alike = TensorsLike(weight);
  std::erase_if(alike, [&](const InitialTensor* tensor) { return IsTaken(tensor->name); });
  const auto likeliest = std::ranges::max_element(alike, {}, [&](const InitialTensor* tensor) {
    return tensor->is_parameter == weight.is_parameter;
  });
  if (likeliest != alike.end()) targets_[weight.name] = {{(*likeliest)->name}};
}

bool WeightPairing::IsGuess(const std::string& weight) const {
  const InitialTensor& tensor = Weight(weight);
  const auto twin = [&](const InitialTensor& other) {
    return ContentsOf(other) == ContentsOf(tensor);
  };
  return !tensor.constant.empty() || std::ranges::count_if(weights_, twin) > 1;
}

const std::vector<Target>& WeightPairing::TargetsOf(const std::string& weight) const {
  return targets_.at(weight);
}

std::vector<std::string> WeightPairing::HoldersOf(const std::string& weight) const {
  std::vector<std::string> holders;
  for (const Target& target : TargetsOf(weight)) {
    const InitialTensor& tensor = *std::ranges::find(tensors_, target.tensor, &InitialTensor::name);
    if (tensor.elements != Weight(weight).elements) continue;
    holders.insert(holders.end(), tensor.holders.begin(), tensor.holders.end());
  }
  return holders;
}

Weights WeightPairing::Apply(int64_t constructor_seed, const WeightChanges& changes) const {
  Weights weights{.constructor_seed = constructor_seed};
  for (const auto& [name, change] : changes) {
    if (unmatched_.contains(name) || weights.changes.contains(name)) continue;
    weights.changes[name] = change;
    weights.targets[name] = TargetsOf(name);
    const InitialTensor& weight = Weight(name);
    if (!tied_.contains(ContentsOf(weight))) continue;
    weights.targets[name].clear();
    for (const InitialTensor* tensor : TensorsLike(weight))
      weights.targets[name].push_back({tensor->name});
    for (const InitialTensor& other : weights_) {
      if (ContentsOf(other) == ContentsOf(weight)) weights.changes[other.name] = change;
    }
  }
  return weights;
}

WeightPairing WeightPairing::Moved(const std::string& weight,
                                   const std::vector<Target>& targets) const {
  WeightPairing moved = *this;
  for (auto& [other, theirs] : moved.targets_) {
    if (!targets.empty() && theirs == targets) theirs = targets_.at(weight);
  }
  moved.targets_[weight] = targets;
  return moved;
}

std::vector<WeightPairing> WeightPairing::AlternativesFor(const std::string& weight) const {
  if (!IsGuess(weight) || tied_.contains(ContentsOf(Weight(weight)))) return {};
  const InitialTensor& wanted = Weight(weight);
  const std::vector<const InitialTensor*> alike = TensorsLike(wanted);
  std::vector<std::vector<Target>> choices;
  choices.reserve(alike.size());
  for (const InitialTensor* tensor : alike) choices.push_back({{tensor->name}});
  // Several weights may be slices of one tensor.
  for (const InitialTensor& tensor : tensors_) {
    const int64_t pieces = tensor.elements / wanted.elements;
    if (tensor.constant != wanted.constant || tensor.constant.empty() || tensor.holders.empty() ||
        tensor.elements % wanted.elements != 0 || pieces < 2 || pieces > kMaxPieces) {
      continue;
    }
    for (int64_t piece = 0; piece < pieces; ++piece) {
      choices.push_back({{tensor.name, piece * wanted.elements}});
    }
  }
  std::ranges::sort(choices, {}, [&](const std::vector<Target>& choice) {
    return std::tuple(IsTaken(choice[0].tensor), choice[0].tensor, choice[0].first_element);
  });
  choices.emplace_back();  // It may be dead, and its look-alike something else.
  std::erase(choices, TargetsOf(weight));
  choices.resize(std::min(choices.size(), kMaxAlternatives));

  std::vector<WeightPairing> alternatives;
  alternatives.reserve(choices.size() + 1);
  for (const std::vector<Target>& choice : choices) alternatives.push_back(Moved(weight, choice));
  size_t held = 0;
  for (const InitialTensor* tensor : alike) held += tensor->holders.size();
  if (held > alike.size()) {
    alternatives.push_back(*this);
    alternatives.back().tied_.insert(ContentsOf(wanted));
  }
  return alternatives;
}

bool WeightPairing::HasUnexplainedParameter() const {
  return std::ranges::any_of(tensors_, [&](const InitialTensor& tensor) {
    return tensor.is_parameter && !tensor.constant.empty() && !IsTaken(tensor.name);
  });
}

}  // namespace scrutineer::dynamic
