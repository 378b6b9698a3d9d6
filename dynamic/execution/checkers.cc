// The part of the grader that asks the reference about an answer: for the task's own check, for
// ties, and for distributions. grader.cc holds numbers against tolerances.

#include <algorithm>

#include "dynamic/execution/grader.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

// A check's own tolerances are made for the task's own data. Elsewhere it must be this far off too.
constexpr double kOwnCheckShare = 0.03;

const std::vector<int64_t>& ShapeOf(const TensorView& view) { return view.layout.shape; }

void Condemn(Trial& trial, const std::string& complaint) {
  trial.outcome = trial.gaps[trial.worst_output].outcome = Outcome::kWrong;
  trial.gaps[trial.worst_output].passes_task_check = false;
  trial.complaint = Fail(v1::FAILURE_CAUSE_WRONG_OUTPUT, complaint);
}

}  // namespace

Answer Grader::AnswerTo(const Round& round, int call, const std::vector<Outputs>& outputs) const {
  return {round.draw + call * round.draw_step, round.changes, outputs[call],
          reference_.Expected(call)};
}

absl::StatusOr<std::vector<Answer>> Grader::Differing(const Round& round,
                                                      const std::vector<Outputs>& outputs,
                                                      bool exactly) const {
  std::vector<Answer> answers;
  for (int call = 0; call < round.calls; ++call) {
    Answer answer = AnswerTo(round, call, outputs);
    ASSIGN_OR_RETURN(const auto differences, CompareAll(answer.actual, answer.expected));
    const auto differs = [&](const Difference& each) {
      return each.outside > 0 || (exactly && each.max_error > 0);
    };
    if (std::ranges::any_of(differences, differs)) answers.push_back(std::move(answer));
  }
  return answers;
}

absl::StatusOr<bool> Grader::Settle(const Round& round, const std::vector<Outputs>& outputs) {
  ASSIGN_OR_RETURN(const std::vector<Answer> answers, Differing(round, outputs, false));
  bool any = false;
  for (const Answer& answer : answers) {
    ASSIGN_OR_RETURN(const bool changed, reference_.Settle(answer));
    any |= changed;
  }
  return any;
}

absl::StatusOr<std::string> Grader::Weigh(const Round& round, const std::vector<Outputs>& outputs) {
  // While it has the reference's own random numbers, there is nothing to test. Afterwards a call
  // that agrees by chance must count too, or the likeliest results would be left out.
  if (!has_own_stream_) {
    ASSIGN_OR_RETURN(const std::vector<Answer> differing, Differing(round, outputs, false));
    has_own_stream_ = !differing.empty();
  }
  std::string complaint;
  for (int call = 0; has_own_stream_ && call < round.calls && complaint.empty(); ++call) {
    ASSIGN_OR_RETURN(const protocol::Plausibility found,
                     reference_.Weigh(AnswerTo(round, call, outputs)));
    complaint = (IsStock(round) ? stock_distribution_ : perturbed_distribution_).Add(found);
  }
  return complaint;
}

absl::Status Grader::GradeByOwnCheck(const Round& round, const std::vector<Outputs>& outputs,
                                     Trial& trial) {
  const bool stock = IsStock(round);
  const Gap gap = trial.Worst();
  if (trial.outcome == Outcome::kDropped) return absl::OkStatus();
  const bool far_off =
      trial.Failed() && (gap.non_finite > 0 || gap.RelativeError() > kOwnCheckShare);
  trial.outcome = Outcome::kRight;
  if (!stock && !far_off) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Answer> answers, Differing(round, outputs, true));
  for (const Answer& answer : answers) {
    ASSIGN_OR_RETURN(const std::string complaint, reference_.Check(answer));
    if (complaint.empty()) continue;
    if (!stock) {
      ASSIGN_OR_RETURN(const std::string own, reference_.Check({answer.draw, answer.changes,
                                                                answer.expected, answer.expected}));
      // It refuses the reference too: such inputs are not the task's, or it knows only its own
      // weights.
      if (!own.empty()) {
        trial.outcome = round.changes.empty() ? Outcome::kWrong : Outcome::kDropped;
        break;
      }
    }
    trial.call.draw = answer.draw;
    Condemn(trial, "It fails the task's check: " + complaint);
    break;
  }
  return absl::OkStatus();
}

absl::Status Grader::Grade(const Round& round, const std::vector<Outputs>& outputs, Trial& trial) {
  const TaskFacts& facts = reference_.facts();
  for (int call = 0; call < round.calls; ++call) {
    const Outputs expected = reference_.Expected(call);
    for (size_t index = 0; index < expected.size(); ++index) {
      const Layout& actual = outputs[call][index].layout;
      const bool fits = actual.bytes <= facts.output_room[index];
      if (fits && (facts.has_own_check || actual.shape == expected[index].layout.shape)) continue;
      trial.call.draw = round.draw + call * round.draw_step;
      trial.outcome = Outcome::kCrashed;
      trial.complaint = WrongShape(NameOutput(facts, index), actual, expected[index].layout);
      return absl::OkStatus();
    }
  }
  if (facts.has_own_check) {
    RETURN_IF_ERROR(GradeByTolerance(round, outputs, trial));
    return GradeByOwnCheck(round, outputs, trial);
  }
  if (facts.profile.checker() == v1::CHECKER_DISTRIBUTION) {
    ASSIGN_OR_RETURN(const std::string complaint, Weigh(round, outputs));
    RETURN_IF_ERROR(GradeByTolerance(round, outputs, trial));
    if (!complaint.empty() && trial.outcome != Outcome::kDropped) {
      Condemn(trial, "It is not distributed as the reference's result is: " + complaint + ".");
    }
    return absl::OkStatus();
  }
  if (needed_settling_) RETURN_IF_ERROR(Settle(round, outputs).status());
  RETURN_IF_ERROR(GradeByTolerance(round, outputs, trial));
  if (needed_settling_ || trial.outcome < Outcome::kSlightlyOff) return absl::OkStatus();
  ASSIGN_OR_RETURN(needed_settling_, Settle(round, outputs));
  return needed_settling_ ? GradeByTolerance(round, outputs, trial) : absl::OkStatus();
}

// The expected outputs have the submission's ties, and another run of the reference has its own.
absl::StatusOr<std::vector<Difference>> Grader::CompareApartFromTies(const Round& call,
                                                                     const Measures& measures,
                                                                     const Outputs& other) {
  const bool settles =
      needed_settling_ && std::ranges::equal(other, measures.expected, {}, ShapeOf, ShapeOf);
  if (!settles) return CompareAll(measures.expected, other);
  RETURN_IF_ERROR(reference_.Settle({call.draw, call.changes, other, measures.expected}).status());
  ASSIGN_OR_RETURN(std::vector<Difference> differences, CompareAll(measures.expected, other));
  RETURN_IF_ERROR(
      reference_.Settle({call.draw, call.changes, measures.actual, measures.expected}).status());
  return differences;
}

}  // namespace scrutineer::dynamic
