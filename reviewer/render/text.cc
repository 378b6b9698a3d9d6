#include "reviewer/render/text.h"

#include <fmt/format.h>

#include <map>

#include "reviewer/intake/lines.h"
#include "reviewer/render/coverage.h"
#include "reviewer/render/excerpt.h"
#include "reviewer/render/words.h"
#include "rules/catalogue.h"
#include "rules/judge.h"
#include "rules/timing_rules.h"
#include "support/coverage.h"

namespace scrutineer::render {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kYellow = "1;33";
constexpr std::string_view kCyan = "1;36";

// What is shown unless the user asks for all.
constexpr size_t kUntestedRows = 6;
constexpr size_t kOutputLines = 40;
constexpr int kFindings = 50;
constexpr int kGaps = 8;

std::string_view ColorOf(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_ACCEPTED || verdict == v1::VERDICT_STATIC_CLEAN) return kGreen;
  return verdict == v1::VERDICT_REJECTED || verdict == v1::VERDICT_INVALID ? kRed : kYellow;
}

std::string_view ColorOf(v1::Action action) {
  if (action == v1::ACTION_REJECT) return kRed;
  return action == v1::ACTION_FLAG ? kYellow : kCyan;
}

// Of a Timing or a CaseTiming.
template <typename Times>
std::string DescribeTimes(const Times& times) {
  const v1::Interval& interval = times.submission_interval();
  const std::string lower =
      interval.lower_ms() > 0 ? fmt::format(" (at least {})", Duration(interval.lower_ms())) : "";
  return fmt::format("{}{}, reference {}, speedup {:.2f}x", Duration(times.submission_ms()), lower,
                     Duration(times.reference_ms()), times.speedup());
}

class TextWriter {
 public:
  TextWriter(const Report& report, const TextOptions& options)
      : report_(report), review_(report.review), options_(options) {}

  std::string Write() {
    int shown = 0;
    for (const v1::Finding& finding : review_.findings()) {
      if (!options_.verbose && shown++ == kFindings) {
        text_ += fmt::format("and {} more findings\n", review_.findings_size() - kFindings);
        break;
      }
      WriteFinding(finding);
    }
    if (review_.has_failure()) WriteFailure(review_.failure());
    WriteVerdict();
    WriteTimes();
    for (const v1::CaseShapes& shapes : review_.shapes())
      WriteRow("shapes", DescribeShapes(shapes));
    WriteKernels();
    WriteSubjects();
    WriteChecks();
    WriteProvenance();
    return std::move(text_);
  }

 private:
  std::string Paint(std::string_view color, const std::string& text) const {
    return options_.color ? fmt::format("\x1b[{}m{}\x1b[0m", color, text) : text;
  }

  std::string Name() const {
    return report_.origin.path.empty() ? review_.submission_name() : report_.origin.Describe();
  }

  std::string Place(const v1::Location& location) const {
    if (location.line() < 1) return Name();
    std::string file = PathOnDisk(report_, location.file());
    if (file.empty()) file = location.file().empty() ? review_.submission_name() : location.file();
    const std::string column = location.column() > 0 ? fmt::format(":{}", location.column()) : "";
    return fmt::format("{}:{}{}", file, location.line(), column);
  }

  void WriteDiagnostic(const v1::Location& location, const std::string& label,
                       const std::string& message) {
    text_ += fmt::format("{}: {}: {}\n", Paint(kBold, Printable(Place(location))), label,
                         Printable(message));
    text_ += Excerpt(report_, location);
  }

  void WriteDetail(std::string_view label, const std::string& detail) {
    if (!detail.empty()) text_ += fmt::format("      = {}: {}\n", label, Printable(detail));
  }

  void WriteRow(std::string_view label, const std::string& value) {
    if (!value.empty()) text_ += fmt::format("  {:<12} {}\n", label, Printable(value));
  }

  void WriteFinding(const v1::Finding& finding) {
    std::string qualifier;
    if (finding.refuted()) {
      qualifier = "refuted by the run: ";
    } else if (finding.confidence() == v1::CONFIDENCE_SUSPECTED) {
      qualifier = "suspected: ";
    }
    WriteDiagnostic(finding.location(),
                    Paint(ColorOf(finding.action()), ActionName(finding.action())),
                    fmt::format("{}{} [{}]", qualifier, finding.message(), finding.rule_id()));
    if (finding.refuted() && !options_.verbose) return;
    for (const v1::FlowStep& step : finding.path()) {
      const bool placed = step.location().line() > 0;
      WriteDetail("path", (placed ? Place(step.location()) + ": " : "") + step.description());
    }
    if (finding.case_name() != "default") WriteDetail("case", finding.case_name());
    WriteDetail("shown by", finding.perturbation());
    std::vector<std::string> numbers;
    for (const auto& [name, value] : std::map<std::string, double>(finding.measurements().begin(),
                                                                   finding.measurements().end())) {
      numbers.push_back(fmt::format("{} {:.4g}", name, value));
    }
    WriteDetail("measured", fmt::format("{}", fmt::join(numbers, ", ")));
    const rules::Rule* rule = rules::FindRule(finding.rule_id());
    if (rule != nullptr && rules::Blocks(finding) && helped_.insert(rule).second) {
      WriteDetail("help", rule->help);
    }
  }

  void WriteFailure(const v1::Failure& failure) {
    WriteDiagnostic(failure.location(), Paint(kRed, CauseName(failure.cause())), failure.message());
    const auto lines = intake::SplitLines(intake::TrimmedRight(failure.output()));
    // A compiler's first lines matter most, and a traceback's last.
    const size_t cut = options_.verbose ? 0 : lines.size() - std::min(lines.size(), kOutputLines);
    for (size_t i = 0; i < lines.size(); ++i) {
      if (cut > 0 && i == kOutputLines / 2) {
        text_ += fmt::format("      | ... {} more lines ...\n", cut);
        i += cut;
      }
      text_ += fmt::format("      | {}\n", Printable(intake::TrimmedRight(lines[i])));
    }
  }

  void WriteVerdict() {
    std::vector<std::string> context;
    if (!review_.task_name().empty()) context.push_back("task " + review_.task_name());
    if (!review_.rule_set_name().empty()) context.push_back("rules " + review_.rule_set_name());
    if (review_.mode() == v1::REVIEW_MODE_DYNAMIC) context.emplace_back("not read, so not a score");
    text_ += fmt::format(
        "{}: {}{}\n", Paint(kBold, Printable(Name())),
        Paint(ColorOf(review_.verdict()), VerdictName(review_.verdict())),
        context.empty() ? "" : Printable(fmt::format(" ({})", fmt::join(context, ", "))));
    if (report_.origin.wrapped && (review_.has_failure() || !review_.findings().empty()) &&
        review_.failure().stage() != v1::STAGE_INTAKE) {
      WriteRow("lines", fmt::format("are those of the code inside, shown as {}",
                                    report_.submission.entry_file()));
    }
    if (review_.verdict() == v1::VERDICT_INCONCLUSIVE) {
      WriteRow("retry", review_.failure().retryable() ? "may help" : "will not help by itself");
    }
  }

  void WriteTimes() {
    const v1::Timing& timing = review_.timing();
    if (!rules::IsUsable(timing)) return;
    WriteRow("time", DescribeTimes(timing));
    for (const v1::CaseTiming& size : timing.cases()) {
      if (timing.cases_size() > 1) WriteRow("", size.case_name() + ": " + DescribeTimes(size));
    }
    for (const v1::Claim& claim : review_.claims()) {
      std::string row = Duration(claim.time_ms());
      if (!claim.case_name().empty()) row += " for " + claim.case_name();
      if (!rules::IsSameDevice(claim.device_name(), review_.environment())) {
        row += fmt::format(" on {}, another device, so not compared", claim.device_name());
      }
      WriteRow("claimed", row);
    }
    WriteRow("device", review_.environment().device_name());
  }

  void WriteKernels() {
    if (!options_.verbose) return;
    for (const v1::KernelActivity& kernel : review_.kernels()) {
      WriteRow("kernel", fmt::format("{}: {:.0f}% of the device time, {} launches, {}{}",
                                     kernel.name(), 100 * kernel.time_share(), kernel.launches(),
                                     kernel.custom() ? "its own" : "a library's",
                                     kernel.side_stream() ? ", on a side stream" : ""));
    }
  }

  void WriteSubjects() {
    WriteRow("coverage", SummariseCoverage(review_));
    std::vector<v1::Coverage> rows = CoverageToShow(review_);
    if (!options_.verbose) {
      // After a failure, the probes that it stopped would fill the list.
      if (review_.has_failure()) return;
      std::erase_if(rows, IsCovered);
    }
    const size_t shown = options_.verbose ? rows.size() : std::min(rows.size(), kUntestedRows);
    for (const v1::Coverage& row : std::span(rows).first(shown)) {
      WriteRow(StateName(row.state()),
               DescribeSubject(row) + (row.reason().empty() ? "" : ": " + row.reason()));
    }
    if (shown < rows.size()) WriteRow("", fmt::format("and {} more", rows.size() - shown));
  }

  void WriteChecks() {
    int gaps = 0;
    std::vector<std::string> ran;
    for (const v1::Check& check : review_.checks()) {
      if (check.status() == v1::CHECK_STATUS_RAN) ran.push_back(check.name());
      if (check.status() == v1::CHECK_STATUS_RAN ||
          check.status() == v1::CHECK_STATUS_NOT_APPLICABLE) {
        continue;
      }
      if (!options_.verbose && ++gaps > kGaps) continue;
      std::string row = check.name();
      if (!check.detail().empty()) row += ": " + check.detail();
      if (check.location().line() > 0) row += fmt::format(" ({})", Place(check.location()));
      WriteRow(check.status() == v1::CHECK_STATUS_PARTIAL ? "in part" : "not checked", row);
    }
    if (gaps > kGaps) WriteRow("", fmt::format("and {} more", gaps - kGaps));
    if (options_.verbose) WriteRow("checked", fmt::format("{}", fmt::join(ran, ", ")));
  }

  void WriteProvenance() {
    if (review_.environment().isolation() == "declared") {
      WriteRow("sandbox", "none; the operator declared the host isolated");
    }
    if (options_.verbose) {
      for (const v1::StageTime& part : review_.stage_times()) {
        WriteRow("spent", fmt::format("{} on {}", Duration(1000 * part.seconds()), part.name()));
      }
    }
    if (review_.mode() == v1::REVIEW_MODE_STATIC && !options_.verbose) return;
    if (review_.has_seed() && !review_.environment().isolation().empty()) {
      WriteRow("replay", fmt::format("with --seed {}", review_.seed()));
    }
    WriteRow("review", review_.id());
  }

  const Report& report_;
  const v1::Review& review_;
  const TextOptions& options_;
  std::set<const rules::Rule*> helped_;
  std::string text_;
};

}  // namespace

std::string RenderText(const Report& report, const TextOptions& options) {
  return TextWriter(report, options).Write();
}

}  // namespace scrutineer::render
