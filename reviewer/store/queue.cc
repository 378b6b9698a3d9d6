#include <fmt/format.h>

#include <limits>

#include "reviewer/store/store.h"
#include "reviewer/store/tables.h"

namespace scrutineer::store {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

// Jobs are left for GPU workers this long after one was last heard of.
constexpr Microseconds kGpuPatience = minutes(10);
constexpr Microseconds kGpuSightingInterval = seconds(10);
constexpr int64_t kNoDeadline = std::numeric_limits<int64_t>::max();

// Puts the database's clock in place of {now}.
absl::StatusOr<Rows> QueryAtNow(Connection& sql, std::string_view query,
                                const Parameters& parameters) {
  return sql.Query(fmt::format(fmt::runtime(query), fmt::arg("now", sql.dialect().now),
                               fmt::arg("lock_free_rows", sql.dialect().lock_free_rows)),
                   parameters);
}

std::string NeedsOf(const Subject& subject) {
  if (subject.request.mode() == v1::REVIEW_MODE_STATIC) return "reading";
  if (subject.device == v1::DEVICE_KIND_CUDA) return "gpu";
  return subject.device == v1::DEVICE_KIND_CPU ? "cpu" : "any";
}

absl::Status NoteGpu(Connection& sql) {
  return QueryAtNow(sql, "UPDATE gpu_sighting SET seen = {now} WHERE seen < {now} - $1",
                    {kGpuSightingInterval.count()})
      .status();
}

// The `needs` that a worker meets, as a list in SQL.
absl::StatusOr<std::string> Offers(Connection& sql, const LeaseTerms& terms) {
  if (terms.gpu) {
    RETURN_IF_ERROR(NoteGpu(sql));
    return terms.cpu ? "'gpu', 'any', 'cpu'" : "'gpu', 'any'";
  }
  if (!terms.cpu) return "'reading'";
  ASSIGN_OR_RETURN(const Rows seen,
                   QueryAtNow(sql, "SELECT 1 FROM gpu_sighting WHERE seen > {now} - $1",
                              {kGpuPatience.count()}));
  if (!seen.empty()) return "'cpu'";
  return terms.last_resort ? "'cpu', 'any', 'gpu'" : "'cpu', 'any'";
}

absl::Status NoJob() {
  return absl::FailedPreconditionError("the lease has expired, or the review has ended");
}

absl::StatusOr<QueuedJob> ReadJob(Connection& sql, int64_t review) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT requester, seed, preview, judgement, "
                                              "rules_hash FROM jobs WHERE review = $1",
                                              {review}));
  if (rows.empty()) return NoJob();
  const Row& row = rows[0];
  QueuedJob job{.order = {.requester = row[0],
                          .seed = static_cast<uint64_t>(Integer(row[1])),
                          .preview = Integer(row[2]) != 0},
                .judgement = static_cast<int>(Integer(row[3]))};
  ASSIGN_OR_RETURN(job.order.rules, ReadRules(sql, row[4]));
  ASSIGN_OR_RETURN(job.subject, ReadSubject(sql, review));
  return job;
}

// Changes a job under a live lease, and says whether its worker has a GPU. `changes` has its own
// parameters from $3 on.
absl::StatusOr<bool> UpdateLeased(Connection& sql, const std::string& id, const std::string& token,
                                  const std::string& changes, Parameters parameters) {
  ASSIGN_OR_RETURN(const int64_t review, FindReview(sql, id));
  parameters.insert(parameters.begin(), {review, token});
  ASSIGN_OR_RETURN(const Rows rows, QueryAtNow(sql,
                                               "UPDATE jobs SET " + changes +
                                                   " WHERE review = $1 AND token = $2 AND "
                                                   "expiry > {now} RETURNING worker_has_gpu",
                                               parameters));
  if (rows.empty()) return NoJob();
  return Integer(rows[0][0]) != 0;
}

}  // namespace

std::string StateColumn(const Dialect& dialect) {
  return fmt::format(
      "CASE WHEN jobs.review IS NULL THEN {} WHEN jobs.expiry > {} THEN {} ELSE {} END",
      int{v1::REVIEW_STATE_DONE}, dialect.now, int{v1::REVIEW_STATE_RUNNING},
      int{v1::REVIEW_STATE_QUEUED});
}

absl::Status ReadState(Connection& sql, int64_t review, v1::Review& into) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query(fmt::format("SELECT {}, progress FROM jobs WHERE review = $1",
                                         StateColumn(sql.dialect())),
                             {review}));
  into.set_state(rows.empty() ? v1::REVIEW_STATE_DONE
                              : static_cast<v1::ReviewState>(Integer(rows[0][0])));
  if (into.state() == v1::REVIEW_STATE_RUNNING && !rows[0][1].empty()) {
    ASSIGN_OR_RETURN(*into.mutable_progress(), Parse<v1::Progress>(rows[0][1]));
  }
  return absl::OkStatus();
}

absl::Status InsertJob(Connection& sql, int64_t review, int number, const Subject& subject,
                       const Order& order, std::optional<Microseconds> timeout) {
  ASSIGN_OR_RETURN(const int64_t now, Now(sql));
  ASSIGN_OR_RETURN(const std::string rules, PutRules(sql, order.rules));
  return sql.Execute(
      "INSERT INTO jobs (review, judgement, needs, queued, deadline, requester, rules_hash, seed, "
      "preview) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
      {review, number, NeedsOf(subject), std::max(now, review),
       timeout ? now + timeout->count() : kNoDeadline, order.requester, rules,
       static_cast<int64_t>(order.seed), int64_t{order.preview}});
}

absl::Status CheckQueueLimits(Connection& sql, const std::string& requester,
                              const QueueLimits& limits) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query("SELECT count(*), count(*) FILTER (WHERE requester = $1) FROM jobs", {requester}));
  if (Integer(rows[0][0]) > limits.jobs) {
    return absl::ResourceExhaustedError(
        fmt::format("the queue is full: its limit is {} unfinished reviews", limits.jobs));
  }
  if (Integer(rows[0][1]) > limits.jobs_of_requester) {
    return absl::ResourceExhaustedError(fmt::format(
        "the queue is full: you may have {} unfinished reviews", limits.jobs_of_requester));
  }
  return absl::OkStatus();
}

absl::Status Store::Enqueue(const std::string& id, int number, const Order& order,
                            const QueueLimits& limits) {
  return database_.Write([&](Connection& sql) -> absl::Status {
    RETURN_IF_ERROR(sql.Execute(sql.dialect().take_turn));
    ASSIGN_OR_RETURN(const int64_t review, LockReview(sql, id));
    RETURN_IF_ERROR(CheckNextJudgement(sql, review, number));
    ASSIGN_OR_RETURN(const Subject subject, ReadSubject(sql, review));
    RETURN_IF_ERROR(InsertJob(sql, review, number, subject, order, std::nullopt));
    return CheckQueueLimits(sql, order.requester, limits);
  });
}

absl::StatusOr<std::optional<QueuedJob>> Store::Lease(const LeaseTerms& terms) {
  return database_.Write([&](Connection& sql) -> absl::StatusOr<std::optional<QueuedJob>> {
    ASSIGN_OR_RETURN(const std::string offers, Offers(sql, terms));
    // A worker holds one retried job at a time. Otherwise a job that kills workers would use up
    // the attempts of those that were running beside it.
    ASSIGN_OR_RETURN(
        const Rows rows,
        QueryAtNow(
            sql,
            "UPDATE jobs SET attempts = attempts + 1, worker = $1, worker_has_gpu = $2, "
            "token = $3, expiry = {now} + $4, progress = NULL WHERE review = ("
            "SELECT review FROM jobs WHERE needs IN (" +
                offers +
                ") "
                "AND expiry <= {now} AND deadline > {now} AND attempts < $5 AND (attempts = 0 "
                "OR NOT EXISTS (SELECT 1 FROM jobs held WHERE held.worker = $1 "
                "AND held.attempts > 1 AND held.expiry > {now})) "
                "ORDER BY queued LIMIT 1 {lock_free_rows}) RETURNING review",
            {terms.worker, int64_t{terms.gpu}, terms.token, terms.duration.count(),
             terms.max_attempts}));
    if (rows.empty()) return std::nullopt;
    ASSIGN_OR_RETURN(QueuedJob job, ReadJob(sql, Integer(rows[0][0])));
    return job;
  });
}

absl::Status Store::Renew(const std::string& id, const std::string& token, Microseconds duration,
                          const v1::Progress& progress) {
  ASSIGN_OR_RETURN(const bool has_gpu, database_.Write([&](Connection& sql) {
    return UpdateLeased(sql, id, token, "expiry = {now} + $3, progress = $4",
                        {duration.count(), Bytes(progress)});
  }));
  return has_gpu ? database_.Write(NoteGpu) : absl::OkStatus();
}

absl::Status Store::Release(const std::string& id, const std::string& token) {
  return database_.Write([&](Connection& sql) {
    return UpdateLeased(sql, id, token, "expiry = 0, attempts = attempts - 1", {}).status();
  });
}

absl::StatusOr<QueuedJob> Store::GetJob(const std::string& id) {
  return database_.Read([&](Connection& sql) -> absl::StatusOr<QueuedJob> {
    ASSIGN_OR_RETURN(const int64_t review, FindReview(sql, id));
    return ReadJob(sql, review);
  });
}

absl::StatusOr<v1::Judgement> Store::Finish(const std::string& id, int number,
                                            const std::optional<std::string>& token,
                                            const Assessment& assessment) {
  return database_.Write([&](Connection& sql) -> absl::StatusOr<v1::Judgement> {
    ASSIGN_OR_RETURN(const int64_t review, LockReview(sql, id));
    ASSIGN_OR_RETURN(const Rows ended,
                     QueryAtNow(sql,
                                "DELETE FROM jobs WHERE review = $1 AND judgement = $2 AND "
                                "($3 = 0 OR (token = $4 AND expiry > {now})) RETURNING review",
                                {review, number, int64_t{token.has_value()}, token.value_or("")}));
    if (ended.empty()) return NoJob();
    ASSIGN_OR_RETURN(v1::Judgement summary, AppendJudgement(sql, review, number, assessment));
    RETURN_IF_ERROR(Relist(sql, review).status());
    return summary;
  });
}

absl::StatusOr<v1::Review> Store::Peek(const std::string& id) {
  return database_.Read([&](Connection& sql) -> absl::StatusOr<v1::Review> {
    ASSIGN_OR_RETURN(const int64_t review, FindReview(sql, id));
    v1::Review state;
    RETURN_IF_ERROR(ReadState(sql, review, state));
    return state;
  });
}

absl::StatusOr<std::vector<OverdueJob>> Store::Overdue(int max_attempts) {
  ASSIGN_OR_RETURN(const Rows rows, database_.Read([&](Connection& sql) {
    return QueryAtNow(sql,
                      "SELECT (SELECT id FROM reviews WHERE created = review), judgement, "
                      "CASE WHEN deadline <= {now} THEN 1 ELSE 0 END FROM jobs "
                      "WHERE deadline <= {now} OR (attempts >= $1 AND expiry <= {now})",
                      {max_attempts});
  }));
  std::vector<OverdueJob> overdue;
  overdue.reserve(rows.size());
  for (const Row& row : rows) {
    overdue.push_back({row[0], static_cast<int>(Integer(row[1])), Integer(row[2]) != 0});
  }
  return overdue;
}

absl::StatusOr<QueueSize> Store::MeasureQueue() {
  ASSIGN_OR_RETURN(const Rows rows, database_.Read([](Connection& sql) {
    return QueryAtNow(sql, "SELECT count(*), count(*) FILTER (WHERE expiry > {now}) FROM jobs", {});
  }));
  return QueueSize{.waiting = Integer(rows[0][0]) - Integer(rows[0][1]),
                   .running = Integer(rows[0][1])};
}

}  // namespace scrutineer::store
