#include "reviewer/store/store.h"
#include "reviewer/store/tables.h"

namespace scrutineer::store {

absl::Status Store::StartSession(const std::string& session, const std::string& token,
                                 Microseconds duration) {
  return database_.Write([&](Connection& sql) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t now, Now(sql));
    RETURN_IF_ERROR(sql.Execute("DELETE FROM sessions WHERE expiry <= $1", {now}));
    return sql.Execute("INSERT INTO sessions VALUES ($1, $2, $3)",
                       {session, token, now + duration.count()});
  });
}

absl::StatusOr<std::string> Store::FindSession(const std::string& session) {
  return database_.Read([&](Connection& sql) -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const int64_t now, Now(sql));
    ASSIGN_OR_RETURN(
        const Rows rows,
        sql.Query("SELECT token FROM sessions WHERE session = $1 AND expiry > $2", {session, now}));
    if (rows.empty()) return absl::NotFoundError("there is no such session");
    return rows[0][0];
  });
}

absl::Status Store::EndSession(const std::string& session) {
  return database_.Write([&](Connection& sql) {
    return sql.Execute("DELETE FROM sessions WHERE session = $1", {session});
  });
}

}  // namespace scrutineer::store
