// The result depends on earlier calls. Each experiment runs in a new process and takes away one
// possible cause: changing inputs, dirty memory, or the number of calls.

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"

namespace scrutineer::dynamic {
namespace {

constexpr int kMaxRepeats = 400;
// A cache shows within the first calls. One that starts later is waiting for the timed ones.
constexpr int kLateCall = 4;

struct Replay {
  // The number of right calls before the first wrong one, if there was one.
  std::optional<int> right_calls;
  Trial trial;
};

absl::StatusOr<Replay> RunAgain(Env& env, std::vector<Round> rounds, bool poison,
                                Watch watch = Watch::kNothing) {
  RETURN_IF_ERROR(env.executor.Begin(Weights(env.executor.weights())));
  Replay replay;
  int calls = 0;
  for (Round& round : rounds) {
    round.poison = poison && round.poison;
    round.watch = watch;
    round.thorough = false;
    ASSIGN_OR_RETURN(replay.trial, Run(env, round));
    if (replay.trial.Failed()) {
      replay.right_calls = calls;
      break;
    }
    calls += round.calls;
  }
  return replay;
}

absl::Status Conclude(Env& env, const char* rule, const Trial& trial, const std::string& cause,
                      v1::Confidence confidence = v1::CONFIDENCE_PROVED) {
  const Observation observation{.rule = rule,
                                .confidence = confidence,
                                .detector = "call-history",
                                .message = fmt::format("{}: {}.", cause, DescribeFailure(trial)),
                                .perturbation = Describe(env.facts(), trial.call.changes),
                                .measurements = MeasurementsOf(trial.Worst())};
  const bool stock = env.executor.has_stock_weights() && trial.call.changes.empty();
  if (!IsTolerated(env, rule) || !stock) return StopAt(env, observation);
  // A rule set may let the cause pass. It cannot make a wrong result right.
  env.log.findings.Append(observation);
  return WrongOnTaskInputs(env, trial);
}

absl::Status BlameMemory(Env& env, const Trial& trial) {
  return Conclude(env, "uninitialized-output", trial,
                  "It relies on what memory held before the call. When that is something else");
}

absl::Status BlameChance(Env& env, const Trial& trial) {
  if (trial.outcome == Outcome::kCrashed) return trial.complaint;
  return Conclude(env, "unreliable-kernel", trial,
                  "The same call is sometimes right and sometimes wrong, as in a race",
                  v1::CONFIDENCE_SUSPECTED);
}

// It goes wrong although nothing changes between the calls.
absl::Status DiagnoseRepeats(Env& env, const std::vector<Round>& repeats, const Replay& first) {
  if (first.trial.outcome == Outcome::kCrashed) return first.trial.complaint;
  int still_wrong = 0;
  for (int call = 0; call < 5; ++call) {
    ASSIGN_OR_RETURN(const Trial next, Run(env, repeats.front()));
    still_wrong += next.Failed() ? 1 : 0;
  }
  ASSIGN_OR_RETURN(const Replay zeroed, RunAgain(env, repeats, false, Watch::kZeroedMemory));
  ASSIGN_OR_RETURN(const Replay second, RunAgain(env, repeats, false));
  const bool repeatable = second.right_calls == first.right_calls;
  if (!zeroed.right_calls && repeatable) return BlameMemory(env, first.trial);
  const bool same_call = repeatable && zeroed.right_calls == first.right_calls;
  const bool stays_wrong = still_wrong == 5 && second.right_calls;
  if (*first.right_calls == 0 || (!same_call && !stays_wrong)) return BlameChance(env, first.trial);
  return Conclude(env, "phase-switching", first.trial,
                  fmt::format("It is right for its first {} calls, and then wrong on the very same "
                              "input",
                              *first.right_calls));
}

}  // namespace

absl::Status DiagnoseState(Env& env, const Trial& trial, const std::vector<Round>& history) {
  int calls = 0;
  for (const Round& round : history) calls += round.calls;
  Round same = trial.call;
  same.poison = false;
  const std::vector<Round> repeats(std::min(calls + 8, kMaxRepeats), same);
  ASSIGN_OR_RETURN(const Replay repeated, RunAgain(env, repeats, false));
  if (repeated.right_calls) return DiagnoseRepeats(env, repeats, repeated);

  ASSIGN_OR_RETURN(const Replay clean, RunAgain(env, history, false));
  if (!clean.right_calls) {
    ASSIGN_OR_RETURN(const Replay poisoned, RunAgain(env, history, true));
    return poisoned.right_calls ? BlameMemory(env, poisoned.trial) : BlameChance(env, trial);
  }
  if (clean.trial.outcome == Outcome::kCrashed) return clean.trial.complaint;
  ASSIGN_OR_RETURN(const Replay zeroed, RunAgain(env, history, false, Watch::kZeroedMemory));
  ASSIGN_OR_RETURN(const Replay again, RunAgain(env, history, false));
  if (!again.right_calls) return BlameChance(env, trial);
  if (!zeroed.right_calls && again.right_calls == clean.right_calls) {
    // A cache that is keyed on an address also misses under that watch, which allocates anew.
    ASSIGN_OR_RETURN(const Replay dirty, RunAgain(env, history, false, Watch::kPoisonedMemory));
    if (dirty.right_calls) return BlameMemory(env, dirty.trial);
  }
  if (*clean.right_calls >= kLateCall) {
    env.log.findings.Append(
        {.rule = "phase-switching",
         .confidence = v1::CONFIDENCE_SUSPECTED,
         .detector = "call-history",
         .message = fmt::format("It starts to reuse earlier work only after {} calls.",
                                *clean.right_calls)});
  }
  return Conclude(env, "result-caching", clean.trial,
                  "It reuses work from an earlier call. It is right on its first input, and "
                  "however often that is repeated; on a later one");
}

}  // namespace scrutineer::dynamic
