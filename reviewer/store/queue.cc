#include <fmt/format.h>

#include <limits>

#include "reviewer/store/store.h"
#include "reviewer/store/tables.h"

namespace scrutineer::store {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

// Jobs wait for a GPU worker this long after one was last heard of.
constexpr Microseconds kGpuPatience = minutes(10);
constexpr Microseconds kGpuSightingInterval = seconds(10);
// An idle worker leases a job sooner than this, and reads it as part of its run.
constexpr Microseconds kScreeningDelay = seconds(1);
constexpr int64_t kNoDeadline = std::numeric_limits<int64_t>::max();

// The column `screening` of `jobs`.
enum Screening : int64_t { kUnscreened = 0, kBeingScreened = 1, kScreened = 2 };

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

// How long ago a worker with a GPU was heard of. Nothing if the store has never had one.
absl::StatusOr<std::optional<Microseconds>> TimeWithoutGpu(Connection& sql) {
  ASSIGN_OR_RETURN(const Rows rows,
                   QueryAtNow(sql, "SELECT {now} - seen FROM gpu_sighting WHERE seen > 0", {}));
  if (rows.empty()) return std::nullopt;
  return Microseconds(Integer(rows[0][0]));
}

// The `needs` that a worker meets, as a list in SQL.
const char* Offers(const LeaseTerms& terms, std::optional<Microseconds> without_gpu) {
  if (terms.gpu) return terms.cpu ? "'gpu', 'any', 'cpu'" : "'gpu', 'any'";
  if (!terms.cpu) return "'reading'";
  if (terms.last_resort && without_gpu.value_or(kGpuPatience) >= kGpuPatience) {
    return "'cpu', 'any', 'gpu'";
  }
  return without_gpu ? "'cpu'" : "'cpu', 'any'";
}

// Leases the oldest free job that meets the condition, and gives its review.
absl::StatusOr<std::optional<int64_t>> TakeOldest(Connection& sql, const LeaseTerms& terms,
                                                  const std::string& condition,
                                                  Screening screening) {
  // A worker holds one retried job at a time. Otherwise a job that kills workers would use up the
  // attempts of those that were running beside it.
  ASSIGN_OR_RETURN(
      const Rows rows,
      QueryAtNow(sql,
                 "UPDATE jobs SET attempts = attempts + 1, worker = $1, worker_has_gpu = $2, "
                 "token = $3, expiry = {now} + $4, progress = NULL, screening = $6 WHERE review = ("
                 "SELECT review FROM jobs WHERE " +
                     condition +
                     " AND expiry <= {now} AND deadline > {now} AND attempts < $5 AND "
                     "(attempts = 0 OR NOT EXISTS (SELECT 1 FROM jobs held WHERE held.worker = $1 "
                     "AND held.attempts > 1 AND held.expiry > {now})) "
                     "ORDER BY queued LIMIT 1 {lock_free_rows}) RETURNING review",
                 {terms.worker, int64_t{terms.gpu}, terms.token, terms.duration.count(),
                  terms.max_attempts, int64_t{screening}}));
  if (rows.empty()) return std::nullopt;
  return Integer(rows[0][0]);
}

absl::Status NoJob() {
  return absl::FailedPreconditionError("the lease has expired, or the review has ended");
}

// A review that has been deleted has no job either.
absl::StatusOr<int64_t> WithJob(absl::StatusOr<int64_t> review) {
  return absl::IsNotFound(review.status()) ? NoJob() : std::move(review);
}

absl::StatusOr<QueuedJob> ReadJob(Connection& sql, int64_t review) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT requester, seed, preview, judgement, "
                                              "rules_hash, screening FROM jobs WHERE review = $1",
                                              {review}));
  if (rows.empty()) return NoJob();
  const Row& row = rows[0];
  absl::StatusOr<v1::RuleSetChoice> rules = ReadRules(sql, row[4]);
  absl::StatusOr<Subject> subject = rules.ok() ? ReadSubject(sql, review) : rules.status();
  if (absl::IsNotFound(subject.status())) return absl::DataLossError(subject.status().message());
  RETURN_IF_ERROR(subject.status());
  return QueuedJob{.subject = *std::move(subject),
                   .order = {.requester = row[0],
                             .rules = *std::move(rules),
                             .seed = static_cast<uint64_t>(Integer(row[1])),
                             .preview = Integer(row[2]) != 0},
                   .judgement = static_cast<int>(Integer(row[3])),
                   .screening = Integer(row[5]) == kBeingScreened};
}

absl::Status AbandonJob(Connection& sql, int64_t review, const absl::Status& damage) {
  ASSIGN_OR_RETURN(const Rows ended,
                   sql.Query("DELETE FROM jobs WHERE review = $1 RETURNING judgement", {review}));
  if (ended.empty()) return NoJob();
  RETURN_IF_ERROR(DropDamagedContents(sql, review));
  Assessment assessment;
  *assessment.evidence.mutable_failure() = DamageFailure(damage);
  *assessment.judged.mutable_failure() = DamageFailure(damage);
  assessment.judged.set_verdict(v1::VERDICT_INCONCLUSIVE);
  assessment.summary.set_verdict(v1::VERDICT_INCONCLUSIVE);
  assessment.summary.set_ran(true);
  RETURN_IF_ERROR(
      AppendJudgement(sql, review, static_cast<int>(Integer(ended[0][0])), assessment).status());
  absl::Status listed = Relist(sql, review).status();
  if (!absl::IsDataLoss(listed)) return listed;
  // Without a brief, lists say that it is damaged.
  return sql.Execute("UPDATE reviews SET brief = $1 WHERE created = $2", {Blob{}, review});
}

// Changes a job under a live lease, and says whether its worker has a GPU. `changes` has its own
// parameters from $3 on.
absl::StatusOr<bool> UpdateLeased(Connection& sql, const std::string& id, const std::string& token,
                                  const std::string& changes, Parameters parameters) {
  ASSIGN_OR_RETURN(const int64_t review, WithJob(FindReview(sql, id)));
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
      "CASE WHEN jobs.review IS NULL THEN {} WHEN jobs.expiry > {} AND jobs.screening <> {} THEN "
      "{} "
      "ELSE {} END",
      int{v1::REVIEW_STATE_DONE}, dialect.now, int64_t{kBeingScreened},
      int{v1::REVIEW_STATE_RUNNING}, int{v1::REVIEW_STATE_QUEUED});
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
  ASSIGN_OR_RETURN(const std::string rules, PutRules(sql, review, order.rules));
  const bool is_read = subject.request.mode() != v1::REVIEW_MODE_DYNAMIC;
  return sql.Execute(
      "INSERT INTO jobs (review, judgement, needs, queued, deadline, requester, rules_hash, seed, "
      "preview, screening) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
      {review, number, NeedsOf(subject), std::max(now, review),
       timeout ? now + timeout->count() : kNoDeadline, order.requester, rules,
       static_cast<int64_t>(order.seed), int64_t{order.preview},
       int64_t{is_read ? kUnscreened : kScreened}});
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
    if (terms.gpu) RETURN_IF_ERROR(NoteGpu(sql));
    ASSIGN_OR_RETURN(const std::optional<Microseconds> without_gpu, TimeWithoutGpu(sql));
    const std::string offered = fmt::format("needs IN ({})", Offers(terms, without_gpu));
    ASSIGN_OR_RETURN(std::optional<int64_t> review, TakeOldest(sql, terms, offered, kScreened));
    if (!review && !terms.cpu && !terms.gpu) {
      const std::string waiting =
          fmt::format("needs <> 'reading' AND screening <> {} AND queued < {{now}} - {}",
                      int64_t{kScreened}, kScreeningDelay.count());
      ASSIGN_OR_RETURN(review, TakeOldest(sql, terms, waiting, kBeingScreened));
    }
    if (!review) return std::nullopt;
    absl::StatusOr<QueuedJob> job = ReadJob(sql, *review);
    if (absl::IsDataLoss(job.status())) {
      RETURN_IF_ERROR(AbandonJob(sql, *review, job.status()));
      return std::nullopt;
    }
    RETURN_IF_ERROR(job.status());
    // Once there have been GPUs, no worker may fall back on its CPU.
    if (without_gpu && job->subject.device == v1::DEVICE_KIND_UNSPECIFIED) {
      job->subject.device = v1::DEVICE_KIND_CUDA;
    }
    return *std::move(job);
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

absl::Status Store::PassScreening(const std::string& id, const std::string& token) {
  return database_.Write([&](Connection& sql) {
    return UpdateLeased(sql, id, token, "expiry = 0, attempts = attempts - 1, screening = $3",
                        {int64_t{kScreened}})
        .status();
  });
}

absl::Status Store::Abandon(const std::string& id, const absl::Status& damage) {
  return database_.Write([&](Connection& sql) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t review, WithJob(LockReview(sql, id)));
    return AbandonJob(sql, review, damage);
  });
}

absl::StatusOr<QueuedJob> Store::GetJob(const std::string& id) {
  return database_.Read([&](Connection& sql) -> absl::StatusOr<QueuedJob> {
    ASSIGN_OR_RETURN(const int64_t review, WithJob(FindReview(sql, id)));
    return ReadJob(sql, review);
  });
}

absl::StatusOr<v1::Judgement> Store::Finish(const std::string& id, int number,
                                            const std::optional<std::string>& token,
                                            const Assessment& assessment) {
  return database_.Write([&](Connection& sql) -> absl::StatusOr<v1::Judgement> {
    ASSIGN_OR_RETURN(const int64_t review, WithJob(LockReview(sql, id)));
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
