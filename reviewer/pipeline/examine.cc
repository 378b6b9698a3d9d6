#include "reviewer/pipeline/examine.h"

#include <fmt/format.h>

#include <algorithm>

#include "reviewer/intake/adapters.h"
#include "scrutineer/version.h"
#include "support/stage_clock.h"
#include "support/text.h"

namespace scrutineer::reviewer {
namespace {

// A review holds its findings beside the rest of the evidence, and must fit in one message.
constexpr size_t kMaxEvidenceBytes = size_t{12} << 20;
constexpr int kFindingsKeptOfTooMany = 100;

// One bad byte in a string field would make the whole message unreadable.
void MakeTextValid(google::protobuf::Message& message) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& access = *message.GetReflection();
  std::vector<const Field*> fields;
  access.ListFields(message, &fields);
  for (const Field* field : fields) {
    if (field->type() == Field::TYPE_STRING && !field->is_repeated()) {
      access.SetString(&message, field, ValidUtf8(access.GetString(message, field)));
    } else if (field->type() == Field::TYPE_MESSAGE && !field->is_repeated()) {
      MakeTextValid(*access.MutableMessage(&message, field));
    } else if (field->type() == Field::TYPE_MESSAGE) {
      for (int i = 0; i < access.FieldSize(message, field); ++i) {
        MakeTextValid(*access.MutableRepeatedMessage(&message, field, i));
      }
    }
  }
}

v1::Evidence WithinSizeLimit(v1::Evidence evidence) {
  if (evidence.ByteSizeLong() <= kMaxEvidenceBytes) return evidence;
  v1::Evidence cut = FailedWith(
      v1::FAILURE_CAUSE_CHECK_INCOMPLETE,
      fmt::format("the evidence is over the limit of {} MiB", kMaxEvidenceBytes >> 20), false);
  // The coverage is dropped, so only what no run could refute is kept.
  for (const v1::Finding& finding : evidence.findings()) {
    if (finding.confidence() == v1::CONFIDENCE_PROVED &&
        cut.findings_size() < kFindingsKeptOfTooMany &&
        finding.ByteSizeLong() < kMaxEvidenceBytes / kFindingsKeptOfTooMany) {
      *cut.add_findings() = finding;
    }
  }
  return cut;
}

bool SuspectsAWeight(const v1::Evidence& read) {
  return std::ranges::any_of(read.findings(), [](const v1::Finding& finding) {
    return finding.rule_id() == "parameter-ignoring";
  });
}

template <typename Work>
v1::Evidence RunStage(v1::Stage stage, const Work& work) {
  v1::Evidence evidence;
  try {
    evidence = work();
  } catch (const std::exception& error) {
    evidence = FailedWith(v1::FAILURE_CAUSE_INTERNAL, error.what(), true);
  }
  if (evidence.has_failure() && evidence.failure().stage() == v1::STAGE_UNSPECIFIED) {
    evidence.mutable_failure()->set_stage(stage);
  }
  return evidence;
}

}  // namespace

bool IsWorthRunning(const v1::Evidence& read) {
  const v1::FailureCause cause = read.failure().cause();
  return !read.has_failure() ||
         (cause >= v1::FAILURE_CAUSE_NO_DEVICE && cause != v1::FAILURE_CAUSE_BROKEN_TASK &&
          cause != v1::FAILURE_CAUSE_CANCELLED);
}

v1::Evidence FailedWith(v1::FailureCause cause, const std::string& message, bool retryable) {
  v1::Evidence evidence;
  evidence.mutable_failure()->set_cause(cause);
  evidence.mutable_failure()->set_message(ValidUtf8(message));
  evidence.mutable_failure()->set_retryable(retryable);
  return evidence;
}

v1::Evidence UnusableTask(const absl::Status& cause) {
  v1::Evidence evidence = FailedWith(v1::FAILURE_CAUSE_BROKEN_TASK,
                                     "the task cannot be used: " + MessageOf(cause), false);
  evidence.mutable_failure()->set_stage(v1::STAGE_INTAKE);
  return evidence;
}

v1::Evidence Examine(Stages& stages, const v1::Job& job, const Observer& observer) {
  v1::Evidence evidence;
  StageClock clock(evidence);
  const absl::StatusOr<v1::Task> adapted = intake::Adapt(job.task(), job.submission());
  if (!adapted.ok()) return UnusableTask(adapted.status());
  const v1::Task& task = *adapted;
  if (job.mode() != v1::REVIEW_MODE_DYNAMIC) {
    observer.Report(v1::STAGE_STATIC, "reading the submission");
    evidence = RunStage(v1::STAGE_STATIC, [&] {
      return stages.Read(job.submission(), job.has_task() ? &task : nullptr, observer);
    });
  }
  if (job.mode() != v1::REVIEW_MODE_STATIC && IsWorthRunning(evidence)) {
    if (job.mode() != v1::REVIEW_MODE_DYNAMIC) clock.Mark(v1::STAGE_STATIC, "reading");
    v1::Evidence run = RunStage(v1::STAGE_DYNAMIC, [&] {
      return stages.Run(
          {job.submission(), task, job.device(), job.seed(), job.plan(), SuspectsAWeight(evidence)},
          observer);
    });
    if (run.has_failure()) evidence.clear_failure();
    if (evidence.has_entry_location()) run.clear_entry_location();
    evidence.MergeFrom(run);
  }
  evidence = WithinSizeLimit(std::move(evidence));
  MakeTextValid(evidence);
  (*evidence.mutable_environment()->mutable_versions())["scrutineer"] = SCRUTINEER_VERSION;
  return evidence;
}

}  // namespace scrutineer::reviewer
