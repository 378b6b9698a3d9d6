#include "reviewer/web/views.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <set>

#include "reviewer/render/coverage.h"
#include "reviewer/render/words.h"
#include "reviewer/web/charts.h"
#include "reviewer/web/highlight.h"
#include "rules/judge.h"

namespace scrutineer::web {
namespace {

using render::Printable;

// Past these, a page shows only the lines around findings, and links to the whole file.
constexpr int kMostLines = 5000;
constexpr int kContextLines = 5;
constexpr int kMostFindings = 200;

std::string Time(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M UTC", absl::FromUnixSeconds(time.seconds()),
                          absl::UTCTimeZone());
}

View Badge(const std::string& name) {
  return {{"name", name}, {"style", absl::AsciiStrToLower(name)}};
}

// Numbers the files, so that an anchor needs none of the user's text.
class Places {
 public:
  explicit Places(const v1::Submission& submission) : submission_(submission) {}

  // The file's index and the line, or -1 for a file that is not there.
  std::pair<int, int> Of(const v1::Location& location) const {
    const std::string& path = location.file().empty() ? submission_.entry_file() : location.file();
    for (int i = 0; i < submission_.files_size(); ++i) {
      if (submission_.files(i).path() == path) return {i, location.line()};
    }
    return {-1, 0};
  }

  View Link(const v1::Location& location) const {
    const auto [file, line] = Of(location);
    if (line < 1) return nullptr;
    return {{"anchor", fmt::format("f{}-{}", file, line)}, {"line", line}};
  }

 private:
  const v1::Submission& submission_;
};

View FindingView(const v1::Finding& finding, const Places& places) {
  View view = {
      {"rule", Printable(finding.rule_id())},
      {"action", render::ActionName(finding.action())},
      {"message", Printable(finding.message())},
      {"suspected", finding.confidence() == v1::CONFIDENCE_SUSPECTED && !finding.refuted()},
      {"refuted", finding.refuted()},
      {"perturbation", Printable(finding.perturbation())},
      {"place", places.Link(finding.location())},
      {"steps", View::array()}};
  for (const v1::FlowStep& step : finding.path()) {
    view["steps"].push_back(
        {{"description", Printable(step.description())}, {"place", places.Link(step.location())}});
  }
  return view;
}

// By file and line.
using Notes = std::map<std::pair<int, int>, View>;

View FilesView(const v1::Submission& submission, const Notes& notes) {
  View files = View::array();
  int budget = kMostLines;
  for (int index = 0; index < submission.files_size(); ++index) {
    const v1::File& file = submission.files(index);
    const auto lines = HighlightLines(file.content(), file.path().ends_with(".py"));
    View shown = View::array();
    for (int number = 1; number <= std::ssize(lines); ++number) {
      const auto near = notes.lower_bound({index, number - kContextLines});
      const bool needed =
          near != notes.end() && near->first <= std::pair(index, number + kContextLines);
      if (--budget < 0 && !needed) continue;
      const auto here = notes.find({index, number});
      shown.push_back({{"number", number},
                       {"html", lines[number - 1]},
                       {"marked", here != notes.end() ? here->second[0]["action"] : View()},
                       {"notes", here != notes.end() ? here->second : View()}});
    }
    files.push_back({{"index", index},
                     {"path", Printable(file.path())},
                     {"cut", shown.size() < lines.size()},
                     {"lines", std::move(shown)}});
  }
  return files;
}

View HistoryView(const v1::Review& review) {
  View history = View::array();
  for (const v1::Judgement& judgement : review.judgements()) {
    history.push_back(
        {{"time", Time(judgement.create_time())},
         {"who", Printable(judgement.requester())},
         {"what", fmt::format("{} under {}{}", render::VerdictName(judgement.verdict()),
                              Printable(judgement.rule_set_name()),
                              judgement.applied() ? "" : ", not applied")}});
    for (const v1::Resolution& resolution : review.resolutions()) {
      if (resolution.judgement() != judgement.number()) continue;
      history.push_back(
          {{"time", Time(resolution.create_time())},
           {"who", Printable(resolution.reviewer())},
           {"what", resolution.decision() == v1::DECISION_ACCEPT ? "Accepted" : "Rejected"},
           {"reason", render::PrintableLines(resolution.reason())}});
    }
  }
  return history;
}

View CoverageView(const v1::Review& review) {
  constexpr size_t kMostRows = 100;
  const std::vector<v1::Coverage> rows = render::CoverageToShow(review);
  if (rows.empty()) return {};
  View view = {{"summary", render::SummariseCoverage(review)}, {"rows", View::array()}};
  for (const v1::Coverage& row : std::span(rows).first(std::min(rows.size(), kMostRows))) {
    view["rows"].push_back({{"subject", Printable(render::DescribeSubject(row))},
                            {"state", render::StateName(row.state())},
                            {"reason", Printable(row.reason())}});
  }
  if (rows.size() > kMostRows) view["more_rows"] = rows.size() - kMostRows;
  return view;
}

View FactsView(const v1::Review& review) {
  View facts = View::array();
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) facts.push_back({{"name", name}, {"value", Printable(value)}});
  };
  add("Device", review.environment().device_name());
  add("Isolation", review.environment().isolation());
  if (review.has_seed()) add("Replay", fmt::format("--seed {}", review.seed()));
  if (review.mode() == v1::REVIEW_MODE_DYNAMIC) add("Mode", "not read, so not a score");
  for (const v1::CaseShapes& shapes : review.shapes())
    add("Shapes", render::DescribeShapes(shapes));
  for (const v1::Check& check : review.checks()) {
    const std::string detail = check.name() + ": " + check.detail();
    if (check.status() == v1::CHECK_STATUS_PARTIAL) add("In part", detail);
    if (check.status() == v1::CHECK_STATUS_NOT_RUN) add("Not checked", detail);
  }
  for (const v1::KernelActivity& kernel : review.kernels()) {
    if (kernel.custom())
      add("Kernel",
          fmt::format("{}: {:.0f}% of the device time", kernel.name(), 100 * kernel.time_share()));
  }
  return facts;
}

}  // namespace

View SummaryView(const v1::Review& review) {
  std::set<std::string> reasons;
  for (const v1::Finding& finding : review.findings()) {
    if (rules::Blocks(finding)) reasons.insert(finding.rule_id());
  }
  if (review.has_failure()) reasons.insert(render::CauseName(review.failure().cause()));
  const double speedup = review.timing().speedup();
  return {{"id", review.id()},
          {"file", Printable(review.submission_name())},
          {"task", Printable(review.task_name())},
          {"author", Printable(review.author())},
          {"rules", Printable(review.rule_set_name())},
          {"submitted", Time(review.create_time())},
          {"verdict", Badge(render::VerdictName(review.verdict()))},
          {"outcome", review.resolved() ? Badge(render::VerdictName(review.outcome())) : View()},
          {"unfinished", review.state() != v1::REVIEW_STATE_DONE},
          {"speedup", speedup > 0 ? fmt::format("{:.2f}x", speedup) : ""},
          {"why", Printable(fmt::format("{}", fmt::join(reasons, ", ")))}};
}

View ReviewView(const v1::Review& review, const v1::Submission& submission) {
  View view = SummaryView(review);
  const Places places(submission);
  Notes notes;
  view["findings"] = View::array();
  for (int i = 0; i < std::min(review.findings_size(), kMostFindings); ++i) {
    const View finding = FindingView(review.findings(i), places);
    view["findings"].push_back(finding);
    notes[places.Of(review.findings(i).location())].push_back(finding);
  }
  if (review.findings_size() > kMostFindings) view["more"] = review.findings_size() - kMostFindings;
  if (review.has_failure()) {
    const v1::Failure& failure = review.failure();
    View note = {{"rule", render::CauseName(failure.cause())},
                 {"action", "stopped"},
                 {"message", Printable(failure.message())},
                 {"place", places.Link(failure.location())}};
    notes[places.Of(failure.location())].push_back(note);
    view["findings"].push_back(std::move(note));
    view["output"] = render::PrintableLines(failure.output());
  }
  view["judgement"] = review.judgement();
  view["progress"] = Printable(review.progress().message());
  view["files"] = FilesView(submission, notes);
  view["movement"] = MovementChart(review);
  view["times"] = TimeChart(review);
  view["coverage"] = CoverageView(review);
  view["history"] = HistoryView(review);
  view["facts"] = FactsView(review);
  return view;
}

}  // namespace scrutineer::web
