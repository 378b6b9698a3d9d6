#pragma once

#include <functional>
#include <string>

#include "reviewer/backend/backend.h"

namespace scrutineer::cli {

// Many reviews, several at a time, with progress on a terminal.
struct Batch {
  size_t size = 0;
  // 0 means DefaultJobs(mode).
  int jobs = 0;
  v1::ReviewMode mode = v1::REVIEW_MODE_FULL;
  // Called on several threads at once, each time just before that review.
  std::function<absl::StatusOr<v1::ReviewRequest>(size_t index)> request;
  // Called once for each index, one call at a time, with the progress line cleared. It gets the
  // error if `request` or the backend gave one.
  std::function<void(size_t index, const absl::StatusOr<v1::Review>& review)> on_result;
  // Holds results back until all before them are in. Otherwise they come as they finish.
  bool in_order = true;
};

// Every core for reading; fewer for running, where each review needs a compiler's memory.
int DefaultJobs(v1::ReviewMode mode);

// Stops early on SIGINT or SIGTERM, with Cancelled, and when the backend is unreachable or refuses
// the token, with that error. Reviews that were cut short are not reported.
absl::Status ReviewAll(reviewer::Backend& backend, const Batch& batch);

// What ReviewAll is made of, for other long work. `work` runs on up to `jobs` threads, and gives
// the function that reports its result, or an error that stops the rest. Those functions run one
// at a time on the calling thread, with the progress line cleared.
using Reporter = std::function<void()>;
using Work = std::function<absl::StatusOr<Reporter>(size_t index, const Observer& observer)>;
absl::Status RunAll(size_t size, int jobs, bool in_order, const Work& work);

// Whether every other call would fail as this one did.
bool StopsBatch(const absl::Status& status);

int ExitCodeOf(v1::Verdict verdict);

// The code that wins when a command has both: 2, then 1, then 3, then 0.
int GraverExitCode(int first, int second);

}  // namespace scrutineer::cli
