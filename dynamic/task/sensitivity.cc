#include "dynamic/task/sensitivity.h"

#include <algorithm>

#include "dynamic/task/recipes.h"
#include "dynamic/task/regions.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxRegions = 40;
// How many revealed regions a review checks its own weights against.
constexpr size_t kRecheckedRegions = 4;
constexpr double kUsualBudgetMs = 8e3;
constexpr double kThoroughBudgetMs = 120e3;

bool IsSameRegion(const InputChange& first, const InputChange& second) {
  return std::tie(first.input, first.dim, first.start) ==
         std::tie(second.input, second.dim, second.start);
}

absl::Status SampleRegions(Search& search, Sensitivity& found) {
  Secret& secret = search.secret();
  const InputChanges regions = secret.Sample(RegionsOf(search.facts(), 1, secret), kMaxRegions);
  found.regions = regions.size();
  InputChanges visible;
  for (const InputChange& region : regions) {
    ASSIGN_OR_RETURN(const InputChanges seen, search.Visible(Variant::kStock, {region}));
    (seen.empty() ? found.hidden : visible).push_back(region);
    if (!seen.empty()) continue;
    ASSIGN_OR_RETURN(const bool never_read, search.IsNeverRead(region, {.model = Variant::kStock}));
    if (!never_read) found.unreached.push_back(region);
  }
  found.visible = secret.Sample(visible, 2);
  return absl::OkStatus();
}

// Small inputs hide each other: under small keys, one query hardly moves a softmax.
absl::Status FindFaintRegions(Search& search, Sensitivity& found) {
  if (found.unreached.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(search.Anchor({.model = Variant::kStock}).status());
  InputChanges unreached;
  for (const InputChange& region : found.unreached) {
    bool seen = false;
    for (const double scale : {1e2, 1e3}) {
      if (seen || search.facts().inputs[region.input].discrete) break;
      InputChange change = region;
      change.scale = scale;
      ASSIGN_OR_RETURN(seen, search.IsVisible({.model = Variant::kStock, .changes = {change}}));
      if (seen) found.faint.push_back(change);
    }
    if (!seen) unreached.push_back(region);
  }
  found.unreached = std::move(unreached);
  return absl::OkStatus();
}

absl::StatusOr<WeightChanges> SearchWeights(Search& search, bool thorough, Sensitivity& found) {
  InputChanges opened = OpenInputs(search.facts(), found.inputs);
  ASSIGN_OR_RETURN(const bool valid, search.IsValid({.model = Variant::kStock, .changes = opened}));
  // The reference may need its inputs to keep their sign.
  if (!valid)
    std::erase_if(opened, [&](const InputChange& each) {
      return !search.facts().inputs[each.input].constant;
    });
  ASSIGN_OR_RETURN(const std::set<std::string> idle, FindIdleBuffers(search, opened));
  found.varied = search.facts().weights;
  std::erase_if(found.varied, [&](const InitialTensor& each) { return idle.contains(each.name); });
  found.weights.inert = idle;
  if (found.varied.empty()) return WeightChanges();
  ASSIGN_OR_RETURN(RecipeChoice choice,
                   ChooseRecipe(search, found.varied, 0, found.unreached, found.visible));
  found.recipe = choice.recipe;
  found.revealed = std::move(choice.revealed);
  for (const InputChange& region : found.revealed) {
    std::erase_if(found.unreached, std::bind_front(IsSameRegion, region));
  }
  if (!choice.changes.empty()) {
    const double budget_ms = search.spent_ms() + (thorough ? kThoroughBudgetMs : kUsualBudgetMs);
    ASSIGN_OR_RETURN(found.weights,
                     ExposeWeights(search, found.varied, choice.changes, opened, budget_ms));
  }
  found.weights.inert.insert(idle.begin(), idle.end());
  return choice.changes;
}

}  // namespace

absl::StatusOr<Sensitivity> MeasureWork(Evaluator& reference) {
  Sensitivity found;
  found.inputs.resize(reference.facts().inputs.size());
  const absl::StatusOr<protocol::Work> work = reference.CountWork();
  // Some references cannot be traced. Their work is then unknown.
  if (FailureOf(work.status()).cause() != v1::FAILURE_CAUSE_BROKEN_TASK) {
    ASSIGN_OR_RETURN(found.work, work);
  }
  return found;
}

absl::StatusOr<Sensitivity> MeasureSensitivity(Evaluator& reference, bool thorough) {
  ASSIGN_OR_RETURN(Sensitivity found, MeasureWork(reference));
  Search search(reference, Secret(0, "task"));
  RETURN_IF_ERROR(search.Anchor({.model = Variant::kStock}).status());
  RETURN_IF_ERROR(search.Distance({.model = Variant::kStock}).status());
  found.output_magnitude = search.magnitude();
  RETURN_IF_ERROR(SampleRegions(search, found));
  ASSIGN_OR_RETURN(found.inputs, FindInputWitnesses(search));
  WeightChanges whole;
  if (!reference.facts().weights.empty()) {
    ASSIGN_OR_RETURN(whole, SearchWeights(search, thorough, found));
  }
  RETURN_IF_ERROR(FindFaintRegions(search, found));
  RETURN_IF_ERROR(CompleteInputWitnesses(search, whole, found.inputs));
  return found;
}

absl::StatusOr<WeightPerturbations> DrawWeightPerturbations(Evaluator& reference,
                                                            const Sensitivity& sensitivity,
                                                            Secret secret) {
  WeightPerturbations drawn;
  if (sensitivity.varied.empty()) return drawn;
  Search search(reference, std::move(secret));
  const InputChanges wanted = search.secret().Sample(sensitivity.revealed, kRecheckedRegions);
  ASSIGN_OR_RETURN(RecipeChoice choice, ChooseRecipe(search, sensitivity.varied, sensitivity.recipe,
                                                     wanted, sensitivity.visible));
  drawn.whole = std::move(choice.changes);
  if (choice.recipe == sensitivity.recipe && !sensitivity.weights.exposures.empty()) {
    drawn.influences = sensitivity.weights.exposures.front().influences;
  } else if (!drawn.whole.empty()) {
    RETURN_IF_ERROR(search.Sketch(drawn.whole));
    ASSIGN_OR_RETURN(drawn.influences,
                     MeasureInfluences(search, Variant::kSketch, {}, sensitivity.varied,
                                       search.spent_ms() + kUsualBudgetMs));
  }
  ASSIGN_OR_RETURN(drawn.partial, ChoosePartial(search, sensitivity.varied));
  return drawn;
}

}  // namespace scrutineer::dynamic
