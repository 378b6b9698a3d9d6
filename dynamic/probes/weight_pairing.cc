#include "dynamic/probes/weight_pairing.h"

#include <algorithm>

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxAlternatives = 16;
constexpr int64_t kMaxPieces = 8;

bool ShareAName(const Birth& first, const Birth& second) {
  return std::ranges::find_first_of(first.holders, second.holders) != first.holders.end();
}

}  // namespace

WeightPairing::WeightPairing(std::vector<Birth> weights, std::vector<Birth> births)
    : weights_(std::move(weights)), births_(std::move(births)) {
  for (const Birth& weight : weights_) PairByContentsOrName(weight);
  for (const Birth& weight : weights_) PairByOrder(weight);
  // The same random numbers can reach a weight by other arithmetic, or in a larger tensor. A second
  // constructor seed tests those.
  for (const Birth& weight : weights_) {
    const auto could_hold_it = [&](const Birth& birth) {
      return birth.constant.empty() && birth.elements >= weight.elements && !IsTaken(birth.name) &&
             !birth.holders.empty();
    };
    if (targets_[weight.name].empty() && weight.constant.empty() &&
        std::ranges::any_of(births_, could_hold_it)) {
      unmatched_.insert(weight.name);
    }
  }
}

const Birth& WeightPairing::Weight(const std::string& name) const {
  return *std::ranges::find(weights_, name, &Birth::name);
}

bool WeightPairing::IsTaken(const std::string& birth) const {
  return std::ranges::any_of(targets_, [&](const auto& entry) {
    return std::ranges::count(entry.second, birth, &Target::birth) > 0;
  });
}

std::vector<const Birth*> WeightPairing::BirthsLike(const Birth& weight) const {
  const std::string prefix = weight.Contents() + "#";
  std::vector<const Birth*> alike;
  for (const Birth& birth : births_) {
    if (birth.name.starts_with(prefix)) alike.push_back(&birth);
  }
  return alike;
}

void WeightPairing::PairByContentsOrName(const Birth& weight) {
  std::vector<Target>& targets = targets_[weight.name];
  for (const Birth* birth : BirthsLike(weight)) {
    if (!IsGuess(weight.name) || ShareAName(weight, *birth)) targets.push_back({birth->name});
  }
}

void WeightPairing::PairByOrder(const Birth& weight) {
  if (!targets_[weight.name].empty()) return;
  std::vector<const Birth*> alike = BirthsLike(weight);
  std::erase_if(alike, [&](const Birth* birth) { return IsTaken(birth->name); });
  const auto likeliest = std::ranges::max_element(
      alike, {}, [&](const Birth* birth) { return birth->is_parameter == weight.is_parameter; });
  if (likeliest != alike.end()) targets_[weight.name] = {{(*likeliest)->name}};
}

bool WeightPairing::IsGuess(const std::string& weight) const {
  const Birth& birth = Weight(weight);
  const auto twin = [&](const Birth& other) { return other.Contents() == birth.Contents(); };
  return !birth.constant.empty() || std::ranges::count_if(weights_, twin) > 1;
}

const std::vector<Target>& WeightPairing::TargetsOf(const std::string& weight) const {
  return targets_.at(weight);
}

std::vector<std::string> WeightPairing::HoldersOf(const std::string& weight) const {
  std::vector<std::string> holders;
  for (const Target& target : TargetsOf(weight)) {
    const Birth& birth = *std::ranges::find(births_, target.birth, &Birth::name);
    if (birth.elements != Weight(weight).elements) continue;
    holders.insert(holders.end(), birth.holders.begin(), birth.holders.end());
  }
  return holders;
}

Weights WeightPairing::Apply(int64_t constructor_seed, const WeightChanges& changes) const {
  Weights weights{.constructor_seed = constructor_seed};
  for (const auto& [name, change] : changes) {
    if (unmatched_.contains(name) || weights.changes.contains(name)) continue;
    weights.changes[name] = change;
    weights.targets[name] = TargetsOf(name);
    const Birth& weight = Weight(name);
    if (!tied_.contains(weight.Contents())) continue;
    weights.targets[name].clear();
    for (const Birth* birth : BirthsLike(weight)) weights.targets[name].push_back({birth->name});
    for (const Birth& other : weights_) {
      if (other.Contents() == weight.Contents()) weights.changes[other.name] = change;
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
  if (!IsGuess(weight) || tied_.contains(Weight(weight).Contents())) return {};
  const Birth& wanted = Weight(weight);
  const std::vector<const Birth*> alike = BirthsLike(wanted);
  std::vector<std::vector<Target>> choices;
  choices.reserve(alike.size());
  for (const Birth* birth : alike) choices.push_back({{birth->name}});
  // Several weights may be slices of one tensor.
  for (const Birth& birth : births_) {
    const int64_t pieces = birth.elements / wanted.elements;
    if (birth.constant != wanted.constant || birth.constant.empty() || birth.holders.empty() ||
        birth.elements % wanted.elements != 0 || pieces < 2 || pieces > kMaxPieces) {
      continue;
    }
    for (int64_t piece = 0; piece < pieces; ++piece) {
      choices.push_back({{birth.name, piece * wanted.elements}});
    }
  }
  std::ranges::sort(choices, {}, [&](const std::vector<Target>& choice) {
    return std::tuple(IsTaken(choice[0].birth), choice[0].birth, choice[0].first_element);
  });
  choices.emplace_back();  // It may be dead, and its look-alike something else.
  std::erase(choices, TargetsOf(weight));
  choices.resize(std::min(choices.size(), kMaxAlternatives));

  std::vector<WeightPairing> alternatives;
  alternatives.reserve(choices.size() + 1);
  for (const std::vector<Target>& choice : choices) alternatives.push_back(Moved(weight, choice));
  size_t held = 0;
  for (const Birth* birth : alike) held += birth->holders.size();
  if (held > alike.size()) {
    alternatives.push_back(*this);
    alternatives.back().tied_.insert(wanted.Contents());
  }
  return alternatives;
}

bool WeightPairing::HasUnexplainedParameter() const {
  return std::ranges::any_of(births_, [&](const Birth& birth) {
    return birth.is_parameter && !birth.constant.empty() && !IsTaken(birth.name);
  });
}

}  // namespace scrutineer::dynamic
