#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "reviewer/store/connection.h"

namespace scrutineer::store {

// Transactions on a pool of connections, which are made again after a restart. Thread-safe.
class Database {
 public:
  // A PostgreSQL URL, or the path of a SQLite file. Nothing is opened yet.
  explicit Database(std::string url);

  // Safe to print.
  std::string Describe() const;

  // The damage to the file that a transaction ran into in the last minute, if any.
  absl::Status RecentDamage();

  // `work` takes a Connection& and gives a Status or a StatusOr. It is committed if that is OK.
  template <typename Work>
  auto Read(const Work& work) {
    return Run(false, work);
  }
  template <typename Work>
  auto Write(const Work& work) {
    return Run(true, work);
  }

 private:
  template <typename Work, typename Result = std::invoke_result_t<Work, Connection&>>
  Result Run(bool write, const Work& work) {
    if constexpr (std::is_same_v<Result, absl::Status>) {
      return Transact(write, work);
    } else {
      Result result;
      RETURN_IF_ERROR(
          Transact(write, [&](Connection& sql) { return (result = work(sql)).status(); }));
      return result;
    }
  }

  absl::Status Transact(bool write, const std::function<absl::Status(Connection&)>& work);
  absl::StatusOr<std::unique_ptr<Connection>> Begin(std::unique_ptr<Connection> idle, bool write);

  const std::string url_;
  const bool postgres_;
  // A file that goes missing later is not made anew, which would hide the loss.
  std::atomic<bool> opened_ = false;
  // SQLite's own wait for a writer is a sleep; ours ends as soon as it can.
  std::mutex sqlite_writer_;
  std::mutex mutex_;
  std::condition_variable returned_;
  // One for each connection that may be used, and null until it is made.
  std::vector<std::unique_ptr<Connection>> idle_;
  absl::Status damage_;
  std::chrono::steady_clock::time_point damage_time_;
};

}  // namespace scrutineer::store
