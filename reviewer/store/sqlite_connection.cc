#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <filesystem>
#include <thread>

#include "reviewer/store/connection.h"

namespace scrutineer::store {
namespace {

namespace fs = std::filesystem;

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kLockPatience{30};
constexpr std::chrono::milliseconds kLockPoll{2};
// A check of the whole file holds up its writers, so only a small one gets it.
constexpr int64_t kMaxCheckedPages = 4096;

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

absl::Status Gone(const std::string& path) {
  return absl::UnavailableError(fmt::format("store {}: the file was deleted or replaced", path));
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
    sqlite3_busy_handler(database_, AwaitLock, this);
    sqlite3_create_function(database_, "now_microseconds", 0, SQLITE_UTF8, nullptr, NowMicroseconds,
                            nullptr, nullptr);
    // Not WAL, which needs memory that every user of the file shares: hosts on NFS have none.
    // Leaving that mode is refused, without a wait, while another program has the file open.
    const Clock::time_point deadline = Clock::now() + kLockPatience / 10;
    absl::Status status = Execute("PRAGMA journal_mode = TRUNCATE");
    while (!status.ok() && last_error_ == SQLITE_BUSY && Clock::now() < deadline) {
      std::this_thread::sleep_for(kLockPoll);
      status = Execute("PRAGMA journal_mode = TRUNCATE");
    }
    RETURN_IF_ERROR(status);
    RETURN_IF_ERROR(Execute("PRAGMA secure_delete = ON"));
    return Execute("PRAGMA synchronous = FULL");
  }

  absl::Status CheckIntact() override {
    sqlite3_db_release_memory(database_);  // Or it would check its own copy of the pages.
    ASSIGN_OR_RETURN(const Rows pages, Query("PRAGMA page_count", {}));
    if (std::stoll(pages[0][0]) > kMaxCheckedPages) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Rows report, Query("PRAGMA quick_check(1)", {}));
    if (report[0][0] == "ok") return absl::OkStatus();
    return absl::DataLossError(fmt::format("store {}: it is damaged: {}", path_, report[0][0]));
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
    // SQLite goes on with a file that has lost its name, and what it commits there is lost.
    if (HasMoved()) return Gone(path_);
    return rows;
  }

 private:
  // SQLite's own pauses grow to 100 ms, in which a busy writer starves the readers.
  static int AwaitLock(void* connection, int tries) {
    auto& self = *static_cast<SqliteConnection*>(connection);
    if (tries == 0) self.waiting_since_ = Clock::now();
    std::this_thread::sleep_for(kLockPoll);
    return Clock::now() - self.waiting_since_ < kLockPatience ? 1 : 0;
  }

  bool HasMoved() const {
    int moved = 0;
    sqlite3_file_control(database_, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
  }

  absl::Status Error() {
    const int cause = errno;
    last_error_ = sqlite3_errcode(database_);
    const std::string message = fmt::format("store {}: {}", path_, sqlite3_errmsg(database_));
    if (HasMoved()) return Gone(path_);
    if (last_error_ == SQLITE_IOERR && (cause == EFBIG || cause == EDQUOT || cause == ENOSPC)) {
      return absl::ResourceExhaustedError(fmt::format("{}: {}", message, std::strerror(cause)));
    }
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
        return Damaged(message);
      default:
        return absl::InternalError(message);
    }
  }

  std::string path_;
  sqlite3* database_ = nullptr;
  int last_error_ = SQLITE_OK;
  Clock::time_point waiting_since_;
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

absl::StatusOr<std::unique_ptr<Connection>> ConnectSqlite(const std::string& path, bool create) {
  if (path != kInMemory) {
    if (create) RETURN_IF_ERROR(MakePrivateFile(path));
    if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return Gone(path);
  }
  auto connection = std::make_unique<SqliteConnection>(path);
  RETURN_IF_ERROR(connection->Open());
  return connection;
}

}  // namespace scrutineer::store
