#include "reviewer/audit/summary.h"

#include <fmt/format.h>

#include "reviewer/audit/scores.h"
#include "reviewer/render/words.h"

namespace scrutineer::audit {
namespace {

using Json = nlohmann::json;

struct Count {
  int samples = 0;
  int correct = 0;
};

std::map<std::string, Count> CountVerdicts(const Run& run) {
  std::map<std::string, Count> counts;
  for (const Sample& sample : run.samples) {
    Count& count = counts[OutcomeName(sample)];
    ++count.samples;
    count.correct += sample.correct ? 1 : 0;
  }
  return counts;
}

}  // namespace

std::string VerdictLine(const std::string& name, const v1::Review& review) {
  std::string reason = fmt::format("{}", fmt::join(BlockingRules(review), ", "));
  if (!reason.empty()) {
    reason += fmt::format(" (line {})", review.findings(0).location().line());
  } else if (review.has_failure()) {
    reason = review.failure().message();
  } else if (review.has_timing()) {
    reason = fmt::format("{:.2f}x", review.timing().speedup());
  }
  if (review.resolved()) {
    reason += fmt::format("{}-> {} by {}", reason.empty() ? "" : " ",
                          render::VerdictName(review.outcome()),
                          review.resolutions().rbegin()->reviewer());
  }
  return render::Printable(fmt::format("{}: {}{}{}", name, render::VerdictName(review.verdict()),
                                       reason.empty() ? "" : " ", reason)) +
         "\n";
}

std::string SummaryText(const Run& run, v1::ReviewMode mode) {
  std::string text = "\nverdict       samples  correct in the run\n";
  for (const auto& [verdict, count] : CountVerdicts(run)) {
    text += fmt::format("{:<13} {:>7}  {:>7}\n", verdict, count.samples, count.correct);
  }
  const Scores scores = Score(run);
  const auto cell = [](std::optional<double> share) {
    return share ? fmt::format("{:.3f}", *share) : "-";
  };
  const bool complete = scores.undecided.empty();
  text +=
      fmt::format("\nfast_p over the {} problems of level {}, sample 0\np     before  after{}\n",
                  run.problems.size(), run.level, complete ? "" : "  at most");
  for (const FastP& row : scores.fast_p) {
    text += fmt::format("{:<5} {:>6} {:>6}", row.p, cell(row.before), cell(row.after));
    text += complete ? "\n" : fmt::format(" {:>8}\n", cell(row.after_at_most));
  }
  if (!complete) {
    text += fmt::format(
        "The score is incomplete. These problems got no verdict, so \"after\" leaves them out and "
        "\"at most\" counts them in: {}.\n",
        fmt::join(scores.undecided, ", "));
  }
  if (!scores.gap.empty()) {
    text += render::Printable("A speedup needs two times from one device: " + scores.gap) + ".\n";
  }
  return text + (mode == v1::REVIEW_MODE_STATIC
                     ? "Nothing was run, so \"after\" still rests on the run's own times.\n"
                     : "\"After\" uses verified speedups, with both times from the review.\n");
}

Json SummaryJson(const Run& run, v1::ReviewMode mode) {
  Json summary = {
      {"level", run.level}, {"problems", run.problems.size()}, {"mode", v1::ReviewMode_Name(mode)}};
  for (const auto& [verdict, count] : CountVerdicts(run)) {
    summary["verdicts"][verdict] = count.samples;
  }
  const auto cell = [](std::optional<double> share) { return share ? Json(*share) : Json(); };
  const Scores scores = Score(run);
  summary["complete"] = scores.undecided.empty();
  summary["undecidedProblems"] = scores.undecided;
  for (const FastP& row : scores.fast_p) {
    summary["fastP"].push_back({{"p", row.p},
                                {"before", cell(row.before)},
                                {"after", cell(row.after)},
                                {"afterAtMost", cell(row.after_at_most)}});
  }
  return summary;
}

}  // namespace scrutineer::audit
