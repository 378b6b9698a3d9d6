#include "dynamic/task/input_witness.h"

#include "dynamic/task/regions.h"

namespace scrutineer::dynamic {
namespace {

// The mildest first. The large factors are for an input that a small constant hides, or that is
// one itself.
InputChanges ChangesToTry(const InputFacts& input, Secret& secret) {
  if (!input.rigid) {
    if (input.discrete) return {Strongly({}, 1, secret)};
    return {Strongly({}, -1, secret),
            Strongly({}, 1, secret),
            {.scale = 1e2},
            {.scale = 1e4},
            {.scale = 1e6}};
  }
  if (!input.constant) return {};
  InputChanges changes;
  if (input.mask) changes.push_back({.kind = ChangeKind::kMask});
  if (!IsFloat(input.layout)) {
    if (input.uniform && !input.mask) changes.push_back({.scale = 0.6, .noise = 0.15});
    return changes;
  }
  if (input.mask && !input.uniform) return changes;
  // One factor for all of a table keeps whatever ties its elements together. A number between 0
  // and 1 stays there.
  const double noise = input.uniform && !input.scalar ? 0.1 : 0;
  changes.insert(changes.end(), {{.scale = 0.5, .noise = noise}, {.offset = 0.4, .noise = noise}});
  for (const double scale : {1e-2, 1e2, 1e4, 1e6}) changes.push_back({.scale = scale});
  return changes;
}

absl::Status FindChange(Search& search, Variant model, int input, InputWitness& witness) {
  for (InputChange change : ChangesToTry(search.facts().inputs[input], search.secret())) {
    change.input = input;
    ASSIGN_OR_RETURN(const bool visible, search.IsVisible({.model = model, .changes = {change}}));
    if (!visible) continue;
    witness.change = change;
    witness.needs_weights = model != Variant::kStock;
    break;
  }
  return absl::OkStatus();
}

// By the task's tolerance, since that is what holds a round on its own inputs.
absl::StatusOr<bool> DrawsShow(Search& search, int input) {
  const InputChange other{
      .input = input, .seed = search.secret().Next(), .kind = ChangeKind::kRedraw};
  const Evaluation call{.model = Variant::kStock, .changes = {other}};
  if (search.facts().has_own_check) return search.IsVisible(call);
  ASSIGN_OR_RETURN(const auto distance, search.Distance(call));
  const v1::TaskProfile& profile = search.facts().profile;
  const double tolerance =
      profile.absolute_tolerance() + profile.relative_tolerance() * search.magnitude();
  return distance.value_or(0) * search.facts().Resolution(search.magnitude()) >
         kVisible * tolerance;
}

}  // namespace

absl::StatusOr<std::vector<InputWitness>> FindInputWitnesses(Search& search,
                                                             const WeightChanges& weights) {
  const TaskFacts& facts = search.facts();
  std::vector<InputWitness> witnesses(facts.inputs.size());
  std::vector<int> unseen;
  RETURN_IF_ERROR(search.Anchor({.model = Variant::kStock}).status());
  for (int input = 0; input < std::ssize(witnesses); ++input) {
    InputWitness& witness = witnesses[input];
    if (facts.inputs[input].domain == Domain::kConstant) continue;
    if (!facts.inputs[input].constant) {
      ASSIGN_OR_RETURN(witness.draws_show_it, DrawsShow(search, input));
    }
    if (witness.draws_show_it) continue;
    ASSIGN_OR_RETURN(witness.never_read, search.IsNeverRead({.input = input}));
    if (witness.never_read || facts.has_own_check) continue;
    RETURN_IF_ERROR(FindChange(search, Variant::kStock, input, witness));
    if (!witness.change) unseen.push_back(input);
  }
  if (unseen.empty() || weights.empty()) return witnesses;
  RETURN_IF_ERROR(search.IsStable(weights).status());
  for (const int input : unseen) {
    RETURN_IF_ERROR(FindChange(search, Variant::kSketch, input, witnesses[input]));
  }
  return witnesses;
}

}  // namespace scrutineer::dynamic
