#include "reviewer/store/schema.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <array>

#include "reviewer/store/tables.h"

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

constexpr std::string_view kSecondSchema = R"sql(
-- Of the request as it was sent. Empty for a review that the first schema held.
ALTER TABLE reviews ADD COLUMN request_hash TEXT NOT NULL DEFAULT '';
-- 1 while a waiting run is leased for reading alone, and 2 once that has settled nothing.
ALTER TABLE jobs ADD COLUMN screening INTEGER NOT NULL DEFAULT 0;

-- Which contents each review has, so that they can go with the last one.
CREATE TABLE uses (review BIGINT NOT NULL, content TEXT NOT NULL, PRIMARY KEY (review, content));
CREATE INDEX uses_by_content ON uses (content);
INSERT INTO uses SELECT review, 'RuleSetChoice:' || rules_hash FROM judgements
  UNION SELECT review, 'RuleSetChoice:' || rules_hash FROM jobs
  UNION SELECT created, 'Task:' || task_hash FROM reviews WHERE task_hash <> '';

-- Reviews that are not to be kept, and when each goes if nobody has fetched it.
CREATE TABLE unkept (review BIGINT PRIMARY KEY, expiry BIGINT);

-- `deleted` is unique, so it is the order of lists.
CREATE TABLE deletions (deleted BIGINT PRIMARY KEY, id TEXT NOT NULL UNIQUE, record {blob} NOT NULL);

-- Who is signed in to the web page. Both secrets are kept as their SHA-256.
CREATE TABLE sessions (session TEXT PRIMARY KEY, token TEXT NOT NULL, expiry BIGINT NOT NULL))sql";

// The first schema names a submission, and its task as it was run, only inside `request`.
absl::Status ListUsesOfRequests(Connection& sql) {
  for (int64_t after = 0;;) {
    ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT created, request FROM reviews WHERE "
                                                "created > $1 ORDER BY created LIMIT 1000",
                                                {after}));
    if (rows.empty()) return absl::OkStatus();
    for (const Row& row : rows) {
      after = Integer(row[0]);
      // A damaged row must not keep the others from opening.
      const v1::Review request = Parse<v1::Review>(row[1]).value_or(v1::Review());
      for (const std::string& content :
           {"Submission:" + request.submission_hash(), "Task:" + request.task_hash()}) {
        if (content.ends_with(':')) continue;
        RETURN_IF_ERROR(sql.Execute("INSERT INTO uses VALUES ($1, $2) ON CONFLICT DO NOTHING",
                                    {after, content}));
      }
    }
  }
}

constexpr std::array kMigrations = {Migration{kFirstSchema},
                                    Migration{kSecondSchema, ListUsesOfRequests}};

absl::StatusOr<size_t> VersionOf(Connection& sql) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query("SELECT count(*) FROM migrations", {}));
  return std::stoul(rows[0][0]);
}

}  // namespace

std::span<const Migration> Migrations() { return kMigrations; }

absl::Status Migrate(Database& database, std::span<const Migration> migrations) {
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
      const Migration& migration = migrations[version];
      const std::string script =
          fmt::format(fmt::runtime(migration.script), fmt::arg("blob", sql.dialect().blob_type));
      for (const auto statement : absl::StrSplit(script, ";\n")) {
        RETURN_IF_ERROR(sql.Execute(std::string(statement)));
      }
      if (migration.finish != nullptr) RETURN_IF_ERROR(migration.finish(sql));
      RETURN_IF_ERROR(
          sql.Execute("INSERT INTO migrations VALUES ($1)", {static_cast<int64_t>(++version)}));
    }
    return absl::OkStatus();
  });
}

}  // namespace scrutineer::store
