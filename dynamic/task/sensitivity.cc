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
constexpr double kUsualSearchMs = 8e3;
constexpr double kThoroughSearchMs = 40e3;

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

// The unreached regions, then each eighth of their dimensions. A recurrence that cannot be made to
// remember its first step may still be made to remember more than it did.
InputChanges PartsToSearch(const TaskFacts& facts, const InputChanges& unreached) {
  constexpr int64_t kStretches = 8;
  InputChanges parts = unreached;
  std::set<std::pair<int, int>> dimensions;
  for (const InputChange& region : unreached) {
    if (region.dim < 0 || !dimensions.emplace(region.input, region.dim).second) continue;
    const int64_t length = facts.inputs[region.input].layout.shape[region.dim] / kStretches;
    for (int64_t index = 0; length > 1 && index < kStretches; ++index) {
      parts.push_back(
          {.input = region.input, .dim = region.dim, .start = index * length, .length = length});
    }
  }
  return parts;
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

const protocol::Goal* Sensitivity::GoalFor(size_t region) const {
  const auto goal =
      std::ranges::find(searched.goals, static_cast<int>(region), &protocol::Goal::part);
  return goal == searched.goals.end() ? nullptr : &*goal;
}

bool Sensitivity::IsShown(size_t region) const {
  const protocol::Goal* goal = GoalFor(region);
  return goal != nullptr && goal->reach <= protocol::Reach::kScenario;
}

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
  RETURN_IF_ERROR(CompleteInputWitnesses(search, whole, found.inputs));
  ASSIGN_OR_RETURN(
      found.searched,
      reference.SearchScenarios({.parts = PartsToSearch(reference.facts(), found.unreached),
                                 .usual_weights = whole,
                                 .resolution = reference.facts().Resolution(1),
                                 .budget_ms = thorough ? kThoroughSearchMs : kUsualSearchMs}));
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
