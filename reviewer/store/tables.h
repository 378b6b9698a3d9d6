#pragma once

#include <cstdlib>
#include <string>

#include "reviewer/store/connection.h"
#include "reviewer/store/records.h"

// The steps that the store's transactions are made of.
namespace scrutineer::store {

inline Blob Bytes(const google::protobuf::Message& message) {
  return {message.SerializeAsString()};
}

template <typename Message>
absl::StatusOr<Message> Parse(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) {
    return absl::DataLossError("the store has a damaged " + message.GetTypeName());
  }
  return message;
}

// 0 for NULL, and for a cell that damage has left without a number.
inline int64_t Integer(const std::string& cell) { return std::strtoll(cell.c_str(), nullptr, 10); }

// In contents.cc. Each Put notes that the review uses the content, and gives its hash.
absl::StatusOr<std::string> PutRules(Connection& sql, int64_t review,
                                     const v1::RuleSetChoice& rules);
absl::StatusOr<std::string> PutTask(Connection& sql, int64_t review, const v1::Task& task);
absl::Status PutSubmission(Connection& sql, int64_t review, const std::string& hash,
                           const v1::Submission& code);
// Removes the review's contents, but for those that another review or a task's name has.
absl::Status ReleaseContents(Connection& sql, int64_t review);
// So that the next request that has them stores them again.
absl::Status DropDamagedContents(Connection& sql, int64_t review);
absl::StatusOr<v1::RuleSetChoice> ReadRules(Connection& sql, const std::string& hash);
absl::StatusOr<v1::Task> ReadTask(Connection& sql, const std::string& hash);

// In reviews.cc. A review is named by its key, the time of its creation.
absl::StatusOr<int64_t> FindReview(Connection& sql, const std::string& id);
// Every change to a review's history starts here.
absl::StatusOr<int64_t> LockReview(Connection& sql, const std::string& id);
absl::StatusOr<Subject> ReadSubject(Connection& sql, int64_t review);
// Fails while the review has a job, or if another judgement has taken that number.
absl::Status CheckNextJudgement(Connection& sql, int64_t review, int number);

// In history.cc.
absl::StatusOr<int64_t> Now(Connection& sql);
absl::StatusOr<v1::Review> ReadReview(Connection& sql, int64_t review, int judgement = 0);
absl::StatusOr<v1::Judgement> AppendJudgement(Connection& sql, int64_t review, int number,
                                              const Assessment& assessment);

// In listing.cc. Brings what lists show of the review up to date, and gives all of it.
absl::StatusOr<v1::Review> Relist(Connection& sql, int64_t review);

// What can be said of a review whose rows cannot be read.
v1::Failure DamageFailure(const absl::Status& damage);

// In deletions.cc. Starts the time that a review which is not kept has to be fetched in.
absl::Status AwaitFetch(Connection& sql, int64_t review);

// In queue.cc.
absl::Status InsertJob(Connection& sql, int64_t review, int number, const Subject& subject,
                       const Order& order, std::optional<Microseconds> timeout);
absl::Status CheckQueueLimits(Connection& sql, const std::string& requester,
                              const QueueLimits& limits);
// Sets the review's state and progress.
absl::Status ReadState(Connection& sql, int64_t review, v1::Review& into);
// The state, as an expression over `jobs` that has been joined on the left.
std::string StateColumn(const Dialect& dialect);

}  // namespace scrutineer::store
