#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reviewer/store/database.h"
#include "reviewer/store/records.h"

namespace scrutineer::store {

// The error for an id that is unknown, or that the caller may not know of.
absl::Status NoSuchReview(const std::string& id);

// Reviews, their history and the queue, in SQLite or PostgreSQL. Each call is one transaction,
// durable when it returns. Thread-safe, and safe beside other processes on the same database.
class Store {
 public:
  // Makes the schema, or brings it up to date.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& url);

  std::string Describe() const { return database_.Describe(); }
  // Writes, and changes nothing.
  absl::Status CheckWritable();
  // Whether it is there, takes writers and shows no damage. It waits while the store is locked.
  absl::Status CheckHealth();

  // Reviews, in reviews.cc.

  struct Added {
    v1::Review review;
    // False if its request id had been seen.
    bool is_new = false;
  };
  // All or none. ResourceExhausted past a limit, and AlreadyExists for a request id that came with
  // another request.
  absl::StatusOr<std::vector<Added>> Add(std::span<const NewReview> reviews,
                                         const QueueLimits& limits);
  // The review that this very request has had under its id.
  absl::StatusOr<std::optional<v1::Review>> FindRequest(const std::string& caller,
                                                        const std::string& request_id,
                                                        const std::string& request_hash);
  // Judgement 0 is the one in force.
  absl::StatusOr<v1::Review> Get(const std::string& id, int judgement = 0);
  // FailedPrecondition while it has a job.
  absl::StatusOr<FinishedReview> GetFinished(const std::string& id);
  // Aborted unless `number` is still the next.
  absl::StatusOr<v1::Judgement> AddJudgement(const std::string& id, int number,
                                             const Assessment& assessment);
  // Sets the resolution's time, and its judgement if that is 0.
  absl::StatusOr<v1::Review> Resolve(const std::string& id, v1::Resolution resolution);

  // Lists, in listing.cc.

  // In brief, newest first. One that is damaged has its id, its time and a failure that says so.
  absl::StatusOr<std::vector<v1::Review>> List(const v1::ReviewFilter& filter, int limit);

  // Removing reviews, in deletions.cc.

  // `record` has the id, the deleter and the reason. With `only_own`, a review that another caller
  // submitted is PermissionDenied.
  absl::StatusOr<v1::Deletion> Delete(v1::Deletion record, bool only_own);
  absl::StatusOr<v1::Deletion> GetDeletion(const std::string& id);
  // Newest first, of those before that time.
  absl::StatusOr<std::vector<v1::Deletion>> ListDeletions(Microseconds before, int limit);
  // Removes the finished review, without a record, if this caller asked for it not to be kept.
  absl::Status DropIfUnkept(const std::string& id, const std::string& caller);
  // The same for all such reviews that have waited too long to be fetched.
  absl::Status DropUnfetched();

  // Sessions of the web page, in sessions.cc. The session and the token are hashes.

  absl::Status StartSession(const std::string& session, const std::string& token,
                            Microseconds duration);
  // Its token. NotFound once it has ended.
  absl::StatusOr<std::string> FindSession(const std::string& session);
  absl::Status EndSession(const std::string& session);

  // Code, in contents.cc.

  // Empty if it was not kept.
  absl::StatusOr<v1::Submission> GetSubmission(const std::string& hash);
  absl::StatusOr<v1::Task> GetTaskByHash(const std::string& hash);
  absl::StatusOr<v1::Task> GetTaskByName(const std::string& name);
  absl::Status RegisterTask(const v1::Task& task, bool replace);
  absl::StatusOr<std::vector<v1::TaskSummary>> ListTasks();

  // The queue, in queue.cc. A call with a token fails with FailedPrecondition once it is stale.

  // Aborted unless `number` is still the next.
  absl::Status Enqueue(const std::string& id, int number, const Order& order,
                       const QueueLimits& limits);
  // The oldest job that the worker can do, if any. A damaged one is abandoned instead.
  absl::StatusOr<std::optional<QueuedJob>> Lease(const LeaseTerms& terms);
  absl::Status Renew(const std::string& id, const std::string& token, Microseconds duration,
                     const v1::Progress& progress);
  absl::Status Release(const std::string& id, const std::string& token);
  // Queues a job again, for its run, after a screening that settled nothing.
  absl::Status PassScreening(const std::string& id, const std::string& token);
  // Ends a job that cannot be read as INCONCLUSIVE, so that it holds up no other.
  absl::Status Abandon(const std::string& id, const absl::Status& damage);
  // FailedPrecondition if the review is finished.
  absl::StatusOr<QueuedJob> GetJob(const std::string& id);
  // Ends the job with its only result. Without a token it does so whoever holds it.
  absl::StatusOr<v1::Judgement> Finish(const std::string& id, int number,
                                       const std::optional<std::string>& token,
                                       const Assessment& assessment);
  // Only its state and progress, for those who wait.
  absl::StatusOr<v1::Review> Peek(const std::string& id);
  absl::StatusOr<std::vector<OverdueJob>> Overdue(int max_attempts);
  absl::StatusOr<QueueSize> MeasureQueue();

 private:
  explicit Store(const std::string& url) : database_(url) {}

  Database database_;
};

}  // namespace scrutineer::store
