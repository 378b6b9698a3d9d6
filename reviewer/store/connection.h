#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "support/status.h"

// SQLite and PostgreSQL behind one interface. Their own libraries are used directly because the
// store is mostly binary columns, which SOCI cannot bind on PostgreSQL.
namespace scrutineer::store {

struct Blob {
  std::string bytes;
};

using Parameter = std::variant<int64_t, std::string, Blob>;
using Parameters = std::vector<Parameter>;

// Text, bytes, or an integer in decimal. NULL is empty.
using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

// Where the two disagree.
struct Dialect {
  std::string_view blob_type;
  std::string_view begin_read;
  std::string_view begin_write;
  // Follow a SELECT. They are empty where writers take turns anyway.
  std::string_view lock_rows;
  std::string_view lock_free_rows;
  // A statement that makes other transactions that run it wait for this one's end.
  std::string_view take_turn;
  // Microseconds since 1970 on the database's clock, which all servers share.
  std::string_view now;
};

// Not thread-safe. Unavailable means that trying again can help; ResourceExhausted, a full disk;
// DataLoss, damage.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual const Dialect& dialect() const = 0;
  // One statement, with its parameters written $1, $2 and so on.
  virtual absl::StatusOr<Rows> Query(const std::string& sql, const Parameters& parameters) = 0;

  // Looks for damage, as far as that is quick.
  virtual absl::Status CheckIntact() { return absl::OkStatus(); }
  // The damage that the database itself has reported since the last call, if any.
  absl::Status TakeDamage() { return std::exchange(damage_, absl::OkStatus()); }

  absl::Status Execute(std::string_view sql, const Parameters& parameters = {}) {
    return sql.empty() ? absl::OkStatus() : Query(std::string(sql), parameters).status();
  }

 protected:
  absl::Status Damaged(const std::string& message) {
    return damage_ = absl::DataLossError(message);
  }

 private:
  absl::Status damage_;
};

inline constexpr std::string_view kInMemory = ":memory:";

// With `create` it makes the file, private to this user, and the folders above it.
absl::StatusOr<std::unique_ptr<Connection>> ConnectSqlite(const std::string& path, bool create);
absl::StatusOr<std::unique_ptr<Connection>> ConnectPostgres(const std::string& url);

// The URL's host and database, without its password.
std::string DescribePostgres(const std::string& url);

}  // namespace scrutineer::store
