#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include "reviewer/store/store.h"
#include "reviewer/store/tables.h"

namespace scrutineer::store {
namespace {

constexpr Microseconds kTimeToFetch = std::chrono::minutes(10);

// It parses nothing, so that a damaged review can go too. The transaction must have taken its turn,
// or a new review could be counting on the contents that go.
absl::Status Erase(Connection& sql, int64_t review) {
  for (const char* table : {"jobs", "resolutions", "judgements", "listing", "unkept"}) {
    RETURN_IF_ERROR(sql.Execute(fmt::format("DELETE FROM {} WHERE review = $1", table), {review}));
  }
  RETURN_IF_ERROR(sql.Execute("DELETE FROM reviews WHERE created = $1", {review}));
  return ReleaseContents(sql, review);
}

absl::StatusOr<v1::Deletion> ReadDeletion(Connection& sql, const std::string& id) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT record FROM deletions WHERE id = $1", {id}));
  if (rows.empty()) return NoSuchReview(id);
  return Parse<v1::Deletion>(rows[0][0]);
}

// `query` selects reviews by their keys. Nearly always it finds none, and no writer is held up.
absl::Status EraseSelected(Database& database, const std::string& query,
                           const Parameters& parameters) {
  const auto select = [&](Connection& sql) {
    return sql.Query(fmt::format(fmt::runtime(query), fmt::arg("now", sql.dialect().now)),
                     parameters);
  };
  ASSIGN_OR_RETURN(const Rows seen, database.Read(select));
  if (seen.empty()) return absl::OkStatus();
  return database.Write([&](Connection& sql) -> absl::Status {
    RETURN_IF_ERROR(sql.Execute(sql.dialect().take_turn));
    ASSIGN_OR_RETURN(const Rows rows, select(sql));
    for (const Row& row : rows) RETURN_IF_ERROR(Erase(sql, Integer(row[0])));
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status AwaitFetch(Connection& sql, int64_t review) {
  return sql.Execute(
      fmt::format("UPDATE unkept SET expiry = {} + $2 WHERE review = $1", sql.dialect().now),
      {review, kTimeToFetch.count()});
}

absl::StatusOr<v1::Deletion> Store::Delete(v1::Deletion record, bool only_own) {
  return database_.Write([&](Connection& sql) -> absl::StatusOr<v1::Deletion> {
    RETURN_IF_ERROR(sql.Execute(sql.dialect().take_turn));
    const absl::StatusOr<int64_t> review = LockReview(sql, record.id());
    if (absl::IsNotFound(review.status())) return ReadDeletion(sql, record.id());
    RETURN_IF_ERROR(review.status());
    ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT caller, brief, (SELECT max(deleted) FROM "
                                                "deletions) FROM reviews WHERE created = $1",
                                                {*review}));
    const Row& row = rows.at(0);
    if (only_own && row[0] != record.deleter()) {
      return absl::PermissionDeniedError("only an admin may delete what another submitted");
    }
    const v1::Review brief = Parse<v1::Review>(row[1]).value_or(v1::Review());
    record.set_verdict(brief.verdict());
    record.set_submission_hash(brief.submission_hash());
    ASSIGN_OR_RETURN(const int64_t now, Now(sql));
    const int64_t deleted = std::max(now, Integer(row[2]) + 1);
    *record.mutable_delete_time() =
        google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(deleted);
    RETURN_IF_ERROR(Erase(sql, *review));
    RETURN_IF_ERROR(sql.Execute("INSERT INTO deletions VALUES ($1, $2, $3)",
                                {deleted, record.id(), Bytes(record)}));
    return record;
  });
}

absl::StatusOr<v1::Deletion> Store::GetDeletion(const std::string& id) {
  return database_.Read([&](Connection& sql) { return ReadDeletion(sql, id); });
}

absl::StatusOr<std::vector<v1::Deletion>> Store::ListDeletions(Microseconds before, int limit) {
  ASSIGN_OR_RETURN(const Rows rows, database_.Read([&](Connection& sql) {
    return sql.Query(
        "SELECT deleted, id, record FROM deletions WHERE deleted < $1 ORDER BY deleted DESC LIMIT "
        "$2",
        {before.count(), limit});
  }));
  std::vector<v1::Deletion> records;
  for (const Row& row : rows) {
    // A damaged record still has these two columns.
    v1::Deletion& record =
        records.emplace_back(Parse<v1::Deletion>(row[2]).value_or(v1::Deletion()));
    *record.mutable_delete_time() =
        google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(Integer(row[0]));
    record.set_id(row[1]);
  }
  return records;
}

absl::Status Store::DropIfUnkept(const std::string& id, const std::string& caller) {
  return EraseSelected(database_,
                       "SELECT review FROM reviews JOIN unkept ON review = created "
                       "WHERE id = $1 AND caller = $2 AND expiry IS NOT NULL",
                       {id, caller});
}

absl::Status Store::DropUnfetched() {
  return EraseSelected(database_, "SELECT review FROM unkept WHERE expiry <= {now}", {});
}

}  // namespace scrutineer::store
