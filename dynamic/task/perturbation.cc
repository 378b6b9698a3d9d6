#include "dynamic/task/perturbation.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace scrutineer::dynamic {
namespace {

double WeakenedScale(double scale, double strength) {
  return std::copysign(std::pow(std::abs(scale), strength), scale);
}

}  // namespace

InputChanges Weakened(InputChanges changes, double strength) {
  for (InputChange& change : changes) {
    change.scale = WeakenedScale(change.scale, strength);
    change.offset *= strength;
    change.noise *= strength;
  }
  return changes;
}

WeightChanges Weakened(WeightChanges changes, double strength) {
  for (auto& [name, change] : changes) {
    change.scale = WeakenedScale(change.scale, strength);
    change.noise *= strength;
    change.relative_noise *= strength;
    change.offset *= strength;
    change.diagonal *= strength;
  }
  return changes;
}

WeightChanges Reseeded(WeightChanges changes, Secret& secret) {
  for (auto& [name, change] : changes) change.seed = secret.Next();
  return changes;
}

std::string DescribeSlice(const InputChange& change) {
  if (change.dim < 0) return "";
  std::string text = "[";
  for (int dim = 0; dim < change.dim; ++dim) text += ":, ";
  if (change.length == 1) return text + fmt::format("{}]", change.start);
  text += fmt::format("{}:{}", change.start, change.start + (change.length - 1) * change.step + 1);
  return text + (change.step == 1 ? "]" : fmt::format(":{}]", change.step));
}

std::string SubjectOf(const TaskFacts& facts, int input) {
  return fmt::format("input {}", facts.inputs[input].argument);
}

std::string DescribeRegion(const TaskFacts& facts, const InputChange& change) {
  std::string text = SubjectOf(facts, change.input);
  const int argument = facts.inputs[change.input].argument;
  if (std::ranges::count(facts.inputs, argument, &InputFacts::argument) > 1) {
    const auto earlier = std::span(facts.inputs).first(change.input);
    text += fmt::format("'s {} {}", facts.inputs[change.input].scalar ? "item" : "tensor",
                        std::ranges::count(earlier, argument, &InputFacts::argument));
  }
  return text + DescribeSlice(change);
}

std::string Describe(const TaskFacts& facts, const InputChanges& changes) {
  std::vector<std::string> parts;
  for (const InputChange& change : changes) {
    std::string text = DescribeRegion(facts, change);
    if (change.count > 0) text = fmt::format("{} elements of {}", change.count, text);
    const InputFacts& input = facts.inputs[change.input];
    if (change.kind == ChangeKind::kMask) {
      text += " leaving out the end of each row";
    } else if (IsRearranged(input)) {
      text += input.kept == Domain::kLengths ? " set to other valid lengths" : " rearranged";
    } else if (input.kept == Domain::kPositiveDefinite) {
      text += " scaled by rows and columns";
    } else if (input.constant && !IsFloat(input.layout)) {
      text += " lowered";
    } else if (input.discrete && !input.constant) {
      text += " set to one of its values";
    } else {
      if (change.scale != 1) text += fmt::format(" times {:.3g}", change.scale);
      if (change.offset != 0) text += fmt::format(" plus {:.3g} rms", change.offset);
      if (change.noise != 0) text += fmt::format(" plus noise of {:.3g} rms", change.noise);
    }
    parts.push_back(std::move(text));
  }
  return absl::StrJoin(parts, "; ");
}

std::string Describe(const TaskFacts& facts, const WeightChanges& changes) {
  if (changes.size() > 3) return fmt::format("{} weights perturbed", changes.size());
  std::vector<std::string> parts;
  for (const auto& [name, change] : changes) {
    std::string text = fmt::format("`{}`", facts.Weight(name).holders.front());
    if (change.stop - change.start < 1) {
      text += fmt::format(" ({:.0f}% to {:.0f}% of it)", change.start * 100, change.stop * 100);
    }
    if (change.scale != 1) text += fmt::format(" times {:.3g}", change.scale);
    if (change.offset != 0) text += fmt::format(" plus {:.3g}", change.offset);
    if (change.diagonal != 0) text += fmt::format(" plus {:.3g} on its diagonal", change.diagonal);
    if (change.noise != 0) text += fmt::format(" plus noise of {:.3g}", change.noise);
    if (change.relative_noise != 0) {
      text += fmt::format(" plus noise of {:.3g} rms", change.relative_noise);
    }
    parts.push_back(std::move(text));
  }
  return absl::StrJoin(parts, "; ");
}

}  // namespace scrutineer::dynamic
