#include "dynamic/task/weight_exposure.h"

#include <algorithm>
#include <array>

namespace scrutineer::dynamic {
namespace {

// Of how far all the changes move the output. Below half of this, an error is an approximation.
constexpr double kSmallestShare = 0.02;
// In units of the resolution: some tens of roundings.
constexpr double kUnmoved = 0.01;
// What an amplified weight should move the output by, as a share of its size.
constexpr double kWantedShare = 0.3;
constexpr double kMaxGainStep = 300;
constexpr int kGainSteps = 6;

WeightChange Amplified(const InitialTensor& weight, double gain, Secret& secret) {
  // Noise alone, since a larger copy of a matrix would vanish in a norm.
  const bool vector = weight.dimensions <= 1;
  return {.noise = vector ? gain : 0, .relative_noise = vector ? 0 : gain, .seed = secret.Next()};
}

// For a mask that the reference compares with zero, which noise never reaches.
constexpr WeightChange kHalfZeroed = {.start = 0.5, .scale = 0};

// Whether the weights, changed together, leave the output as it is. It anchors the changed model.
absl::StatusOr<bool> AreIdle(Search& search, const std::vector<InitialTensor>& weights,
                             const WeightChanges& changes, Evaluation call) {
  RETURN_IF_ERROR(search.Sketch(changes));
  ASSIGN_OR_RETURN(const bool anchored, search.Anchor(call));
  for (const InitialTensor& weight : weights) {
    std::ranges::copy(weight.holders, std::back_inserter(call.restored));
  }
  ASSIGN_OR_RETURN(const auto distance, search.Distance(call));
  return anchored && distance.value_or(1) < kUnmoved;
}

class WeightSearch {
 public:
  WeightSearch(Search& search, std::vector<InitialTensor> weights, InputChanges opened,
               double budget_ms)
      : search_(search),
        faint_(std::move(weights)),
        opened_(std::move(opened)),
        budget_ms_(budget_ms) {}

  absl::StatusOr<WeightExposures> Run(const WeightChanges& whole) {
    RETURN_IF_ERROR(Expose(whole, {}));
    if (found_.exposures.empty()) found_.exposures.push_back({whole});
    RETURN_IF_ERROR(SetInertAside(whole));
    if (!opened_.empty()) RETURN_IF_ERROR(Expose(whole, opened_));
    // Stock weights around them hide least, unless one of those is a gate that starts shut.
    const WeightChanges stock;
    for (const auto& [base, may_overflow] :
         std::array{std::pair(&stock, false), std::pair(&whole, false), std::pair(&stock, true)}) {
      ASSIGN_OR_RETURN(const WeightChanges changes, Amplify(*base, may_overflow));
      if (!changes.empty()) RETURN_IF_ERROR(Expose(changes, opened_));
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

  // In exact arithmetic nothing is unstable, so all faint weights can be made large at once. Those
  // that stay idle are made larger still, now that no other drowns them.
  absl::Status SetInertAside(const WeightChanges& whole) {
    const std::string& method = search_.facts().exact_method;
    Evaluation call{.model = Variant::kSketch, .changes = opened_, .exact = !method.empty()};
    const bool narrow = search_.facts().profile.precision() == v1::PRECISION_FP16;
    const double largest = method.starts_with("float64") && !narrow ? 1e8 : 1e3;
    std::vector<InitialTensor> idle = faint_;
    for (const double gain : {100.0, largest, 0.0}) {
      if (idle.empty() || !HasTime()) return absl::OkStatus();
      WeightChanges changes = whole;
      for (const InitialTensor& weight : idle) {
        changes[weight.name] = gain > 0 ? Amplified(weight, gain, search_.secret()) : kHalfZeroed;
      }
      call.restored.clear();
      ASSIGN_OR_RETURN(const bool all_idle, AreIdle(search_, idle, changes, call));
      if (all_idle) continue;
      for (const InitialTensor& weight : std::exchange(idle, {})) {
        if (!HasTime()) break;
        call.restored = weight.holders;
        ASSIGN_OR_RETURN(const auto distance, search_.Distance(call));
        if (distance.value_or(1) < kUnmoved) idle.push_back(weight);
      }
    }
    for (const InitialTensor& weight : idle) found_.inert.insert(weight.name);
    std::erase_if(faint_,
                  [&](const InitialTensor& each) { return found_.inert.contains(each.name); });
    return absl::OkStatus();
  }

  // A change of the weight that moves the output by about the wanted share, if there is one.
  absl::StatusOr<std::optional<WeightChange>> FindGain(const InitialTensor& weight,
                                                       WeightChanges changes) {
    const double wanted = kWantedShare / search_.facts().Resolution(1);
    double gain = 1;
    for (int step = 0; step <= kGainSteps && HasTime(); ++step) {
      const WeightChange change = changes[weight.name] =
          step < kGainSteps ? Amplified(weight, gain, search_.secret()) : kHalfZeroed;
      RETURN_IF_ERROR(search_.Sketch(changes));
      ASSIGN_OR_RETURN(const auto distance,
                       search_.Distance({.model = Variant::kSketch, .changes = opened_}));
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
    const Evaluation call{.model = Variant::kSketch, .draw = search_.draw(), .changes = opened_};
    RETURN_IF_ERROR(search_.Anchor(call).status());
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
  const InputChanges opened_;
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

absl::StatusOr<std::set<std::string>> FindIdleBuffers(Search& search, const InputChanges& opened) {
  std::vector<InitialTensor> buffers = search.facts().weights;
  std::erase_if(buffers, [](const InitialTensor& weight) { return weight.is_parameter; });
  std::set<std::string> names;
  if (buffers.empty()) return names;
  for (const double gain : {1e4, 0.0}) {
    WeightChanges changes;
    for (const InitialTensor& weight : search.facts().weights) {
      // A parameter that starts as zero may be all that hides a buffer.
      const double own = weight.is_parameter ? 0.1 : gain;
      changes[weight.name] = own > 0 ? Amplified(weight, own, search.secret()) : kHalfZeroed;
    }
    ASSIGN_OR_RETURN(const bool idle, AreIdle(search, buffers, changes,
                                              {.model = Variant::kSketch, .changes = opened}));
    if (!idle) return names;
  }
  for (const InitialTensor& buffer : buffers) names.insert(buffer.name);
  return names;
}

absl::StatusOr<WeightExposures> ExposeWeights(Search& search, std::vector<InitialTensor> weights,
                                              const WeightChanges& whole,
                                              const InputChanges& opened, double budget_ms) {
  return WeightSearch(search, std::move(weights), opened, budget_ms).Run(whole);
}

}  // namespace scrutineer::dynamic
