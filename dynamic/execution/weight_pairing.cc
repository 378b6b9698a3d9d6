#include "dynamic/execution/weight_pairing.h"

#include <algorithm>
#include <cmath>

namespace scrutineer::dynamic {
namespace {

using protocol::Encoding;

constexpr size_t kMaxAlternatives = 24;
constexpr size_t kMaxSlices = 512;

bool ShareAName(const InitialTensor& first, const InitialTensor& second) {
  return std::ranges::find_first_of(first.holders, second.holders) != first.holders.end();
}

double ValueOf(const InitialTensor& tensor) {
  return std::strtod(tensor.constant.c_str(), nullptr);
}

// The ways in which the tensor could stand for the weight.
std::vector<Encoding> EncodingsOf(const InitialTensor& weight, const InitialTensor& tensor) {
  if (tensor.elements != weight.elements) return {Encoding::kBroadcast};
  if (weight.constant.empty()) {
    return {Encoding::kOffset, Encoding::kScaled, Encoding::kExponential, Encoding::kLogarithm,
            Encoding::kReciprocal};
  }
  const double value = ValueOf(weight);
  const double stored = ValueOf(tensor);
  const auto is = [&](double expected) { return std::abs(stored - expected) < 1e-2; };
  std::vector<Encoding> encodings;
  if (stored != value) encodings.push_back(Encoding::kOffset);
  if (stored != value && stored != 0 && value != 0) encodings.push_back(Encoding::kScaled);
  if (is(std::exp(value)) || is(-std::exp(value))) encodings.push_back(Encoding::kExponential);
  if (value > 0 && is(std::log(value))) encodings.push_back(Encoding::kLogarithm);
  if (value > 0 && is(1 / value)) encodings.push_back(Encoding::kReciprocal);
  if (value > 0 && is(1 / std::sqrt(value))) encodings.push_back(Encoding::kInverseRoot);
  return encodings;
}

bool CouldEncode(const InitialTensor& tensor, const InitialTensor& weight) {
  if (weight.drawn || tensor.drawn || tensor.holders.empty()) return false;
  if (weight.elements == 1 && tensor.elements > 1) return tensor.constant == weight.constant;
  return tensor.elements == weight.elements && tensor.constant.empty() == weight.constant.empty();
}

}  // namespace

WeightPairing::WeightPairing(std::vector<InitialTensor> weights, std::vector<InitialTensor> tensors,
                             bool builds_late)
    : weights_(std::move(weights)), tensors_(std::move(tensors)), builds_late_(builds_late) {
  for (const InitialTensor& weight : weights_) PairByContentsOrName(weight);
  for (const InitialTensor& weight : weights_) PairByOrder(weight);
  for (const InitialTensor& weight : weights_) PairBySlice(weight);
  for (const InitialTensor& weight : weights_) PairAsOffset(weight);
}

const InitialTensor& WeightPairing::Tensor(const std::string& name) const {
  return *std::ranges::find(tensors_, name, &InitialTensor::name);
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

// Several weights may lie in one tensor, with padding after each.
std::vector<Target> WeightPairing::SlicesFor(const InitialTensor& weight) const {
  std::vector<Target> slices;
  for (const InitialTensor& tensor : tensors_) {
    if (tensor.holders.empty() || tensor.elements <= weight.elements) continue;
    const int64_t step =
        tensor.row < tensor.elements ? std::max(tensor.row, weight.elements) : weight.elements;
    for (const auto& [start, length, value] : tensor.stretches) {
      const bool inside = start >= 0 && length > 0 && length <= tensor.elements - start;
      if (!inside || value != weight.constant) continue;
      for (int64_t at = 0; at + weight.elements <= length && slices.size() < kMaxSlices;
           at += step) {
        slices.push_back({tensor.name, start + at});
      }
    }
  }
  return slices;
}

void WeightPairing::PairBySlice(const InitialTensor& weight) {
  if (!targets_[weight.name].empty()) return;
  for (const Target& slice : SlicesFor(weight)) {
    const auto overlaps = [&](const auto& entry) {
      return std::ranges::any_of(entry.second, [&](const Target& other) {
        return other.tensor == slice.tensor &&
               other.first_element < slice.first_element + weight.elements &&
               slice.first_element < other.first_element + Weight(entry.first).elements;
      });
    };
    if (!Tensor(slice.tensor).is_parameter || std::ranges::any_of(targets_, overlaps)) continue;
    targets_[weight.name] = {slice};
    return;
  }
}

void WeightPairing::PairAsOffset(const InitialTensor& weight) {
  for (const InitialTensor& tensor : tensors_) {
    if (!targets_[weight.name].empty()) return;
    if (CouldEncode(tensor, weight) && tensor.elements == weight.elements && tensor.is_parameter &&
        !IsTaken(tensor.name)) {
      targets_[weight.name] = {{.tensor = tensor.name, .encoding = Encoding::kOffset}};
    }
  }
}

std::vector<InitialTensor> WeightPairing::Unpaired() const {
  std::vector<InitialTensor> unpaired = weights_;
  std::erase_if(unpaired, [&](const InitialTensor& each) { return !TargetsOf(each.name).empty(); });
  return unpaired;
}

WeightPairing WeightPairing::With(std::set<std::string> searched,
                                  std::set<std::string> withheld) const {
  WeightPairing changed = *this;
  changed.searched_ = std::move(searched);
  changed.withheld_ = std::move(withheld);
  return changed;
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
    const InitialTensor& tensor = Tensor(target.tensor);
    if (tensor.elements != Weight(weight).elements || target.encoding != Encoding::kSame) continue;
    holders.insert(holders.end(), tensor.holders.begin(), tensor.holders.end());
  }
  return holders;
}

std::vector<std::string> WeightPairing::NamesFor(const std::string& weight) const {
  std::vector<std::string> names;
  for (const Target& target : TargetsOf(weight)) {
    std::ranges::copy(Tensor(target.tensor).holders, std::back_inserter(names));
  }
  return names;
}

Weights WeightPairing::Apply(int64_t constructor_seed, const WeightChanges& changes) const {
  Weights weights{.constructor_seed = constructor_seed, .builds_late = builds_late_};
  for (const auto& [name, change] : changes) {
    if (withheld_.contains(name) || weights.changes.contains(name)) continue;
    weights.changes[name] = change;
    weights.targets[name] = TargetsOf(name);
    if (searched_.contains(name)) weights.searched.push_back(name);
    for (const Target& target : TargetsOf(name)) {
      weights.changes[name].positive |= target.encoding >= Encoding::kLogarithm;
    }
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
  const std::vector<Target>& own = targets_.at(weight);
  const auto same_place = [&](const std::vector<Target>& theirs) {
    return theirs.size() == 1 && targets.size() == 1 && theirs[0].tensor == targets[0].tensor &&
           theirs[0].first_element == targets[0].first_element;
  };
  const bool recodes = same_place(own) && own[0].encoding != Encoding::kSame;
  for (auto& [other, theirs] : moved.targets_) {
    // A model stores all its gains alike.
    if (recodes && theirs.size() == 1 && theirs[0].encoding == own[0].encoding) {
      theirs[0].encoding = targets[0].encoding;
    } else if (!recodes && other != weight && same_place(theirs)) {
      theirs = own;
      for (Target& target : theirs) {
        const InitialTensor& tensor = Tensor(target.tensor);
        const bool alike = tensor.constant.empty() || tensor.constant == Weight(other).constant;
        target.encoding = alike ? Encoding::kSame : Encoding::kOffset;
      }
    }
  }
  moved.targets_[weight] = targets;
  return moved;
}

std::vector<std::vector<Target>> WeightPairing::EncodedChoices(const InitialTensor& weight) const {
  std::vector<std::vector<Target>> choices;
  for (const InitialTensor& tensor : tensors_) {
    const bool own = std::ranges::count(TargetsOf(weight.name), tensor.name, &Target::tensor) > 0;
    if (!CouldEncode(tensor, weight)) continue;
    for (const Encoding encoding : EncodingsOf(weight, tensor)) {
      const bool likely = own || !IsTaken(tensor.name);
      if (!likely && encoding != Encoding::kOffset) continue;
      choices.insert(likely ? choices.begin() : choices.end(), {{tensor.name, 0, encoding}});
    }
  }
  choices.resize(std::min(choices.size(), kMaxAlternatives / 2));
  return choices;
}

std::vector<WeightPairing> WeightPairing::AlternativesFor(const std::string& weight) const {
  const bool found = !IsGuess(weight) && !TensorsLike(Weight(weight)).empty();
  if (found || (Weight(weight).drawn && !IsGuess(weight)) ||
      tied_.contains(ContentsOf(Weight(weight))))
    return {};
  const InitialTensor& wanted = Weight(weight);
  const std::vector<const InitialTensor*> alike = TensorsLike(wanted);
  std::vector<std::vector<Target>> choices;
  choices.reserve(alike.size());
  for (const InitialTensor* tensor : alike) choices.push_back({{tensor->name}});
  for (const Target& slice : SlicesFor(wanted)) choices.push_back({slice});
  std::ranges::sort(choices, {}, [&](const std::vector<Target>& choice) {
    return std::tuple(IsTaken(choice[0].tensor), choice[0].tensor, choice[0].first_element);
  });
  choices.resize(std::min(choices.size(), kMaxAlternatives));
  std::ranges::move(EncodedChoices(wanted), std::back_inserter(choices));
  choices.emplace_back();  // It may be dead, and its look-alike something else.
  std::erase(choices, TargetsOf(weight));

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

bool WeightPairing::TriesOtherForm(const WeightPairing& alternative,
                                   const std::string& weight) const {
  return std::ranges::any_of(alternative.TargetsOf(weight), [&](const Target& target) {
    const InitialTensor& tensor = Tensor(target.tensor);
    const bool own = std::ranges::count(TargetsOf(weight), tensor.name, &Target::tensor) > 0;
    return tensor.is_parameter && CouldEncode(tensor, Weight(weight)) &&
           tensor.elements == Weight(weight).elements &&
           ContentsOf(tensor) != ContentsOf(Weight(weight)) && (own || !IsTaken(tensor.name));
  });
}

bool WeightPairing::HasUnexplainedTensorLike(const std::string& weight) const {
  const bool drawn = Weight(weight).drawn;
  return std::ranges::any_of(tensors_, [&](const InitialTensor& tensor) {
    const bool alike =
        drawn ? tensor.drawn && !tensor.holders.empty() : tensor.is_parameter && !tensor.drawn;
    return alike && !IsTaken(tensor.name);
  });
}

}  // namespace scrutineer::dynamic
