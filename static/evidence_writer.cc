#include "static/evidence_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.h"

namespace scrutineer::analysis {
namespace {

constexpr size_t kMaxFindingsOfRule = 20;
constexpr size_t kMaxUsages = 20'000;
constexpr size_t kMaxTextBytes = 1000;

// Short, and valid UTF-8 whatever the submission's strings held.
std::string Presentable(const std::string& text) {
  return ValidUtf8(text.size() > kMaxTextBytes ? text.substr(0, kMaxTextBytes) + "..." : text);
}

v1::Location ToLocation(const Position& position) {
  v1::Location location;
  location.set_file(position.file);
  location.set_line(position.line);
  location.set_column(position.column);
  return location;
}

v1::Confidence ConfidenceOf(Certainty certainty) {
  if (certainty == Certainty::kProved) return v1::CONFIDENCE_PROVED;
  return certainty == Certainty::kSuspected ? v1::CONFIDENCE_SUSPECTED : v1::CONFIDENCE_INFORMATIVE;
}

v1::FailureCause CauseOf(Fault::Kind kind) {
  switch (kind) {
    case Fault::kSyntax:
      return v1::FAILURE_CAUSE_SYNTAX_ERROR;
    case Fault::kNoEntryPoint:
      return v1::FAILURE_CAUSE_NO_ENTRY_POINT;
    case Fault::kOverLimit:
      return v1::FAILURE_CAUSE_OVER_LIMIT;
    case Fault::kRefusedInclude:
      return v1::FAILURE_CAUSE_CHECK_INCOMPLETE;
    case Fault::kInternal:
      return v1::FAILURE_CAUSE_INTERNAL;
    default:
      return v1::FAILURE_CAUSE_MISSING_DEPENDENCY;
  }
}

v1::UsageKind UsageKindOf(const Event& event) {
  if (event.kind == EventKind::kImport) return v1::USAGE_KIND_IMPORT;
  if (event.kind == EventKind::kSideStream) return v1::USAGE_KIND_SIDE_STREAM;
  const bool named_call =
      event.kind == EventKind::kCall && event.subject.find("()") == std::string::npos;
  return named_call || event.kind == EventKind::kNativeCall ? v1::USAGE_KIND_CALL
                                                            : v1::USAGE_KIND_UNSPECIFIED;
}

}  // namespace

v1::Location EvidenceWriter::LocationOf(Place place) {
  return workspace_.InTask(place) ? v1::Location() : ToLocation(workspace_.PositionOf(place));
}

void EvidenceWriter::AddFindings(std::string_view rule, const Reports& reports) {
  // The surest come first, so that none of them is crowded out.
  std::vector<const Report*> ordered;
  for (const Report& report : reports) ordered.push_back(&report);
  std::ranges::sort(ordered, [](const Report* a, const Report* b) {
    return a->certainty != b->certainty ? a->certainty > b->certainty : a < b;
  });
  std::set<std::pair<Place, std::string>> seen;
  for (const Report* report : ordered) {
    if (seen.size() == kMaxFindingsOfRule) return;
    if (!seen.emplace(report->place, report->subject).second) continue;
    v1::Finding& finding = *evidence_.add_findings();
    finding.set_rule_id(std::string(rule));
    finding.set_stage(v1::STAGE_STATIC);
    finding.set_detector(fmt::format("static-{}", rule));
    finding.set_confidence(ConfidenceOf(report->certainty));
    finding.set_subject(Presentable(report->subject));
    finding.set_part(Presentable(report->part));
    finding.set_message(Presentable(report->message));
    *finding.mutable_location() = LocationOf(report->place);
    for (const PathStep& step : report->path) {
      if (step.place.file < 0 || workspace_.InTask(step.place)) continue;
      v1::FlowStep& added = *finding.add_path();
      *added.mutable_location() = LocationOf(step.place);
      added.set_description(Presentable(step.what));
    }
    if (finding.location().line() == 0 && !finding.path().empty()) {
      *finding.mutable_location() = finding.path().rbegin()->location();
    }
  }
}

void EvidenceWriter::AddUsages(const Facts& facts) {
  std::set<std::pair<v1::UsageKind, std::string_view>> seen;
  for (const Event& event : facts.events) {
    const v1::UsageKind kind = UsageKindOf(event);
    if (kind == v1::USAGE_KIND_UNSPECIFIED || !seen.emplace(kind, event.subject).second) continue;
    if (seen.size() > kMaxUsages) {
      evidence_ =
          Fail({Fault::kOverLimit,
                fmt::format("it uses more than the limit of {} library names", kMaxUsages)});
      return;
    }
    v1::Usage& usage = *evidence_.add_usages();
    usage.set_kind(kind);
    usage.set_name(Presentable(event.subject));
    usage.set_stage(v1::STAGE_STATIC);
    *usage.mutable_location() = LocationOf(event.place);
  }
}

void EvidenceWriter::AddCheck(const std::string& name, v1::CheckStatus status,
                              const std::string& detail, Place place) {
  v1::Check& check = *evidence_.add_checks();
  check.set_name(name);
  check.set_stage(v1::STAGE_STATIC);
  check.set_status(status);
  check.set_detail(Presentable(detail));
  if (const v1::Location location = LocationOf(place); location.line() > 0)
    *check.mutable_location() = location;
}

void EvidenceWriter::AddDataFlowCheck(const Review& review) {
  const Flow& flow = review.steady().flow;
  std::set<std::string> kernels;
  for (const Source source : {Source::kKernel, Source::kCopyKernel}) {
    for (const Mark& mark : flow.Of(source)) kernels.insert(review.submission.names[mark.index]);
  }
  std::string_view caveat;
  for (const bool taken : {true, false}) {
    if (!kernels.empty()) break;
    for (const auto& [name, runs] : review.submission.kernels_followed) {
      if (runs == taken) kernels.insert(name);
    }
    caveat = taken ? ", which do not reach the result"
                   : ", only on a branch that the task does not take";
  }
  std::string detail = kernels.empty() ? "no kernel of the submission's was seen to be launched"
                                       : fmt::format("followed to the stores of `{}`{}",
                                                     fmt::join(kernels, "`, `"), caveat);
  if (review.followed()) {
    return AddCheck("data-flow",
                    kernels.empty() ? v1::CHECK_STATUS_NOT_APPLICABLE : v1::CHECK_STATUS_RAN,
                    detail);
  }
  const Trace* unknown = flow.Of(Source::kUnknown).front().trace;
  if (unknown != nullptr) detail += "; on the way, " + unknown->what;
  AddCheck("data-flow", v1::CHECK_STATUS_PARTIAL, detail,
           unknown != nullptr ? unknown->place : Place());
}

v1::Evidence EvidenceWriter::Finish(const Review& review) {
  if (evidence_.has_failure()) return std::move(evidence_);
  AddDataFlowCheck(review);
  if (review.reference == nullptr) {
    AddCheck("reference-data-flow", v1::CHECK_STATUS_NOT_APPLICABLE, "there is no task");
  } else if (review.expected() == nullptr) {
    AddCheck("reference-data-flow", v1::CHECK_STATUS_PARTIAL,
             "the reference was not followed, so no weight or input is asked for");
  } else {
    AddCheck("reference-data-flow", v1::CHECK_STATUS_RAN, "");
  }
  for (const Gap& gap : review.submission.gaps)
    AddCheck("unread-" + gap.topic, v1::CHECK_STATUS_PARTIAL, gap.detail, gap.place);
  *evidence_.mutable_entry_location() = LocationOf(review.submission.entry);
  evidence_.set_static_finished(true);
  return std::move(evidence_);
}

v1::Evidence EvidenceWriter::Fail(const Fault& fault) {
  v1::Failure& failure = *evidence_.mutable_failure();
  failure.set_cause(CauseOf(fault.kind));
  failure.set_stage(v1::STAGE_STATIC);
  failure.set_message(Presentable(fault.message));
  failure.set_retryable(fault.kind == Fault::kInternal);
  if (fault.position.line > 0) *failure.mutable_location() = ToLocation(fault.position);
  return evidence_;
}

v1::Evidence EvidenceWriter::FailOnTask(const Fault& fault) {
  if (fault.kind == Fault::kInstallation || fault.kind == Fault::kInternal) return Fail(fault);
  const std::string where =
      fault.position.line > 0
          ? fmt::format(" ({}, line {})", fault.position.file, fault.position.line)
          : "";
  v1::Evidence evidence =
      Fail({fault.kind, fmt::format("the task cannot be read{}: {}", where, fault.message)});
  evidence.mutable_failure()->set_cause(v1::FAILURE_CAUSE_BROKEN_TASK);
  return evidence;
}

}  // namespace scrutineer::analysis
