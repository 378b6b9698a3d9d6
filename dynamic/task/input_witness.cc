#include "dynamic/task/input_witness.h"

#include "dynamic/task/regions.h"

namespace scrutineer::dynamic {
namespace {

// What a mask that is added to scores holds where it leaves one out.
constexpr double kLeftOutScore = -1e4;
constexpr double kClearShare = 0.05;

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
  if (IsRearranged(input)) return {Strongly({}, 1, secret), Strongly({}, -1, secret)};
  InputChanges changes;
  if (input.mask) changes.push_back({.kind = ChangeKind::kMask});
  if (input.zero && IsFloat(input.layout) && Elements(input.layout) > 1) {
    changes.push_back({.offset = kLeftOutScore, .kind = ChangeKind::kMask});
    if (input.name.find("mask") != std::string::npos ||
        input.name.find("pad") != std::string::npos) {
      changes.push_back({.offset = 1, .kind = ChangeKind::kMask});
    }
  }
  if (!IsFloat(input.layout)) {
    if (input.uniform && !input.mask) changes.push_back({.scale = 0.6, .noise = 0.15});
    return changes;
  }
  if (input.mask && !input.uniform) return changes;
  // One factor for all of a table keeps whatever ties its elements together. A number between 0
  // and 1 stays there.
  const double noise = input.uniform && !input.scalar ? 0.1 : 0;
  changes.insert(changes.end(), {{.scale = 0.5, .noise = noise}, {.offset = 0.4, .noise = noise}});
  for (const double scale : {1e-2, 1e2, 1e4, 1e6, 1e9, 1e12}) changes.push_back({.scale = scale});
  return changes;
}

// The call with the other inputs' changes alone.
Evaluation Around(int input, Variant model, InputChanges others) {
  std::erase_if(others, [&](const InputChange& other) { return other.input == input; });
  return {.model = model, .changes = std::move(others)};
}

// Zeros are a mask of that kind only if a still lower score changes nothing more.
absl::StatusOr<bool> Saturates(Search& search, Evaluation call, double distance) {
  call.changes.front().offset *= 2;
  ASSIGN_OR_RETURN(const auto further, search.Distance(call));
  return further && std::abs(*further - distance) < 1;
}

absl::Status FindChange(Search& search, const Evaluation& around, int input,
                        InputWitness& witness) {
  const InputChanges changes = ChangesToTry(search.facts().inputs[input], search.secret());
  // What a function with a check of its own overwrites is the buffer for its result.
  const TaskFacts& facts = search.facts();
  const bool buffer = facts.has_own_check && facts.inputs[input].constant &&
                      !facts.inputs[input].scalar && facts.mutated_inputs[input];
  if (changes.empty() || buffer) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool anchored, search.Anchor(around));
  if (!anchored) return absl::OkStatus();
  for (InputChange change : changes) {
    change.input = input;
    Evaluation call = around;
    call.changes.insert(call.changes.begin(), change);
    ASSIGN_OR_RETURN(const auto distance, search.Distance(call));
    const double influence = search.facts().Resolution(distance.value_or(0));
    if (distance.value_or(0) <= kVisible || influence <= witness.influence) continue;
    if (change.offset == kLeftOutScore) {
      ASSIGN_OR_RETURN(const bool is_mask, Saturates(search, call, *distance));
      if (!is_mask) continue;
    }
    witness = {call.changes, around.model != Variant::kStock, influence};
    // Beside other changes, a small movement would pass for an approximation.
    if (around.changes.empty() || influence > kClearShare) break;
  }
  return absl::OkStatus();
}

bool IsUnseen(const InputFacts& input, const InputWitness& witness) {
  return input.kept != Domain::kConstant && !witness.draws_show_it && witness.changes.empty();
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

InputChanges OpenInputs(const TaskFacts& facts, const std::vector<InputWitness>& witnesses) {
  InputChanges changes;
  for (const int input : ContinuousInputs(facts)) changes.push_back({.input = input, .noise = 2});
  for (const InputWitness& witness : witnesses) {
    if (witness.changes.empty() || !facts.inputs[witness.changes.front().input].constant) continue;
    changes.push_back(witness.changes.front());
  }
  return changes;
}

absl::StatusOr<std::vector<InputWitness>> FindInputWitnesses(Search& search) {
  const TaskFacts& facts = search.facts();
  std::vector<InputWitness> witnesses(facts.inputs.size());
  RETURN_IF_ERROR(search.Anchor({.model = Variant::kStock}).status());
  for (int input = 0; input < std::ssize(witnesses); ++input) {
    if (facts.inputs[input].constant) continue;
    ASSIGN_OR_RETURN(witnesses[input].draws_show_it, DrawsShow(search, input));
  }
  for (const bool opened : {false, true}) {
    for (int input = 0; input < std::ssize(witnesses); ++input) {
      if (!IsUnseen(facts.inputs[input], witnesses[input])) continue;
      const InputChanges others = opened ? OpenInputs(facts, witnesses) : InputChanges();
      RETURN_IF_ERROR(
          FindChange(search, Around(input, Variant::kStock, others), input, witnesses[input]));
    }
  }
  return witnesses;
}

absl::Status CompleteInputWitnesses(Search& search, const WeightChanges& weights,
                                    std::vector<InputWitness>& witnesses) {
  const TaskFacts& facts = search.facts();
  const Variant model = weights.empty() ? Variant::kStock : Variant::kSketch;
  for (int input = 0; input < std::ssize(witnesses); ++input) {
    InputWitness& witness = witnesses[input];
    if (!IsUnseen(facts.inputs[input], witness)) continue;
    Evaluation around = Around(input, model, OpenInputs(facts, witnesses));
    if (!weights.empty()) {
      RETURN_IF_ERROR(search.Sketch(weights));
      RETURN_IF_ERROR(FindChange(search, around, input, witness));
      if (!witness.changes.empty()) continue;
    }
    ASSIGN_OR_RETURN(const bool valid, search.IsValid(around));
    if (!valid) {
      around.changes.clear();
      RETURN_IF_ERROR(search.Anchor(around).status());
    }
    ASSIGN_OR_RETURN(witness.never_read, search.IsNeverRead({.input = input}, around));
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
