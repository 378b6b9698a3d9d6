#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "scrutineer/v1/review_service.pb.h"

// What goes into the store and comes out of it.
namespace scrutineer::store {

using Microseconds = std::chrono::microseconds;

// Who asked for a judgement, and on what terms.
struct Order {
  std::string requester;
  // Never empty, so that it means the same to every server.
  v1::RuleSetChoice rules;
  uint64_t seed = 0;
  bool preview = false;
};

// Evidence, and what a rule set made of it.
struct Assessment {
  Order order;
  v1::Evidence evidence;
  // Only the fields that can differ between a review's judgements.
  v1::Review judged;
  // The verdict if a person waives the findings.
  v1::Verdict waived = v1::VERDICT_INCONCLUSIVE;
  // Without its number, time and `applied`, which the store sets.
  v1::Judgement summary;
};

// What a review is of.
struct Subject {
  // The fields that are known before it runs.
  v1::Review request;
  // Before any rule set's tolerances.
  std::optional<v1::Task> task;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
};

struct NewReview {
  Subject subject;
  // Empty if it was refused unread.
  v1::Submission submission;
  // The task with the rule set's tolerances.
  std::optional<v1::Task> task_as_run;
  Order order;
  std::optional<Microseconds> timeout;
  // Tells a repeated request from another under the same id.
  std::string request_hash;
  bool chose_seed = false;
  // Otherwise it is in no list, and stays only until it has been fetched.
  bool keep = true;
  // With it the review is finished at once. Without, it is queued.
  std::optional<Assessment> assessment;
};

// A finished review, with the judgement in force.
struct FinishedReview {
  Subject subject;
  v1::Judgement summary;
  Order order;
  v1::Evidence evidence;
  // Of the task as it was run.
  std::string task_hash;
  // The number that its next judgement will have.
  int next_judgement = 0;
};

struct QueuedJob {
  Subject subject;
  Order order;
  int judgement = 0;
  // It is leased only to be read, in case that spares it the wait for a run.
  bool screening = false;
};

struct QueueLimits {
  int64_t jobs = 10'000;
  int64_t jobs_of_requester = 10'000;
};

struct LeaseTerms {
  std::string worker;
  // With neither, it takes static reviews, and then screens those that wait for a run.
  bool cpu = false;
  bool gpu = false;
  // Takes jobs that need a GPU too, while no worker has one, so that they end INCONCLUSIVE.
  bool last_resort = false;
  std::string token;
  Microseconds duration{};
  int max_attempts = 0;
};

struct OverdueJob {
  std::string id;
  int judgement = 0;
  // Otherwise it has used up its attempts.
  bool past_deadline = false;
};

struct QueueSize {
  int64_t waiting = 0;
  int64_t running = 0;
};

}  // namespace scrutineer::store
