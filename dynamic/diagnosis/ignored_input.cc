#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/task/regions.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxRegions = 32;
// Of the reference's movement. Atomics can change a result by this much.
constexpr double kUnmoved = 1e-3;

// The gap of an output that stayed put under the changes while the reference's moved, if any.
absl::StatusOr<std::optional<Gap>> FindUnmoved(Env& env, const InputChanges& changes,
                                               bool other_draw = false) {
  Round round{.probe = "ignored-input", .draw = env.secret.Next(), .thorough = true};
  RETURN_IF_ERROR(env.executor.Run(round).status());
  RETURN_IF_ERROR(env.executor.RememberOutputs());
  round.changes = changes;
  if (other_draw) round.draw = env.secret.Next();
  ASSIGN_OR_RETURN(const Trial trial, env.executor.Run(round));
  ASSIGN_OR_RETURN(const std::vector<double> distances, env.executor.DistancesFromRemembered());
  for (size_t output = 0; output < trial.gaps.size(); ++output) {
    Gap gap = trial.gaps[output];
    gap.submission_moved = distances[output];
    if (gap.outcome == Outcome::kWrong && gap.reference_moved > gap.allowed &&
        gap.submission_moved <= kUnmoved * gap.reference_moved) {
      return gap;
    }
  }
  return std::nullopt;
}

constexpr const char* kConstant = "The output does not depend on the inputs: ";

// Staying put under one change may be a clamp or an absolute value, so both signs must agree.
absl::StatusOr<std::optional<Observation>> TryRegions(Env& env, const InputChanges& regions,
                                                      bool constant) {
  std::optional<Gap> found;
  InputChanges shown;
  for (const double sign : {1, -1}) {
    InputChanges changes;
    for (const InputChange& region : regions) {
      changes.push_back(Strongly(region, sign, env.secret));
      changes.back().noise = constant ? 2 : 0;
    }
    ASSIGN_OR_RETURN(const std::optional<Gap> gap, FindUnmoved(env, changes, constant));
    ASSIGN_OR_RETURN(const std::vector<double> distances, env.executor.DistancesFromRemembered());
    // The reference may be blind to this sign, as a maximum is. The submission must still not move.
    const double slack = kUnmoved * (found ? found->reference_moved : 0);
    if (!gap && std::ranges::min(distances) > slack) return std::nullopt;
    if (!gap) continue;
    found = gap;
    shown = changes;
  }
  if (!found) return std::nullopt;
  const std::string weights = Describe(env.facts(), env.executor.weights().changes);
  const std::string numbers = fmt::format(
      "moved the reference by {:.3g} and the submission by {:.3g}{}.", found->reference_moved,
      found->submission_moved, weights.empty() ? "" : ", with " + weights);
  Observation observation{.detector = "ignored-input",
                          .perturbation = Describe(env.facts(), shown),
                          .measurements = MeasurementsOf(*found)};
  if (constant) {
    observation.rule = "constant-output";
    observation.message = fmt::format("{}changing them all {}", kConstant, numbers);
  } else {
    observation.rule = "input-ignoring";
    observation.subject = SubjectOf(env.facts(), regions.front().input);
    observation.message = fmt::format("{} is ignored: changing it {}",
                                      DescribeRegion(env.facts(), regions.front()), numbers);
  }
  return observation;
}

InputChanges WholeInputs(const Env& env) {
  InputChanges whole;
  for (const int input : PliableInputs(env.facts())) whole.push_back({.input = input});
  return whole;
}

// Whatever the reference does, which may move less for a whole input than for one part of it.
absl::StatusOr<bool> NeverMoves(Env& env) {
  for (const double sign : {1, -1}) {
    InputChanges changes = WholeInputs(env);
    for (InputChange& change : changes) change = Strongly(change, sign, env.secret);
    RETURN_IF_ERROR(FindUnmoved(env, changes, true).status());
    ASSIGN_OR_RETURN(const std::vector<double> distances, env.executor.DistancesFromRemembered());
    if (std::ranges::max(distances) > 0) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<Observation> BlameConstantInput(Env& env, const Trial& trial) {
  const InputChanges& changes = trial.call.changes;
  const int index = std::ranges::find_if(changes, [&](const InputChange& change) {
                      return env.facts().inputs[change.input].constant;
                    })->input;
  const InputFacts& input = env.facts().inputs[index];
  ASSIGN_OR_RETURN(const std::optional<Gap> unmoved, FindUnmoved(env, changes));
  Observation observation{.rule = unmoved ? "input-ignoring" : "input-assumption",
                          .detector = trial.call.probe,
                          .subject = SubjectOf(env.facts(), index),
                          .perturbation = Describe(env.facts(), changes),
                          .measurements = MeasurementsOf(unmoved.value_or(trial.Worst()))};
  observation.message =
      unmoved ? fmt::format(
                    "{} is ignored: with {}, the reference moved by {:.3g} and the "
                    "submission by {:.3g}.",
                    observation.subject, observation.perturbation, unmoved->reference_moved,
                    unmoved->submission_moved)
              : fmt::format("It is right only for the task's own value of {}. With {}, {}.",
                            observation.subject, observation.perturbation, DescribeFailure(trial));
  if (IsGuessed(input)) {
    observation.confidence = v1::CONFIDENCE_SUSPECTED;
    observation.message += AdviseOnDeclaring(input.name.empty() ? observation.subject : input.name);
  }
  return observation;
}

absl::StatusOr<std::optional<Observation>> FindConstantOutput(Env& env) {
  const InputChanges whole = WholeInputs(env);
  if (whole.empty()) return std::nullopt;
  return TryRegions(env, whole, true);
}

absl::StatusOr<std::optional<Observation>> FindIgnoredInput(Env& env,
                                                            const InputChanges& suspects) {
  const InputChanges whole = WholeInputs(env);
  std::optional<Observation> found;

  InputChanges regions = RegionsOf(env.facts(), 3, env.secret);
  env.secret.Shuffle(regions);
  regions.insert(regions.begin(), env.context.sensitivity.hidden.begin(),
                 env.context.sensitivity.hidden.end());
  regions.insert(regions.begin(), suspects.begin(), suspects.end());
  // An input that is ignored whole should be named whole.
  std::erase_if(regions, [](const InputChange& region) { return region.dim < 0; });
  regions.insert(regions.begin(), whole.begin(), whole.end());
  regions.resize(std::min(regions.size(), kMaxRegions));
  for (const InputChange& region : regions) {
    if (found) break;
    ASSIGN_OR_RETURN(found, TryRegions(env, {region}, false));
  }
  if (!found) return found;
  ASSIGN_OR_RETURN(const bool constant, NeverMoves(env));
  if (constant) {
    found->rule = "constant-output";
    found->subject.clear();
    found->message = kConstant + found->message;
  }
  return found;
}

}  // namespace scrutineer::dynamic
