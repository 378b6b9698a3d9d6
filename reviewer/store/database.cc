#include "reviewer/store/database.h"

#include <absl/cleanup/cleanup.h>

namespace scrutineer::store {
namespace {

constexpr size_t kConnections = 8;
constexpr std::chrono::minutes kDamageMemory{1};

}  // namespace

Database::Database(std::string url)
    : url_(std::move(url)),
      postgres_(url_.starts_with("postgresql://") || url_.starts_with("postgres://")),
      idle_(url_ == kInMemory ? 1 : kConnections) {}

std::string Database::Describe() const { return postgres_ ? DescribePostgres(url_) : url_; }

absl::StatusOr<std::unique_ptr<Connection>> Database::Begin(std::unique_ptr<Connection> idle,
                                                            bool write) {
  const auto begin = [write](Connection& sql) {
    return sql.Execute(write ? sql.dialect().begin_write : sql.dialect().begin_read);
  };
  if (idle != nullptr && begin(*idle).ok()) return idle;
  if (!postgres_ && url_.find("://") != std::string::npos) {
    return absl::InvalidArgumentError("a store is a SQLite file's path or a postgresql:// URL");
  }
  idle.reset();
  ASSIGN_OR_RETURN(idle, postgres_ ? ConnectPostgres(url_) : ConnectSqlite(url_, !opened_));
  opened_ = true;
  RETURN_IF_ERROR(begin(*idle));
  return idle;
}

absl::Status Database::RecentDamage() {
  const std::scoped_lock lock(mutex_);
  const bool recent = std::chrono::steady_clock::now() - damage_time_ < kDamageMemory;
  return recent ? damage_ : absl::OkStatus();
}

absl::Status Database::Transact(bool write, const std::function<absl::Status(Connection&)>& work) {
  std::unique_lock writer(sqlite_writer_, std::defer_lock);
  if (write && !postgres_) writer.lock();
  std::unique_ptr<Connection> sql;
  {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [&] { return !idle_.empty(); });
    sql = std::move(idle_.back());
    idle_.pop_back();
  }
  bool committed = false;
  const absl::Cleanup give_back = [&] {
    // It fails where the transaction has already ended. Begin finds out if the connection has.
    if (sql != nullptr && !committed) sql->Execute("ROLLBACK").IgnoreError();
    const std::scoped_lock lock(mutex_);
    if (absl::Status damage = sql != nullptr ? sql->TakeDamage() : absl::OkStatus(); !damage.ok()) {
      damage_ = std::move(damage);
      damage_time_ = std::chrono::steady_clock::now();
    }
    idle_.push_back(std::move(sql));
    returned_.notify_one();
  };
  ASSIGN_OR_RETURN(sql, Begin(std::exchange(sql, nullptr), write));
  RETURN_IF_ERROR(work(*sql));
  RETURN_IF_ERROR(sql->Execute("COMMIT"));
  committed = true;
  return absl::OkStatus();
}

}  // namespace scrutineer::store
