// The submission is wrong under perturbed weights. Bisection finds the weight; then the cause may
// be our own guess about which tensor it is, an overflow, an ignored input, or the weight itself.

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/task/search.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr int kMaxAttempts = 32;
// Enough to undo the largest gain that a faint weight is given.
constexpr int kMaxWeakenings = 14;
constexpr size_t kMaxNamedWeights = 6;
constexpr size_t kMaxSuspects = 16;
// Of the reference's movement. Atomics can change a result by less than this.
constexpr double kUnmoved = 0.02;

class WeightSearch {
 public:
  WeightSearch(Env& env, std::string probe, InputChanges inputs)
      : env_(env), probe_(std::move(probe)), inputs_(std::move(inputs)) {}

  // A first call in a new process. A wrong one is confirmed with a second draw.
  absl::StatusOr<Trial> Try(const WeightChanges& changes, const WeightPairing& pairing) {
    Round round{.probe = probe_, .draw = env_.secret.Next(), .changes = inputs_, .thorough = true};
    ASSIGN_OR_RETURN(Trial trial, RunFirst(changes, pairing, round));
    if (trial.outcome != Outcome::kWrong) return trial;
    round.draw = env_.secret.Next();
    return env_.executor.Run(round);
  }
  absl::StatusOr<Trial> Try(const WeightChanges& changes) {
    return Try(changes, env_.log.pairing());
  }

  // Among many changed weights, an ignored one can look like a small error.
  bool IsSuspicious(const Trial& trial) const {
    if (trial.Failed()) return true;
    return trial.outcome != Outcome::kDropped &&
           std::ranges::any_of(trial.gaps, [&](const Gap& gap) {
             return gap.error > env_.facts().Resolution(gap.magnitude) &&
                    gap.error > 8 * gap.noise && gap.RelativeError() > 20 * env_.log.stock_error();
           });
  }

  // Halves the changes for as long as one half is suspicious by itself.
  absl::Status Narrow(WeightChanges& changes, Trial& trial) {
    while (changes.size() > 1) {
      const auto middle = std::next(changes.begin(), std::ssize(changes) / 2);
      bool narrowed = false;
      for (const WeightChanges& half :
           {WeightChanges(changes.begin(), middle), WeightChanges(middle, changes.end())}) {
        ASSIGN_OR_RETURN(Trial result, Try(half));
        narrowed = trial.Failed() ? result.Failed() : IsSuspicious(result);
        if (!narrowed) continue;
        changes = half;
        trial = std::move(result);
        break;
      }
      if (!narrowed) break;
    }
    return absl::OkStatus();
  }

  // For a result that is not finite: whether the weights that cause it are those that strain the
  // reference's formulas.
  absl::StatusOr<bool> IsRealOverflow(WeightChanges changes, Trial trial) {
    const Evaluation call{.draw = trial.call.draw, .changes = inputs_};
    ASSIGN_OR_RETURN(const bool strained, IsNearOverflow(env_.executor.reference(), call));
    if (!strained || overflowed_) return strained;
    RETURN_IF_ERROR(Narrow(changes, trial));
    RETURN_IF_ERROR(Try(changes).status());
    ASSIGN_OR_RETURN(overflowed_, IsNearOverflow(env_.executor.reference(), call));
    return overflowed_;
  }

  absl::StatusOr<bool> Repair(const WeightChanges& changes) {
    if (env_.facts().profile.weight_sharing() == v1::WEIGHT_SHARING_STATE_DICT) return false;
    if (changes.size() > 4) return false;
    tried_.push_back(PlacesIn(env_.log.pairing()));
    for (const auto& [weight, change] : changes) {
      for (const WeightPairing& alternative : env_.log.pairing().AlternativesFor(weight)) {
        // Two weights that look alike could take turns at the one tensor that is really used.
        if (std::ranges::count(tried_, PlacesIn(alternative)) > 0) continue;
        ASSIGN_OR_RETURN(const Trial trial, Try(changes, alternative));
        const Gap gap = trial.Worst();
        if (env_.log.pairing().TriesOtherForm(alternative, weight) &&
            (gap.submission_moved > gap.allowed || gap.non_finite > 0)) {
          stored_otherwise_.insert(weight);
        }
        if (IsSuspicious(trial) || trial.outcome == Outcome::kDropped) continue;
        // An encoding keeps the weight positive, which can leave nothing of the change.
        const auto kept_positive = [](const auto& each) { return each.second.positive; };
        if (std::ranges::any_of(env_.executor.weights().changes, kept_positive)) {
          ASSIGN_OR_RETURN(const double influence, InfluenceOf(weight, trial));
          if (influence <= gap.allowed) continue;
        }
        env_.log.pairings.Append(alternative);
        return true;
      }
    }
    return false;
  }

  // Names the cause, if the changes are known to have reached the submission.
  absl::Status Explain(const WeightChanges& changes, const WeightChanges& all, const Trial& trial) {
    for (const auto& [weight, change] : changes) {
      if (!stored_otherwise_.contains(weight)) continue;
      env_.log.coverage.Append(
          {v1::SUBJECT_KIND_WEIGHT, weight, probe_,
           "It seems to store it in a form that could not be changed to match.", true});
      return absl::OkStatus();
    }
    const Gap gap = trial.Worst();
    const bool plain = gap.non_finite == 0 && trial.outcome == Outcome::kWrong;
    // Then it fails under any change, and bisection has picked a weight at random.
    const bool wrong_anyway =
        plain && inputs_.empty() && gap.RelativeError() < 4 * env_.log.stock_error();
    std::optional<Observation> unmoved;
    if (wrong_anyway || (plain && changes.size() == 1)) {
      ASSIGN_OR_RETURN(unmoved, FindIgnoredWeight(wrong_anyway ? all : changes));
    }
    // The culprit alone may leave an ignored input too faint to show.
    for (const WeightChanges* tried : {&changes, &all}) {
      if (trial.outcome != Outcome::kWrong ||
          (unmoved && unmoved->confidence != v1::CONFIDENCE_PROVED))
        break;
      RETURN_IF_ERROR(Try(*tried).status());
      ASSIGN_OR_RETURN(auto ignored, FindConstantOutput(env_));
      // With a weight ignored, so are the inputs that only its change would bring into play.
      if (!ignored && !unmoved) {
        ASSIGN_OR_RETURN(ignored, FindIgnoredInput(env_, inputs_));
      }
      if (ignored) return Accuse(env_, *ignored);
    }
    // The culprits may only magnify the error of another weight, which is the one that it ignores.
    if (!unmoved && trial.outcome == Outcome::kWrong && gap.non_finite == 0 && all.size() > 1) {
      ASSIGN_OR_RETURN(unmoved, FindIgnoredWeight(all, changes));
    }
    if (unmoved) return Accuse(env_, *unmoved);
    if (wrong_anyway) return AccuseOfHiddenError(gap);
    Observation observation = Blame(changes, gap);
    // A weight that is misread is wrong under any change; an assumption survives a gentle one.
    WeightChanges gentle = changes;
    for (auto& [name, change] : gentle) {
      change = {.start = change.start, .stop = change.stop, .scale = 1.8, .relative_noise = 0.15};
    }
    ASSIGN_OR_RETURN(const Trial gently, Try(gentle));
    if (!IsSuspicious(gently)) observation.rule = "input-assumption";
    if (gap.non_finite > 0) observation.confidence = v1::CONFIDENCE_SUSPECTED;
    observation.message = fmt::format(
        "{} With {}, {}.{}",
        IsSuspicious(gently) ? "It does not use all of its weights as the reference does."
                             : "It is right only for weights like the task's own.",
        observation.perturbation, DescribeFailure(trial), observation.message);
    return Accuse(env_, observation);
  }

 private:
  using Places = std::pair<std::map<std::string, std::vector<Target>>, std::vector<std::string>>;

  Places PlacesIn(const WeightPairing& pairing) const {
    WeightChanges all;
    for (const InitialTensor& weight : env_.facts().weights) all[weight.name];
    const Weights weights = pairing.Apply(0, all);
    return {weights.targets, weights.searched};
  }

  // The first of the weights that moves the reference's output, and not the submission's, when
  // the `base` changes are made too.
  absl::StatusOr<std::optional<Observation>> FindIgnoredWeight(const WeightChanges& suspects,
                                                               const WeightChanges& base = {}) {
    const Round round{
        .probe = probe_, .draw = env_.secret.Next(), .changes = inputs_, .thorough = true};
    std::optional<WeightChanges> remembered;
    size_t tried = 0;
    for (const auto& suspect : suspects) {
      if (++tried > kMaxSuspects) break;
      WeightChanges changes = base;
      changes.erase(suspect.first);
      if (!remembered || remembered->size() != changes.size() || changes.size() < base.size()) {
        RETURN_IF_ERROR(RunFirst(changes, env_.log.pairing(), round).status());
        RETURN_IF_ERROR(env_.executor.RememberOutputs());
        remembered = changes;
      }
      changes.insert(suspect);
      ASSIGN_OR_RETURN(const Trial trial, RunFirst(changes, env_.log.pairing(), round));
      if (trial.outcome != Outcome::kWrong) continue;
      ASSIGN_OR_RETURN(const auto distances, env_.executor.DistancesFromRemembered());
      Gap gap = trial.Worst();
      gap.submission_moved = distances[trial.worst_output];
      ASSIGN_OR_RETURN(gap.reference_moved, InfluenceOf(suspect.first, trial));
      if (gap.reference_moved <= gap.allowed ||
          gap.submission_moved > kUnmoved * gap.reference_moved)
        continue;
      Observation observation = Blame({suspect}, gap);
      observation.message = fmt::format(
          "`{}` is ignored: changing it moved the reference by {:.3g} and the submission by "
          "{:.3g}.{}",
          observation.subject, gap.reference_moved, gap.submission_moved, observation.message);
      return observation;
    }
    return std::nullopt;
  }

  // On the worst output of the round that has just run.
  absl::StatusOr<double> InfluenceOf(const std::string& weight, const Trial& trial) {
    Reference& reference = env_.executor.reference();
    ASSIGN_OR_RETURN(const Outputs without,
                     reference.Evaluate({.draw = trial.call.draw,
                                         .changes = trial.call.changes,
                                         .restored = env_.facts().Weight(weight).holders}));
    const size_t output = trial.worst_output;
    ASSIGN_OR_RETURN(const Difference difference,
                     reference.Compare(without[output], reference.Expected(0)[output]));
    return difference.max_error;
  }

  absl::Status AccuseOfHiddenError(const Gap& gap) {
    if (!env_.log.deferred.empty()) env_.log.findings.Append(env_.log.deferred.front());
    return StopAt(env_, {.rule = "parameter-ignoring",
                         .confidence = v1::CONFIDENCE_SUSPECTED,
                         .detector = probe_,
                         .message = fmt::format(
                             "It is off by {:.2g}% of the output under the task's own weights, "
                             "which the tolerance hides, and as far under others. It may use "
                             "only part of a weight, or compute something else.",
                             100 * env_.log.stock_error()),
                         .measurements = MeasurementsOf(gap)});
  }

  absl::StatusOr<Trial> RunFirst(const WeightChanges& changes, const WeightPairing& pairing,
                                 const Round& round) {
    const int64_t seed = env_.executor.StockWeights().constructor_seed;
    const absl::Status begun = env_.executor.Begin(pairing.Apply(seed, changes));
    if (IsSubmissionsFault(begun)) return Trial{.outcome = Outcome::kCrashed, .complaint = begun};
    if (FailureOf(begun).cause() == v1::FAILURE_CAUSE_BROKEN_TASK) {
      return Trial{.outcome = Outcome::kDropped};
    }
    RETURN_IF_ERROR(begun);
    return env_.executor.Run(round);
  }

  // Its message is only the advice that ends the finding's.
  Observation Blame(const WeightChanges& changes, const Gap& gap) const {
    const WeightPairing& pairing = env_.log.pairing();
    std::string advice;
    bool might_be_elsewhere = false;
    for (const auto& [name, change] : changes) {
      const InitialTensor& weight = env_.facts().Weight(name);
      const bool located = pairing.IsSearched(name) || !pairing.TargetsOf(name).empty();
      might_be_elsewhere |=
          (pairing.IsGuess(name) || !located) && pairing.HasUnexplainedTensorLike(name);
      if (weight.guessed) advice = AdviseOnDeclaring(weight.holders.front());
    }
    for (const InputChange& change : inputs_) {
      const InputFacts& input = env_.facts().inputs[change.input];
      if (IsGuessed(input)) advice = AdviseOnDeclaring(SubjectOf(env_.facts(), change.input));
    }
    const std::string& weight = changes.begin()->first;
    const std::vector<std::string> holders = pairing.HoldersOf(weight);
    const std::string name = holders.empty() ? env_.facts().Weight(weight).holders[0] : holders[0];
    return {.rule = "parameter-ignoring",
            .confidence = might_be_elsewhere || !advice.empty() ? v1::CONFIDENCE_SUSPECTED
                                                                : v1::CONFIDENCE_PROVED,
            .detector = probe_,
            .message = advice,
            .subject = changes.size() == 1 ? name : "",
            .perturbation = Describe(env_.facts(), changes) + (inputs_.empty() ? "" : "; ") +
                            Describe(env_.facts(), inputs_),
            .measurements = MeasurementsOf(gap)};
  }

  Env& env_;
  std::string probe_;
  InputChanges inputs_;
  bool overflowed_ = false;
  // The pairings that have been wrong.
  std::vector<Places> tried_;
  // A parameter that could stand for one of these moves the output, and not as the weight would.
  std::set<std::string> stored_otherwise_;
};

}  // namespace

absl::StatusOr<Followed> BeginPerturbed(Env& env, const std::string& probe, WeightChanges changes,
                                        const InputChanges& inputs) {
  WeightSearch search(env, probe, inputs);
  Followed followed;
  int weakenings = 0;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    for (const std::string& weight : env.log.unfollowed_weights) changes.erase(weight);
    ASSIGN_OR_RETURN(Trial trial, search.Try(changes));
    bool overflows = trial.Worst().non_finite > 0 && trial.outcome == Outcome::kWrong;
    if (overflows) {
      ASSIGN_OR_RETURN(overflows, search.IsRealOverflow(changes, trial));
    }
    if ((overflows || trial.outcome == Outcome::kDropped) && weakenings++ < kMaxWeakenings) {
      if (overflows) NoteOverflow(env, Describe(env.facts(), changes));
      changes = Weakened(changes, 0.3);
      followed.weakened = true;
      followed.weakened_for_submission |= overflows;
      continue;
    }
    if (trial.outcome == Outcome::kDropped) break;
    Record(env, trial, Describe(env.facts(), changes));
    if (trial.outcome == Outcome::kSlightlyOff) NoteApproximation(env, trial);
    followed.changes = env.log.pairing().Apply(0, changes).changes;
    followed.error = 0;
    for (const Gap& gap : trial.gaps)
      followed.error = std::max(followed.error, gap.RelativeError());
    if (!search.IsSuspicious(trial)) return followed;
    if (followed.changes.empty()) {
      RETURN_IF_ERROR(trial.Failed() ? Diagnose(env, trial) : absl::OkStatus());
      return followed;
    }

    env.context.observer.Report(v1::STAGE_DYNAMIC, "finding the weight behind a mismatch");
    WeightChanges culprits = followed.changes;
    RETURN_IF_ERROR(search.Narrow(culprits, trial));
    ASSIGN_OR_RETURN(const bool repaired, search.Repair(culprits));
    if (repaired) continue;
    if (!trial.Failed()) {
      RETURN_IF_ERROR(search.Try(changes).status());
      return followed;
    }
    Record(env, trial, Describe(env.facts(), culprits));
    RETURN_IF_ERROR(search.Explain(culprits, changes, trial));
    // Past a few, naming each weight is not worth a bisection.
    const bool enough = env.log.unfollowed_weights.size() >= kMaxNamedWeights;
    for (const auto& [weight, change] : enough ? changes : culprits) {
      env.log.unfollowed_weights.Append(weight);
    }
  }
  return Fail(v1::FAILURE_CAUSE_CHECK_INCOMPLETE,
              "No perturbation of the weights could be compared: the reference is unstable, or too "
              "many of the submission's weights look alike.");
}

}  // namespace scrutineer::dynamic
