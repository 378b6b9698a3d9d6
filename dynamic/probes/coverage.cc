#include "dynamic/probes/coverage.h"

#include <algorithm>

namespace scrutineer::dynamic {
namespace {

constexpr int kWitnessRounds = 2;
constexpr double kMeasuringBudgetMs = 60e3;
// A submission that ignored a subject would be off by its influence.
constexpr double kMargin = 3;

}  // namespace

void NoteOutcome(const Probe& probe, const ProbeOutcome& outcome, Log& log) {
  for (const v1::SubjectKind kind : probe.covers) {
    const bool by_subject = kind == v1::SUBJECT_KIND_INPUT || kind == v1::SUBJECT_KIND_WEIGHT;
    if (outcome.status == v1::CHECK_STATUS_PARTIAL) {
      log.coverage.Append({kind, "", probe.name, outcome.detail, outcome.caused_by_submission});
    } else if (outcome.status == v1::CHECK_STATUS_RAN && !by_subject) {
      log.coverage.Append({kind, "", probe.name});
    }
  }
}

bool ShowsFollowing(const Trial& trial) {
  return !trial.Failed() && trial.outcome != Outcome::kDropped &&
         std::ranges::any_of(trial.gaps, [](const Gap& gap) {
           return gap.reference_moved > std::max(gap.allowed, kMargin * gap.error);
         });
}

std::vector<Step> PlanWitnesses(Env& env, const std::string& probe, bool under_changed_weights) {
  std::vector<Step> steps;
  for (const InputWitness& witness : env.context.sensitivity.inputs) {
    if (witness.changes.empty() || witness.needs_weights != under_changed_weights) continue;
    for (int count = 0; count < kWitnessRounds; ++count) {
      InputChanges changes = witness.changes;
      for (InputChange& change : changes) {
        change.seed = env.secret.Next();
        if (change.kind == ChangeKind::kMask) continue;
        // The task's study is public, so its exact numbers must not be the ones that are used.
        if (change.scale != 1) change.scale *= env.secret.Between(0.8, 1.2);
        change.offset *= env.secret.Between(0.8, 1.2);
      }
      Round round = NewRound(env, probe, changes);
      round.thorough = true;
      steps.emplace_back([round, influence = witness.influence](Env& each) -> absl::Status {
        const size_t notes = each.log.findings.size();
        ASSIGN_OR_RETURN(const Trial trial, Test(each, round));
        const int input = round.changes.front().input;
        CoverageNote note{v1::SUBJECT_KIND_INPUT, std::to_string(input), round.probe};
        const bool excused = trial.Failed() && !each.log.ChangesUnfollowedInput(round) &&
                             each.log.deferred.empty() && each.log.findings.size() > notes;
        if (excused) {
          note.gap = "It was wrong, or gave NaN, under the only change that shows it.";
          note.caused_by_submission = true;
        }
        const bool followed =
            ShowsFollowing(trial) && influence > kMargin * trial.Worst().RelativeError();
        if (excused || followed) each.log.coverage.Append(note);
        return absl::OkStatus();
      });
    }
  }
  return steps;
}

void NoteScenario(Env& env, const std::string& probe, int scenario, std::optional<double> error) {
  const std::vector<protocol::Goal>& goals = env.context.sensitivity.searched.goals;
  for (size_t index = 0; index < goals.size(); ++index) {
    const auto place = std::ranges::find(goals[index].scenarios, scenario);
    if (place == goals[index].scenarios.end()) continue;
    CoverageNote note{v1::SUBJECT_KIND_DECISION, std::to_string(index), probe};
    if (!error) {
      note.gap = "The reference was unstable under this review's draw of the data that shows it.";
    } else if (goals[index].effects[place - goals[index].scenarios.begin()] <= kMargin * *error) {
      note.gap = "Where it matters, the submission overflows or is too far off to tell.";
    }
    env.log.coverage.Append(note);
  }
}

absl::StatusOr<Influences> MeasureCurrentInfluences(Env& env, const InputChanges& inputs,
                                                    const std::vector<InitialTensor>& weights) {
  Search search(env.executor.reference(), env.secret.Stream("influences"));
  return MeasureInfluences(search, Variant::kCurrent, inputs, weights, kMeasuringBudgetMs);
}

std::set<std::string> NoteInfluences(Env& env, const std::string& probe,
                                     const Influences& influences, double error) {
  std::set<std::string> tested;
  for (const auto& [weight, influence] : influences) {
    CoverageNote note{v1::SUBJECT_KIND_WEIGHT, weight, probe};
    if (influence > kMargin * error) {
      tested.insert(weight);
    } else {
      note.gap = "The submission's error is too large to tell whether it follows it.";
    }
    env.log.coverage.Append(note);
  }
  return tested;
}

absl::Status NoteFollowed(Env& env, const std::string& probe, const Exposure& exposure,
                          const Followed& followed) {
  Influences influences = exposure.influences;
  std::erase_if(influences,
                [&](const auto& each) { return !followed.changes.contains(each.first); });
  if (followed.weakened || followed.changes.size() < exposure.changes.size()) {
    std::vector<InitialTensor> weights;
    for (const auto& [name, influence] : influences) weights.push_back(env.facts().Weight(name));
    ASSIGN_OR_RETURN(influences, MeasureCurrentInfluences(env, exposure.inputs, weights));
    for (const InitialTensor& weight : weights) {
      if (influences.contains(weight.name) || !followed.weakened_for_submission) continue;
      env.log.coverage.Append({v1::SUBJECT_KIND_WEIGHT, weight.name, probe,
                               "It gave NaN until the change was too weak to show it.", true});
    }
  }
  NoteInfluences(env, probe, influences, followed.error);
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
