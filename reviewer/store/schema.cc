#include "reviewer/store/schema.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <array>

namespace scrutineer::store {
namespace {

// A {blob} is a Protobuf message, and a time is in microseconds since 1970.
constexpr std::string_view kFirstSchema = R"sql(
-- Submissions, tasks and rule sets, each kept once under its hash.
CREATE TABLE contents (hash TEXT PRIMARY KEY, content {blob} NOT NULL);

CREATE TABLE task_names (name TEXT PRIMARY KEY, hash TEXT NOT NULL);

-- `created` is unique, so it is the key and the order of lists. Only `brief` ever changes.
CREATE TABLE reviews (
  created BIGINT PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  caller TEXT NOT NULL,
  request_id TEXT,
  device INTEGER NOT NULL,
  task_hash TEXT NOT NULL,
  request {blob} NOT NULL,
  brief {blob} NOT NULL,
  UNIQUE (caller, request_id));

-- Rows of these two are only ever added.
CREATE TABLE judgements (
  review BIGINT NOT NULL REFERENCES reviews,
  number INTEGER NOT NULL,
  rules_hash TEXT NOT NULL,
  waived_verdict INTEGER NOT NULL,
  summary {blob} NOT NULL,
  judged {blob} NOT NULL,
  evidence {blob} NOT NULL,
  PRIMARY KEY (review, number));

CREATE TABLE resolutions (
  review BIGINT NOT NULL REFERENCES reviews,
  number INTEGER NOT NULL,
  resolution {blob} NOT NULL,
  PRIMARY KEY (review, number));

-- A row for each rule that a review has findings of, and one whose rule is empty.
CREATE TABLE listing (
  review BIGINT NOT NULL,
  rule TEXT NOT NULL,
  verdict INTEGER NOT NULL,
  resolved INTEGER NOT NULL,
  task TEXT NOT NULL,
  author TEXT NOT NULL,
  PRIMARY KEY (review, rule));
CREATE INDEX listing_by_rule ON listing (rule, review);
CREATE INDEX listing_by_resolved ON listing (rule, resolved, review);
CREATE INDEX listing_by_verdict ON listing (rule, verdict, review);
CREATE INDEX listing_by_task ON listing (rule, task, review);
CREATE INDEX listing_by_author ON listing (rule, author, review);
CREATE INDEX listing_by_verdict_resolved ON listing (rule, verdict, resolved, review);
CREATE INDEX listing_by_task_verdict ON listing (rule, task, verdict, review);
CREATE INDEX listing_by_author_verdict ON listing (rule, author, verdict, review);
CREATE INDEX listing_by_author_task ON listing (rule, author, task, review);

-- A review is unfinished while it has a job, and running while the job's lease has not expired.
CREATE TABLE jobs (
  review BIGINT PRIMARY KEY REFERENCES reviews,
  judgement INTEGER NOT NULL,
  needs TEXT NOT NULL,
  queued BIGINT NOT NULL,
  deadline BIGINT NOT NULL,
  requester TEXT NOT NULL,
  rules_hash TEXT NOT NULL,
  seed BIGINT NOT NULL,
  preview INTEGER NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  worker TEXT NOT NULL DEFAULT '',
  worker_has_gpu INTEGER NOT NULL DEFAULT 0,
  token TEXT NOT NULL DEFAULT '',
  expiry BIGINT NOT NULL DEFAULT 0,
  progress {blob});
CREATE INDEX jobs_in_order ON jobs (queued);

CREATE TABLE gpu_sighting (seen BIGINT NOT NULL);
INSERT INTO gpu_sighting VALUES (0))sql";

constexpr std::array kMigrations = {kFirstSchema};

absl::StatusOr<size_t> VersionOf(Connection& sql) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT count(*) FROM migrations", {}));
  return std::stoul(rows[0][0]);
}

}  // namespace

std::span<const std::string_view> Migrations() { return kMigrations; }

absl::Status Migrate(Database& database, std::span<const std::string_view> migrations) {
  // Without a lock first, so that a current store opens even when it is busy or its disk is full.
  const absl::StatusOr<size_t> known = database.Read(VersionOf);
  if (known.ok() && *known == migrations.size()) return absl::OkStatus();
  if (absl::IsUnavailable(known.status())) return known.status();
  return database.Write([&](Connection& sql) -> absl::Status {
    RETURN_IF_ERROR(sql.Execute(sql.dialect().take_turn));
    RETURN_IF_ERROR(
        sql.Execute("CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)"));
    ASSIGN_OR_RETURN(size_t version, VersionOf(sql));
    if (version > migrations.size()) {
      return absl::FailedPreconditionError(fmt::format(
          "the store {} has schema version {}, and this release knows {}: upgrade Scrutineer",
          database.Describe(), version, migrations.size()));
    }
    while (version < migrations.size()) {
      const std::string script =
          fmt::format(fmt::runtime(migrations[version]), fmt::arg("blob", sql.dialect().blob_type));
      for (const auto statement : absl::StrSplit(script, ";\n")) {
        RETURN_IF_ERROR(sql.Execute(std::string(statement)));
      }
      RETURN_IF_ERROR(
          sql.Execute("INSERT INTO migrations VALUES ($1)", {static_cast<int64_t>(++version)}));
    }
    return absl::OkStatus();
  });
}

}  // namespace scrutineer::store
