#include "reviewer/cli/auditor.h"

#include <fmt/format.h>

#include "reviewer/audit/decisions.h"
#include "reviewer/audit/journal.h"
#include "reviewer/audit/summary.h"
#include "reviewer/cli/batch.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/intake/submissions.h"
#include "reviewer/render/json.h"
#include "reviewer/render/sarif.h"
#include "scrutineer/version.h"
#include "support/bundle.h"
#include "support/hash.h"

namespace scrutineer::cli {
namespace {

class Auditor {
 public:
  Auditor(const AuditTerms& terms, audit::Journal journal, reviewer::Backend& backend)
      : terms_(terms), journal_(std::move(journal)), backend_(backend) {}

  ExitCode Review(const std::vector<AuditItem>& items) {
    RETURN_IF_ERROR(ListDecided());
    RETURN_IF_ERROR(Resume(items));
    absl::Status status =
        ReviewAll(backend_, {.size = pending_.size(),
                             .jobs = terms_.jobs,
                             .mode = terms_.request.mode(),
                             .request = [&](size_t i) { return RequestFor(*pending_[i].item); },
                             .on_result = [&](size_t i, const auto& review) { Record(i, review); },
                             .in_order = terms_.request.mode() == v1::REVIEW_MODE_STATIC});
    status.Update(first_error_);
    if (status.ok()) return code_;
    return absl::Status(status.code(), MessageOf(status) + "; the same command resumes the audit");
  }

 private:
  struct Pending {
    const AuditItem* item;
    std::string key;
  };

  absl::StatusOr<v1::ReviewRequest> RequestFor(const AuditItem& item) const {
    ASSIGN_OR_RETURN(auto inputs, intake::ReadSubmissions(item.file.string()));
    if (inputs.size() > 1) {
      return absl::InvalidArgumentError(item.file.string() + " is a batch, not one kernel");
    }
    v1::ReviewRequest request = terms_.request;
    *request.mutable_submission() = std::move(inputs[0].submission);
    if (inputs[0].failure) *request.mutable_intake_failure() = *inputs[0].failure;
    RETURN_IF_ERROR(item.complete(request));
    return request;
  }

  absl::Status ListDecided() {
    v1::ReviewFilter filter;
    filter.set_resolved(true);
    ASSIGN_OR_RETURN(const std::vector<v1::Review> briefs, reviewer::ListAll(backend_, filter));
    for (const v1::Review& brief : briefs) decided_[audit::SubjectOf(brief)].push_back(brief.id());
    return absl::OkStatus();
  }

  absl::Status ApplyDecisions(v1::Review& review) {
    std::vector<v1::Review> decided;
    for (const std::string& id : decided_[audit::SubjectOf(review)]) {
      ASSIGN_OR_RETURN(v1::Review whole, reviewer::GetReview(backend_, id));
      if (whole.resolved()) decided.push_back(std::move(whole));
    }
    audit::ApplyDecisions(decided, review);
    return absl::OkStatus();
  }

  // The store may have judged it again since, or may be another store.
  absl::StatusOr<v1::Review> Refresh(const v1::Review& journalled) {
    absl::StatusOr<v1::Review> stored = reviewer::GetReview(backend_, journalled.id());
    if (StopsBatch(stored.status())) return stored;
    const bool usable = stored.ok() && audit::SubjectOf(*stored) == audit::SubjectOf(journalled);
    return usable ? *std::move(stored) : journalled;
  }

  absl::Status Resume(const std::vector<AuditItem>& items) {
    int resumed = 0;
    for (const AuditItem& item : items) {
      ASSIGN_OR_RETURN(const v1::ReviewRequest request, RequestFor(item));
      std::string key = FieldHasher().Add(SCRUTINEER_VERSION).Add(SerializeInOrder(request)).Hex();
      if (const v1::Review* earlier = journal_.Find(key)) {
        ++resumed;
        ASSIGN_OR_RETURN(v1::Review review, Refresh(*earlier));
        RETURN_IF_ERROR(Show(item, std::move(review)));
      } else {
        pending_.push_back({&item, std::move(key)});
      }
    }
    if (resumed > 0) fmt::print(stderr, "Resumed: {} done, {} to go\n", resumed, pending_.size());
    return absl::OkStatus();
  }

  void Record(size_t index, const absl::StatusOr<v1::Review>& review) {
    const AuditItem& item = *pending_[index].item;
    if (!review.ok()) {
      first_error_.Update(
          absl::Status(review.status().code(),
                       fmt::format("{}: {}", item.file.string(), MessageOf(review.status()))));
      return;
    }
    first_error_.Update(journal_.Add(pending_[index].key, *review));
    first_error_.Update(Show(item, *review));
  }

  absl::Status Show(const AuditItem& item, v1::Review review) {
    RETURN_IF_ERROR(ApplyDecisions(review));
    code_ = GraverExitCode(code_, ExitCodeOf(review.outcome()));
    if (terms_.format == Format::kText) Print(audit::VerdictLine(item.name, review));
    if (terms_.format == Format::kJson) Print(render::RenderJson(review));
    *item.review = std::move(review);
    return absl::OkStatus();
  }

  const AuditTerms& terms_;
  audit::Journal journal_;
  reviewer::Backend& backend_;
  // By subject, the reviews on which a person's decision is in force.
  std::map<std::string, std::vector<std::string>> decided_;
  std::vector<Pending> pending_;
  absl::Status first_error_;
  int code_ = kExitPassed;
};

absl::Status PrintSarif(const std::vector<AuditItem>& items) {
  std::vector<render::Report> reports;
  for (const AuditItem& item : items) {
    ASSIGN_OR_RETURN(auto inputs, intake::ReadSubmissions(item.file.string()));
    reports.push_back(
        {item.review->value_or(v1::Review()), std::move(inputs[0].submission), inputs[0].origin});
  }
  Print(render::RenderSarif(reports));
  return absl::OkStatus();
}

}  // namespace

ExitCode ReviewForAudit(const std::vector<AuditItem>& items, const AuditTerms& terms,
                        reviewer::Backend& backend) {
  ASSIGN_OR_RETURN(audit::Journal journal, audit::Journal::Open(terms.journal));
  ASSIGN_OR_RETURN(const int code, Auditor(terms, std::move(journal), backend).Review(items));
  if (terms.format == Format::kSarif) RETURN_IF_ERROR(PrintSarif(items));
  return code;
}

}  // namespace scrutineer::cli
