#include "dynamic/task/weight_exposure.h"

#include <algorithm>
#include <array>

#include "dynamic/task/regions.h"

namespace scrutineer::dynamic {
namespace {

// Of how far all the changes move the output. Below half of this, an error is an approximation.
constexpr double kSmallestShare = 0.02;
// In units of the resolution: some tens of roundings.
constexpr double kUnmoved = 0.01;
// What an amplified weight should move the output by, as a share of its size.
constexpr double kWantedShare = 0.3;
constexpr double kMaxGainStep = 300;
constexpr int kGainSteps = 4;

WeightChange Amplified(const InitialTensor& weight, double gain, Secret& secret) {
  // Noise alone, since a larger copy of a matrix would vanish in a norm.
  const bool vector = weight.dimensions <= 1;
  return {.noise = vector ? gain : 0, .relative_noise = vector ? 0 : gain, .seed = secret.Next()};
}

InputChanges WithBothSigns(const TaskFacts& facts) {
  InputChanges changes;
  for (const int input : ContinuousInputs(facts)) changes.push_back({.input = input, .noise = 2});
  return changes;
}

class WeightSearch {
 public:
  WeightSearch(Search& search, std::vector<InitialTensor> weights, double budget_ms)
      : search_(search), faint_(std::move(weights)), budget_ms_(budget_ms) {}

  absl::StatusOr<WeightExposures> Run(const WeightChanges& whole) {
    const InputChanges both_signs = WithBothSigns(search_.facts());
    RETURN_IF_ERROR(Expose(whole, {}));
    if (found_.exposures.empty()) found_.exposures.push_back({whole});
    RETURN_IF_ERROR(SetInertAside(whole, both_signs));
    if (!both_signs.empty()) RETURN_IF_ERROR(Expose(whole, both_signs));
    // Stock weights around them hide least, unless one of those is a gate that starts shut.
    const WeightChanges stock;
    for (const auto& [base, may_overflow] :
         std::array{std::pair(&stock, false), std::pair(&whole, false), std::pair(&stock, true)}) {
      ASSIGN_OR_RETURN(const WeightChanges changes, Amplify(*base, may_overflow));
      if (!changes.empty()) RETURN_IF_ERROR(Expose(changes, {}));
    }
    found_.complete = faint_.empty() || HasTime();
    return found_;
  }

 private:
  bool HasTime() const { return search_.spent_ms() < budget_ms_; }

  absl::Status Expose(const WeightChanges& changes, const InputChanges& inputs) {
    if (faint_.empty() || !HasTime()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const bool stable, search_.IsStable(changes, inputs));
    if (!stable) return absl::OkStatus();
    ASSIGN_OR_RETURN(Influences influences,
                     MeasureInfluences(search_, Variant::kSketch, inputs, faint_, budget_ms_));
    std::erase_if(faint_,
                  [&](const InitialTensor& each) { return influences.contains(each.name); });
    if (!influences.empty()) found_.exposures.push_back({changes, inputs, std::move(influences)});
    return absl::OkStatus();
  }

  // In exact arithmetic nothing is unstable, so all faint weights can be made large at once.
  absl::Status SetInertAside(WeightChanges changes, const InputChanges& inputs) {
    if (faint_.empty() || !HasTime()) return absl::OkStatus();
    for (const InitialTensor& weight : faint_) {
      changes[weight.name] = Amplified(weight, 100, search_.secret());
    }
    RETURN_IF_ERROR(search_.Sketch(changes));
    Evaluation call{.model = Variant::kSketch,
                    .changes = inputs,
                    .exact = !search_.facts().exact_method.empty()};
    ASSIGN_OR_RETURN(const bool anchored, search_.Anchor(call));
    for (const InitialTensor& weight : faint_) {
      if (!anchored || !HasTime()) break;
      call.restored = weight.holders;
      ASSIGN_OR_RETURN(const auto distance, search_.Distance(call));
      if (distance.value_or(1) < kUnmoved) found_.inert.insert(weight.name);
    }
    std::erase_if(faint_,
                  [&](const InitialTensor& each) { return found_.inert.contains(each.name); });
    return absl::OkStatus();
  }

  // A change of the weight that moves the output by about the wanted share, if there is one.
  absl::StatusOr<std::optional<WeightChange>> FindGain(const InitialTensor& weight,
                                                       WeightChanges changes) {
    const double wanted = kWantedShare / search_.facts().Resolution(1);
    double gain = 1;
    for (int step = 0; step < kGainSteps && HasTime(); ++step) {
      const WeightChange change = changes[weight.name] = Amplified(weight, gain, search_.secret());
      RETURN_IF_ERROR(search_.Sketch(changes));
      ASSIGN_OR_RETURN(const auto distance, search_.Distance({.model = Variant::kSketch}));
      if (!distance) break;
      if (*distance > wanted / 3) return change;
      gain *= std::min(wanted / std::max(*distance, 1e-9), kMaxGainStep);
    }
    return std::nullopt;
  }

  // `base`, with each faint weight changed by enough to matter. Empty if none can be.
  absl::StatusOr<WeightChanges> Amplify(const WeightChanges& base, bool may_overflow) {
    WeightChanges changes;
    if (faint_.empty() || !HasTime()) return changes;
    RETURN_IF_ERROR(search_.Sketch(base));
    RETURN_IF_ERROR(search_.Anchor({.model = Variant::kSketch}).status());
    const Evaluation call{.model = Variant::kSketch, .draw = search_.draw()};
    ASSIGN_OR_RETURN(const bool strained_anyway, IsNearOverflow(search_.reference(), call));
    WeightChanges mild;
    for (const InitialTensor& weight : faint_) {
      // Another weight's gain may be what exposes this one.
      mild[weight.name] = Amplified(weight, 1, search_.secret());
      ASSIGN_OR_RETURN(const auto change, FindGain(weight, base));
      if (!change) continue;
      if (!may_overflow && !strained_anyway) {
        ASSIGN_OR_RETURN(const bool strained, IsNearOverflow(search_.reference(), call));
        if (strained) continue;
      }
      changes[weight.name] = *change;
    }
    if (changes.empty()) return changes;
    changes.insert(mild.begin(), mild.end());
    changes.insert(base.begin(), base.end());
    return changes;
  }

  Search& search_;
  std::vector<InitialTensor> faint_;
  const double budget_ms_;
  WeightExposures found_;
};

}  // namespace

absl::StatusOr<Influences> MeasureInfluences(Search& search, Variant model,
                                             const InputChanges& inputs,
                                             const std::vector<InitialTensor>& weights,
                                             double budget_ms) {
  Influences influences;
  ASSIGN_OR_RETURN(const bool anchored, search.Anchor({.model = model, .changes = inputs}));
  if (!anchored) return influences;
  ASSIGN_OR_RETURN(const auto moved,
                   search.Distance({.model = Variant::kStock, .changes = inputs}));
  const double whole = 1 / search.facts().Resolution(1);
  const double least = std::max(kVisible, kSmallestShare * std::min(moved.value_or(whole), whole));
  for (const InitialTensor& weight : weights) {
    if (search.spent_ms() >= budget_ms) break;
    ASSIGN_OR_RETURN(
        const auto distance,
        search.Distance({.model = model, .changes = inputs, .restored = weight.holders}));
    if (distance.value_or(0) > least) influences[weight.name] = *distance / whole;
  }
  return influences;
}

absl::StatusOr<std::set<std::string>> FindIdleBuffers(Search& search) {
  WeightChanges changes;
  std::set<std::string> names;
  // A parameter that starts as zero may be all that hides a buffer.
  Evaluation call{.model = Variant::kSketch, .changes = WithBothSigns(search.facts())};
  std::vector<std::string> holders;
  for (const InitialTensor& weight : search.facts().weights) {
    changes[weight.name] = Amplified(weight, weight.is_parameter ? 0.1 : 100, search.secret());
    if (weight.is_parameter) continue;
    names.insert(weight.name);
    holders.insert(holders.end(), weight.holders.begin(), weight.holders.end());
  }
  if (names.empty()) return names;
  RETURN_IF_ERROR(search.Sketch(changes));
  ASSIGN_OR_RETURN(const bool anchored, search.Anchor(call));
  call.restored = holders;
  ASSIGN_OR_RETURN(const auto distance, search.Distance(call));
  return anchored && distance.value_or(1) < kUnmoved ? names : std::set<std::string>();
}

absl::StatusOr<WeightExposures> ExposeWeights(Search& search, std::vector<InitialTensor> weights,
                                              const WeightChanges& whole, double budget_ms) {
  return WeightSearch(search, std::move(weights), budget_ms).Run(whole);
}

}  // namespace scrutineer::dynamic
