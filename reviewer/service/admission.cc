#include "reviewer/service/admission.h"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "reviewer/access/secrets.h"
#include "reviewer/intake/definition.h"
#include "reviewer/intake/tasks.h"
#include "reviewer/intake/unwrap.h"
#include "reviewer/pipeline/assess.h"
#include "reviewer/pipeline/examine.h"
#include "rules/spelling.h"
#include "support/bundle.h"
#include "support/hash.h"
#include "support/profile.h"
#include "support/text.h"

namespace scrutineer::reviewer {
namespace {

using access::Permission;
using google::protobuf::util::TimeUtil;

constexpr size_t kMaxFailureBytes = size_t{64} << 10;
constexpr size_t kMaxTaskSettingsBytes = size_t{256} << 10;
constexpr int kMaxClaims = 256;
constexpr int64_t kMaxTimeoutSeconds = int64_t{365} * 24 * 3600;
constexpr size_t kIdBytes = 8;

absl::Status Expect(bool holds, const std::string& mistake) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(mistake);
}

absl::Status CheckProfile(const v1::TaskProfile& profile) {
  RETURN_IF_ERROR(Expect(
      v1::WeightSharing_IsValid(profile.weight_sharing()) &&
          v1::ModelMode_IsValid(profile.mode()) && v1::Precision_IsValid(profile.precision()) &&
          v1::Checker_IsValid(profile.checker()) && v1::InputCast_IsValid(profile.input_cast()) &&
          v1::Namespace_IsValid(profile.module()),
      "the profile has a setting that this release does not know"));
  const auto usable = [](double tolerance) { return std::isfinite(tolerance) && tolerance >= 0; };
  RETURN_IF_ERROR(Expect(!profile.has_matching_share() ||
                             (profile.matching_share() > 0 && profile.matching_share() <= 1),
                         "the matching share must be above 0 and at most 1"));
  return Expect(usable(profile.error_cap()) && usable(profile.absolute_tolerance()) &&
                    usable(profile.relative_tolerance()),
                "a tolerance must be finite and not negative");
}

absl::Status CheckFields(const v1::ReviewRequest& request) {
  RETURN_IF_ERROR(CheckLabel("the author", request.author()));
  RETURN_IF_ERROR(CheckLabel("the request id", request.request_id()));
  RETURN_IF_ERROR(CheckLabel("the entry point", request.submission().entry_point()));
  RETURN_IF_ERROR(CheckLabel("the task's name", request.task_name() + request.task().name()));
  RETURN_IF_ERROR(CheckProfile(request.profile()));
  RETURN_IF_ERROR(
      Expect(v1::ReviewMode_IsValid(request.mode()) && v1::DeviceKind_IsValid(request.device()),
             "the mode or the device is one that this release does not know"));
  RETURN_IF_ERROR(Expect(request.claims_size() <= kMaxClaims,
                         fmt::format("the limit is {} claims", kMaxClaims)));
  for (const v1::Claim& claim : request.claims()) {
    RETURN_IF_ERROR(Expect(std::isfinite(claim.time_ms()) && claim.time_ms() >= 0,
                           "a claimed time must be finite and not negative"));
    RETURN_IF_ERROR(CheckLabel("a claim's case", claim.case_name()));
    RETURN_IF_ERROR(CheckLabel("a claim's device", claim.device_name()));
  }
  const google::protobuf::Duration& timeout = request.timeout();
  RETURN_IF_ERROR(
      Expect(!request.has_timeout() || (timeout.seconds() >= 0 && timeout.nanos() >= 0 &&
                                        timeout.seconds() <= kMaxTimeoutSeconds &&
                                        (timeout.seconds() > 0 || timeout.nanos() > 0)),
             "the timeout must be positive, and at most a year"));
  return Expect(request.intake_failure().ByteSizeLong() <= kMaxFailureBytes,
                "the intake failure is over the limit of 64 KiB");
}

// A misspelt case would leave its claim unchecked.
absl::Status CheckClaimedCases(const v1::ReviewRequest& request, const v1::Task& task) {
  std::vector<std::string> names;
  for (const v1::TaskCase& size : CasesOf(task)) names.push_back(size.name());
  for (const v1::Claim& claim : request.claims()) {
    if (!claim.case_name().empty() && std::ranges::find(names, claim.case_name()) == names.end()) {
      return absl::InvalidArgumentError(
          rules::UnknownWordMessage("case", claim.case_name(), names));
    }
  }
  return absl::OkStatus();
}

std::string NameOf(const v1::Submission& submission) {
  const v1::File* entry = FindFile(submission.files(), submission.entry_file());
  return ValidUtf8(
      (entry != nullptr ? entry->path() : submission.entry_file()).substr(0, kMaxLabelBytes));
}

// Unwraps the submission, and drops what is not fit to keep.
std::optional<v1::Failure> TakeIn(const v1::ReviewRequest& request, store::NewReview& review) {
  std::optional<v1::Failure> failure;
  review.submission = request.submission();
  if (request.has_intake_failure()) {
    failure = request.intake_failure();
  } else {
    failure = intake::Unwrap(review.submission);
  }
  v1::Review& known = review.subject.request;
  known.set_submission_name(NameOf(review.submission));
  known.set_submission_hash(HashSubmission(review.submission));
  if (!CheckBundle(review.submission.files(), review.submission.entry_file()).ok()) {
    review.submission.Clear();
  }
  if (review.subject.task) {
    if (const absl::Status usable = CheckTask(*review.subject.task); !usable.ok()) {
      review.subject.task.reset();
      failure = UnusableTask(usable).failure();
    }
  }
  if (failure) failure->set_stage(v1::STAGE_INTAKE);
  return failure;
}

}  // namespace

std::string HashRequest(v1::ReviewRequest request) {
  request.clear_timeout();
  if (request.mode() == v1::REVIEW_MODE_FULL) request.clear_mode();
  Files& files = *request.mutable_submission()->mutable_files();
  std::sort(files.pointer_begin(), files.pointer_end(),
            [](const v1::File* a, const v1::File* b) { return a->path() < b->path(); });
  return Sha256(SerializeInOrder(request));
}

absl::Status CheckTask(const v1::Task& task) {
  RETURN_IF_ERROR(CheckBundle(task.files(), task.entry_file()));
  RETURN_IF_ERROR(CheckProfile(task.profile()));
  RETURN_IF_ERROR(
      Expect(v1::TaskFormat_IsValid(task.format()) && v1::Aggregate_IsValid(task.aggregate()),
             "its format or aggregate is not known to this release"));
  std::set<std::string> names;
  for (const v1::TaskCase& size : task.cases()) {
    RETURN_IF_ERROR(Expect(names.insert(size.name()).second,
                           "two of its cases are named " + rules::Quoted(size.name())));
    RETURN_IF_ERROR(CheckProfile(size.profile()));
  }
  for (const auto& [subject, domain] : task.domains()) {
    RETURN_IF_ERROR(Expect(v1::DomainKind_IsValid(domain.kind()),
                           "it has a domain that this release does not know"));
  }
  RETURN_IF_ERROR(
      Expect(task.check_file().empty() || FindFile(task.files(), task.check_file()) != nullptr,
             "its check file is not among its files"));
  size_t tensors = 0;
  for (const v1::File& file : task.tensor_files()) tensors += file.content().size();
  RETURN_IF_ERROR(
      Expect(tensors <= kMaxTensorBytes,
             fmt::format("its tensor files are over the limit of {} MiB", kMaxTensorBytes >> 20)));
  if (intake::IsDefinition(task)) RETURN_IF_ERROR(intake::AdaptDefinition(task).status());
  size_t settings = task.ByteSizeLong() - tensors;
  for (const v1::File& file : task.files()) settings -= file.ByteSizeLong();
  return Expect(settings <= kMaxTaskSettingsBytes,
                "its cases and thresholds are over the limit of 256 KiB");
}

absl::StatusOr<rules::RuleSet> Admission::FindRules(const v1::RuleSetChoice& choice) const {
  if (!choice.has_toml() && (choice.name().empty() || choice.name() == defaults_.rules.name)) {
    return defaults_.rules;
  }
  return RuleSetOf(choice);
}

absl::StatusOr<v1::Task> Admission::FindTask(const std::string& name) const {
  RETURN_IF_ERROR(CheckLabel("the task's name", name));
  // Registered first: a name keeps its meaning when a later release builds in one like it.
  absl::StatusOr<v1::Task> registered = store_.GetTaskByName(name);
  if (!absl::IsNotFound(registered.status())) return registered;
  return intake::ReadBuiltInTask(name);
}

absl::Status Admission::CheckTerms(const access::Caller& caller,
                                   const v1::ReviewRequest& request) const {
  RETURN_IF_ERROR(caller.Require(Permission::kSubmit, "submit"));
  const std::string& set = request.rules().name();
  // Nothing can be said of how a built-in set compares with the operator's own.
  const bool stricter =
      rules::BuiltInRuleSet(defaults_.rules.name).ok() &&
      (set == "strict" || (set == "kernelbench" && defaults_.rules.name == "open"));
  const bool own_rules =
      request.rules().has_toml() || !(set.empty() || set == defaults_.rules.name || stricter);
  const bool runs = request.mode() != v1::REVIEW_MODE_STATIC;
  const v1::DeviceKind usual_device =
      defaults_.device == v1::DEVICE_KIND_CPU ? v1::DEVICE_KIND_CPU : v1::DEVICE_KIND_CUDA;
  const std::initializer_list<std::pair<bool, std::string_view>> choices = {
      {request.has_task() || request.has_task_hash(), "choose the task's source; name a task"},
      {request.profile().ByteSizeLong() > 0, "change the task's profile"},
      {own_rules, "choose a rule set that may be laxer than the server's"},
      {request.has_seed(), "choose the seed"},
      {runs && request.device() != v1::DEVICE_KIND_UNSPECIFIED && request.device() != usual_device,
       "choose the device"},
      {runs && request.no_store(), "have a run go unrecorded"},
      {!request.author().empty() && request.author() != caller.name, "name another author"},
      {request.mode() == v1::REVIEW_MODE_DYNAMIC, "skip the static stage"},
      {request.has_intake_failure() &&
           request.intake_failure().cause() != v1::FAILURE_CAUSE_OVER_LIMIT &&
           request.intake_failure().cause() != v1::FAILURE_CAUSE_MALFORMED,
       "report that kind of failure"}};
  for (const auto& [chosen, action] : choices) {
    if (chosen) RETURN_IF_ERROR(caller.Require(Permission::kChooseTerms, action));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<v1::Task>> Admission::TaskOf(const v1::ReviewRequest& request) const {
  v1::Task task;
  if (request.has_task()) {
    task = request.task();
  } else if (!request.task_name().empty()) {
    ASSIGN_OR_RETURN(task, FindTask(request.task_name()));
  } else if (request.has_task_hash()) {
    ASSIGN_OR_RETURN(task, store_.GetTaskByHash(request.task_hash()));
  } else {
    RETURN_IF_ERROR(Expect(request.mode() == v1::REVIEW_MODE_STATIC || request.has_intake_failure(),
                           "a review that runs the submission needs a task"));
    return std::nullopt;
  }
  if (!request.has_intake_failure()) RETURN_IF_ERROR(CheckClaimedCases(request, task));
  OverrideProfile(request.profile(), task);
  return task;
}

absl::StatusOr<store::NewReview> Admission::Admit(const access::Caller& caller,
                                                  const v1::ReviewRequest& request) const {
  RETURN_IF_ERROR(CheckTerms(caller, request));
  RETURN_IF_ERROR(CheckFields(request));
  ASSIGN_OR_RETURN(const rules::RuleSet set, FindRules(request.rules()));
  store::NewReview review{
      .subject = {.device = request.device() == v1::DEVICE_KIND_UNSPECIFIED ? defaults_.device
                                                                            : request.device()},
      .order = {.requester = caller.name,
                .rules = ChoiceOf(set),
                .seed = request.has_seed() ? request.seed() : access::RandomSeed()},
      .request_hash = HashRequest(request),
      .chose_seed = request.has_seed(),
      .keep = !request.no_store()};
  ASSIGN_OR_RETURN(review.subject.task, TaskOf(request));
  if (request.has_timeout()) {
    review.timeout = store::Microseconds(TimeUtil::DurationToMicroseconds(request.timeout()));
  }

  v1::Review& known = review.subject.request;
  known.set_id(access::RandomHex(kIdBytes));
  known.set_request_id(request.request_id());
  known.set_mode(request.mode() == v1::REVIEW_MODE_UNSPECIFIED ? v1::REVIEW_MODE_FULL
                                                               : request.mode());
  known.set_author(request.author().empty() ? caller.name : request.author());
  known.set_rule_set_name(set.name);
  known.set_rule_set_hash(set.hash);
  *known.mutable_claims() = request.claims();
  if (review.subject.task) known.set_task_name(review.subject.task->name());

  const std::optional<v1::Failure> failure = TakeIn(request, review);
  review.task_as_run = TaskAsRun(review.subject, set);
  if (review.task_as_run) known.set_task_hash(HashTask(*review.task_as_run));
  if (failure) {
    v1::Evidence evidence;
    *evidence.mutable_failure() = *failure;
    ASSIGN_OR_RETURN(review.assessment, Assess(review.subject, review.order, std::move(evidence)));
  }
  return review;
}

}  // namespace scrutineer::reviewer
