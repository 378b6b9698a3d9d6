#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "reviewer/store/connection.h"

namespace scrutineer::store {
namespace {

namespace fs = std::filesystem;

constexpr int kBusyMilliseconds = 30'000;

constexpr Dialect kSqlite{.blob_type = "BLOB",
                          .begin_read = "BEGIN",
                          .begin_write = "BEGIN IMMEDIATE",
                          .now = "now_microseconds()"};

void NowMicroseconds(sqlite3_context* context, int, sqlite3_value**) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  sqlite3_result_int64(context, std::chrono::floor<std::chrono::microseconds>(now).count());
}

int Bind(sqlite3_stmt* statement, int index, const Parameter& parameter) {
  if (const auto* number = std::get_if<int64_t>(&parameter)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  if (const auto* text = std::get_if<std::string>(&parameter)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  const std::string& bytes = std::get<Blob>(parameter).bytes;
  return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
}

class SqliteConnection : public Connection {
 public:
  explicit SqliteConnection(std::string path) : path_(std::move(path)) {}
  ~SqliteConnection() override { sqlite3_close_v2(database_); }

  absl::Status Open() {
    if (sqlite3_open_v2(path_.c_str(), &database_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        nullptr) != SQLITE_OK) {
      return Error();
    }
    sqlite3_busy_timeout(database_, kBusyMilliseconds);
    sqlite3_create_function(database_, "now_microseconds", 0, SQLITE_UTF8, nullptr, NowMicroseconds,
                            nullptr, nullptr);
    // Two programs that switch a new file to WAL at once are refused without the busy timeout.
    absl::Status status = Execute("PRAGMA journal_mode = WAL");
    for (int tries = 0; tries < 100 && last_error_ == SQLITE_BUSY && !status.ok(); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      status = Execute("PRAGMA journal_mode = WAL");
    }
    RETURN_IF_ERROR(status);
    return Execute("PRAGMA synchronous = FULL");
  }

  const Dialect& dialect() const override { return kSqlite; }

  absl::StatusOr<Rows> Query(const std::string& sql, const Parameters& parameters) override {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database_, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
      return Error();
    }
    const absl::Cleanup finalize = [statement] { sqlite3_finalize(statement); };
    for (size_t i = 0; i < parameters.size(); ++i) {
      // To SQLite $2 is a name, whose index depends on where it first appears.
      const int index = sqlite3_bind_parameter_index(statement, fmt::format("${}", i + 1).c_str());
      if (Bind(statement, index, parameters[i]) != SQLITE_OK) return Error();
    }
    Rows rows;
    int step = sqlite3_step(statement);
    for (; step == SQLITE_ROW; step = sqlite3_step(statement)) {
      Row& row = rows.emplace_back(sqlite3_column_count(statement));
      for (int column = 0; column < std::ssize(row); ++column) {
        if (const void* bytes = sqlite3_column_blob(statement, column)) {
          row[column].assign(static_cast<const char*>(bytes),
                             sqlite3_column_bytes(statement, column));
        }
      }
    }
    if (step != SQLITE_DONE) return Error();
    return rows;
  }

 private:
  absl::Status Error() {
    last_error_ = sqlite3_errcode(database_);
    const std::string message = fmt::format("store {}: {}", path_, sqlite3_errmsg(database_));
    switch (last_error_) {
      case SQLITE_FULL:
        return absl::ResourceExhaustedError(message);
      case SQLITE_BUSY:
      case SQLITE_IOERR:
      case SQLITE_PROTOCOL:
      case SQLITE_CANTOPEN:
        return absl::UnavailableError(message);
      case SQLITE_CORRUPT:
      case SQLITE_NOTADB:
        return absl::DataLossError(message);
      default:
        return absl::InternalError(message);
    }
  }

  std::string path_;
  sqlite3* database_ = nullptr;
  int last_error_ = SQLITE_OK;
};

// SQLite gives its journal the mode of this file. Closing a descriptor of a database would drop
// this process's locks on it, so the file is made without opening it.
absl::Status MakePrivateFile(const fs::path& path) {
  std::error_code ignored;  // A folder that could not be made fails the next call.
  fs::create_directories(path.parent_path(), ignored);
  if (mknod(path.c_str(), S_IFREG | 0600, 0) == 0 || errno == EEXIST) return absl::OkStatus();
  return absl::FailedPreconditionError(
      ErrnoError("cannot make the store " + path.string()).message());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> ConnectSqlite(const std::string& path) {
  if (path != kInMemory) RETURN_IF_ERROR(MakePrivateFile(path));
  auto connection = std::make_unique<SqliteConnection>(path);
  RETURN_IF_ERROR(connection->Open());
  return connection;
}

}  // namespace scrutineer::store
