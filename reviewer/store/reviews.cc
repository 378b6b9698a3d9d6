#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include "reviewer/store/store.h"
#include "reviewer/store/tables.h"

namespace scrutineer::store {
namespace {

using google::protobuf::util::TimeUtil;

absl::StatusOr<int64_t> SelectReview(Connection& sql, const std::string& id,
                                     std::string_view lock) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query(fmt::format("SELECT created FROM reviews WHERE id = $1 {}", lock), {id}));
  if (rows.empty()) return NoSuchReview(id);
  return Integer(rows[0][0]);
}

// For a review that was stored without its request's hash: whether both ask for the same.
absl::StatusOr<bool> HasSameTerms(Connection& sql, int64_t key, const v1::Review& stored,
                                  const NewReview& asked) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT request, device FROM reviews WHERE created = $1", {key}));
  ASSIGN_OR_RETURN(v1::Review first, Parse<v1::Review>(rows.at(0)[0]));
  first.set_id(asked.subject.request.id());
  first.clear_create_time();
  return first.SerializeAsString() == asked.subject.request.SerializeAsString() &&
         Integer(rows[0][1]) == asked.subject.device &&
         (!asked.chose_seed || !stored.has_seed() || stored.seed() == asked.order.seed);
}

// The review that the request has had under its id, if any.
absl::StatusOr<std::optional<v1::Review>> ReadRepeated(Connection& sql, const NewReview& asked) {
  const std::string& request_id = asked.subject.request.request_id();
  if (request_id.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT created, request_hash FROM reviews "
                                              "WHERE caller = $1 AND request_id = $2",
                                              {asked.order.requester, request_id}));
  if (rows.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(v1::Review review, ReadReview(sql, Integer(rows[0][0])));
  bool same = rows[0][1] == asked.request_hash;
  if (rows[0][1].empty()) {
    ASSIGN_OR_RETURN(same, HasSameTerms(sql, Integer(rows[0][0]), review, asked));
  }
  if (same) return review;
  return absl::AlreadyExistsError(fmt::format(
      "the request id {:?} came with a different request before; give each its own", request_id));
}

absl::StatusOr<v1::Review> InsertReview(Connection& sql, const NewReview& review) {
  ASSIGN_OR_RETURN(const int64_t now, Now(sql));
  ASSIGN_OR_RETURN(const Rows newest, sql.Query("SELECT max(created) FROM reviews", {}));
  const int64_t created = std::max(now, Integer(newest[0][0]) + 1);
  v1::Review request = review.subject.request;
  *request.mutable_create_time() = TimeUtil::MicrosecondsToTimestamp(created);

  std::string task_hash;
  if (review.subject.task) {
    ASSIGN_OR_RETURN(task_hash, PutTask(sql, created, *review.subject.task));
  }
  if (review.task_as_run) RETURN_IF_ERROR(PutTask(sql, created, *review.task_as_run).status());
  if (!review.submission.files().empty()) {
    RETURN_IF_ERROR(PutSubmission(sql, created, request.submission_hash(), review.submission));
  }
  RETURN_IF_ERROR(sql.Execute(
      "INSERT INTO reviews VALUES ($1, $2, $3, NULLIF($4, ''), $5, $6, $7, $8, $9)",
      {created, request.id(), review.order.requester, request.request_id(),
       int64_t{review.subject.device}, task_hash, Bytes(request), Blob{}, review.request_hash}));
  if (!review.keep) RETURN_IF_ERROR(sql.Execute("INSERT INTO unkept VALUES ($1, NULL)", {created}));
  if (review.assessment) {
    RETURN_IF_ERROR(AppendJudgement(sql, created, 1, *review.assessment).status());
  } else {
    RETURN_IF_ERROR(InsertJob(sql, created, 1, review.subject, review.order, review.timeout));
  }
  return Relist(sql, created);
}

absl::StatusOr<v1::Review> ReadFinished(Connection& sql, int64_t review) {
  ASSIGN_OR_RETURN(v1::Review whole, ReadReview(sql, review));
  if (whole.state() == v1::REVIEW_STATE_DONE) {
    if (whole.judgement() == 0) return absl::DataLossError("the store has a damaged history");
    return whole;
  }
  return absl::FailedPreconditionError(fmt::format("review {} has not finished", whole.id()));
}

absl::Status Overtaken(const v1::Review& review) {
  return absl::AbortedError(fmt::format(
      "review {} has been judged again in the meantime; look at it again", review.id()));
}

}  // namespace

absl::Status NoSuchReview(const std::string& id) {
  return absl::NotFoundError(fmt::format("there is no review {:?}", id.substr(0, 64)));
}

absl::StatusOr<int64_t> FindReview(Connection& sql, const std::string& id) {
  return SelectReview(sql, id, "");
}

absl::StatusOr<int64_t> LockReview(Connection& sql, const std::string& id) {
  return SelectReview(sql, id, sql.dialect().lock_rows);
}

absl::StatusOr<Subject> ReadSubject(Connection& sql, int64_t review) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query("SELECT request, device, task_hash, brief FROM reviews WHERE created = $1",
                {review}));
  const Row& row = rows.at(0);
  Subject subject{.device = static_cast<v1::DeviceKind>(Integer(row[1]))};
  ASSIGN_OR_RETURN(subject.request, Parse<v1::Review>(row[0]));
  // A CPU's time must not replace a GPU's when the review is run again.
  if (Parse<v1::Review>(row[3]).value_or(v1::Review()).environment().device_kind() ==
      v1::DEVICE_KIND_CUDA) {
    subject.device = v1::DEVICE_KIND_CUDA;
  }
  if (!row[2].empty()) {
    ASSIGN_OR_RETURN(subject.task, ReadTask(sql, row[2]));
    subject.task->set_name(subject.request.task_name());
  }
  return subject;
}

absl::Status CheckNextJudgement(Connection& sql, int64_t review, int number) {
  ASSIGN_OR_RETURN(const v1::Review whole, ReadFinished(sql, review));
  return whole.judgements_size() + 1 == number ? absl::OkStatus() : Overtaken(whole);
}

absl::StatusOr<std::vector<Store::Added>> Store::Add(std::span<const NewReview> reviews,
                                                     const QueueLimits& limits) {
  return database_.Write([&](Connection& sql) -> absl::StatusOr<std::vector<Added>> {
    // Taking turns makes request ids, creation times and the queue's limit exact across servers.
    RETURN_IF_ERROR(sql.Execute(sql.dialect().take_turn));
    std::vector<Added> added;
    const NewReview* queued = nullptr;
    for (const NewReview& review : reviews) {
      ASSIGN_OR_RETURN(std::optional<v1::Review> stored, ReadRepeated(sql, review));
      const bool is_new = !stored;
      if (is_new) {
        ASSIGN_OR_RETURN(stored, InsertReview(sql, review));
        if (!review.assessment) queued = &review;
      }
      added.push_back({*std::move(stored), is_new});
    }
    if (queued != nullptr) RETURN_IF_ERROR(CheckQueueLimits(sql, queued->order.requester, limits));
    return added;
  });
}

absl::StatusOr<std::optional<v1::Review>> Store::FindRequest(const std::string& caller,
                                                             const std::string& request_id,
                                                             const std::string& request_hash) {
  if (request_id.empty()) return std::nullopt;
  return database_.Read([&](Connection& sql) -> absl::StatusOr<std::optional<v1::Review>> {
    ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT created FROM reviews WHERE caller = $1 "
                                                "AND request_id = $2 AND request_hash = $3",
                                                {caller, request_id, request_hash}));
    if (rows.empty()) return std::nullopt;
    ASSIGN_OR_RETURN(v1::Review review, ReadReview(sql, Integer(rows[0][0])));
    return review;
  });
}

absl::StatusOr<v1::Review> Store::Get(const std::string& id, int judgement) {
  return database_.Read([&](Connection& sql) -> absl::StatusOr<v1::Review> {
    ASSIGN_OR_RETURN(const int64_t review, FindReview(sql, id));
    return ReadReview(sql, review, judgement);
  });
}

absl::StatusOr<FinishedReview> Store::GetFinished(const std::string& id) {
  return database_.Read([&](Connection& sql) -> absl::StatusOr<FinishedReview> {
    ASSIGN_OR_RETURN(const int64_t review, FindReview(sql, id));
    ASSIGN_OR_RETURN(const v1::Review whole, ReadFinished(sql, review));
    ASSIGN_OR_RETURN(
        const Rows rows,
        sql.Query("SELECT rules_hash, evidence FROM judgements WHERE review = $1 AND number = $2",
                  {review, whole.judgement()}));
    FinishedReview finished{.summary = whole.judgements(whole.judgement() - 1),
                            .order = {.seed = whole.seed()},
                            .next_judgement = whole.judgements_size() + 1};
    ASSIGN_OR_RETURN(finished.subject, ReadSubject(sql, review));
    ASSIGN_OR_RETURN(finished.order.rules, ReadRules(sql, rows.at(0)[0]));
    ASSIGN_OR_RETURN(finished.evidence, Parse<v1::Evidence>(rows[0][1]));
    finished.task_hash = whole.task_hash();
    return finished;
  });
}

absl::StatusOr<v1::Judgement> Store::AddJudgement(const std::string& id, int number,
                                                  const Assessment& assessment) {
  return database_.Write([&](Connection& sql) -> absl::StatusOr<v1::Judgement> {
    ASSIGN_OR_RETURN(const int64_t review, LockReview(sql, id));
    RETURN_IF_ERROR(CheckNextJudgement(sql, review, number));
    ASSIGN_OR_RETURN(v1::Judgement summary, AppendJudgement(sql, review, number, assessment));
    RETURN_IF_ERROR(Relist(sql, review).status());
    return summary;
  });
}

absl::StatusOr<v1::Review> Store::Resolve(const std::string& id, v1::Resolution resolution) {
  return database_.Write([&](Connection& sql) -> absl::StatusOr<v1::Review> {
    ASSIGN_OR_RETURN(const int64_t review, LockReview(sql, id));
    ASSIGN_OR_RETURN(const v1::Review whole, ReadFinished(sql, review));
    if (resolution.judgement() != 0 && resolution.judgement() != whole.judgement()) {
      return Overtaken(whole);
    }
    const bool failed =
        whole.verdict() == v1::VERDICT_INVALID || whole.verdict() == v1::VERDICT_INCONCLUSIVE;
    if (failed && resolution.decision() == v1::DECISION_ACCEPT &&
        whole.outcome() != v1::VERDICT_REJECTED) {
      return absl::FailedPreconditionError(fmt::format(
          "review {} stopped before its checks had passed, so it cannot be accepted; run it again",
          id));
    }
    resolution.set_judgement(whole.judgement());
    ASSIGN_OR_RETURN(const int64_t now, Now(sql));
    *resolution.mutable_create_time() = TimeUtil::MicrosecondsToTimestamp(now);
    RETURN_IF_ERROR(sql.Execute("INSERT INTO resolutions VALUES ($1, $2, $3)",
                                {review, whole.resolutions_size() + 1, Bytes(resolution)}));
    return Relist(sql, review);
  });
}

}  // namespace scrutineer::store
