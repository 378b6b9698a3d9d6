#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <libpq-fe.h>

#include <array>
#include <map>

#include "reviewer/store/connection.h"

namespace scrutineer::store {
namespace {

// From pg_type, which is fixed for built-in types.
constexpr Oid kByteaType = 17;
constexpr Oid kBigintType = 20;
constexpr Oid kTextType = 25;

constexpr Dialect kPostgres{
    .blob_type = "BYTEA",
    .begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    .begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED",
    .lock_rows = "FOR NO KEY UPDATE",
    .lock_free_rows = "FOR UPDATE SKIP LOCKED",
    .take_turn = "SELECT pg_advisory_xact_lock(hashtext('scrutineer'))",
    .now = "CAST(extract(epoch FROM statement_timestamp()) * 1000000 AS BIGINT)"};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;

std::string Message(const char* text) {
  return "store: " + std::string(absl::StripAsciiWhitespace(text));
}

std::string Cell(const PGresult* result, int row, int column) {
  const char* text = PQgetvalue(result, row, column);
  if (PQftype(result, column) != kByteaType) return text;
  size_t size = 0;
  const Owned<unsigned char, PQfreemem> bytes(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size));
  if (bytes == nullptr) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(bytes.get()), size};
}

class PostgresConnection : public Connection {
 public:
  explicit PostgresConnection(Owned<PGconn, PQfinish> link) : link_(std::move(link)) {}

  const Dialect& dialect() const override { return kPostgres; }

  absl::StatusOr<Rows> Query(const std::string& sql, const Parameters& parameters) override {
    const size_t count = parameters.size();
    std::vector<std::string> digits(count);
    std::vector<Oid> types(count);
    std::vector<const char*> values(count);
    std::vector<int> lengths(count);
    std::vector<int> binary(count);
    for (size_t i = 0; i < count; ++i) {
      const std::string* value = std::get_if<std::string>(&parameters[i]);
      types[i] = kTextType;
      if (const auto* number = std::get_if<int64_t>(&parameters[i])) {
        value = &(digits[i] = std::to_string(*number));
        types[i] = kBigintType;
      } else if (const auto* blob = std::get_if<Blob>(&parameters[i])) {
        value = &blob->bytes;
        types[i] = kByteaType;
      }
      values[i] = value->c_str();
      lengths[i] = static_cast<int>(value->size());
      // Text goes with its length too, so that a NUL in it is refused and never ends it early.
      binary[i] = types[i] == kBigintType ? 0 : 1;
    }
    const Owned<PGresult, PQclear> result(
        PQexecParams(link_.get(), sql.c_str(), static_cast<int>(count), types.data(), values.data(),
                     lengths.data(), binary.data(), 0));
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) return Error(result.get());
    Rows rows(PQntuples(result.get()));
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        rows[row].push_back(Cell(result.get(), row, column));
      }
    }
    return rows;
  }

 private:
  absl::Status Error(const PGresult* result) {
    const char* field = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const std::string_view state = field != nullptr ? field : "08";
    const std::string message = Message(PQerrorMessage(link_.get()));
    if (state == "53100") return absl::ResourceExhaustedError(message);
    if (state == "XX001" || state == "XX002") return Damaged(message);
    if (state == "22021") return absl::InvalidArgumentError("a name is not plain UTF-8 text");
    // Connection, transaction state, rollback, resources, operator, system.
    for (const std::string_view passing : {"08", "25", "40", "53", "57", "58"}) {
      if (state.starts_with(passing)) return absl::UnavailableError(message);
    }
    return absl::InternalError(message);
  }

  Owned<PGconn, PQfinish> link_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> ConnectPostgres(const std::string& url) {
  // libpq's own message would quote the URL, password and all.
  if (Owned<PQconninfoOption, PQconninfoFree>(PQconninfoParse(url.c_str(), nullptr)) == nullptr) {
    return absl::InvalidArgumentError(
        "the store's URL is not like postgresql://USER:PASSWORD@HOST:PORT/DATABASE");
  }
  // The URL comes last, so that it overrides the others.
  const std::array<const char*, 7> keys = {"connect_timeout", "tcp_user_timeout",
                                           "keepalives_idle", "application_name",
                                           "client_encoding", "dbname"};
  const std::array<const char*, 7> values = {"5", "20000", "10", "scrutineer", "UTF8", url.c_str()};
  Owned<PGconn, PQfinish> link(PQconnectdbParams(keys.data(), values.data(), 1));
  if (PQstatus(link.get()) != CONNECTION_OK) {
    return absl::UnavailableError(Message(PQerrorMessage(link.get())));
  }
  PQsetNoticeProcessor(link.get(), [](void*, const char*) {}, nullptr);
  auto connection = std::make_unique<PostgresConnection>(std::move(link));
  // A server that freezes must not keep its locks.
  RETURN_IF_ERROR(connection->Execute("SET idle_in_transaction_session_timeout = '30s'"));
  return connection;
}

std::string DescribePostgres(const std::string& url) {
  const Owned<PQconninfoOption, PQconninfoFree> options(PQconninfoParse(url.c_str(), nullptr));
  std::map<std::string, std::string> parts;
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr;
       ++option) {
    if (option->val != nullptr) parts[option->keyword] = option->val;
  }
  return fmt::format("postgresql://{}{}{}/{}", parts["host"], parts["port"].empty() ? "" : ":",
                     parts["port"], parts["dbname"]);
}

}  // namespace scrutineer::store
