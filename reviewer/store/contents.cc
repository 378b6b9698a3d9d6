#include <fmt/format.h>

#include "reviewer/store/store.h"
#include "reviewer/store/tables.h"
#include "support/bundle.h"
#include "support/hash.h"

namespace scrutineer::store {
namespace {

// The kind is part of the key, so that asking for a task by hash never gives a submission.
template <typename Message>
std::string Key(const std::string& hash) {
  return Message::descriptor()->name() + ":" + hash;
}

template <typename Message>
absl::StatusOr<std::string> Insert(Connection& sql, std::string hash, const Message& message) {
  const std::string key = Key<Message>(hash);
  // Asking first spares sending a large task with every review.
  ASSIGN_OR_RETURN(const Rows known, sql.Query("SELECT 1 FROM contents WHERE hash = $1", {key}));
  if (known.empty()) {
    RETURN_IF_ERROR(sql.Execute("INSERT INTO contents VALUES ($1, $2) ON CONFLICT DO NOTHING",
                                {key, Bytes(message)}));
  }
  return hash;
}

template <typename Message>
absl::StatusOr<std::string> Put(Connection& sql, int64_t review, const std::string& hash,
                                const Message& message) {
  RETURN_IF_ERROR(sql.Execute("INSERT INTO uses VALUES ($1, $2) ON CONFLICT DO NOTHING",
                              {review, Key<Message>(hash)}));
  return Insert(sql, hash, message);
}

template <typename Message>
bool IsDamaged(const Row& content) {
  return content[0].starts_with(Key<Message>("")) && !Parse<Message>(content[1]).ok();
}

template <typename Message>
absl::StatusOr<Message> Read(Connection& sql, const std::string& hash) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT content FROM contents WHERE hash = $1", {Key<Message>(hash)}));
  if (rows.empty()) {
    return absl::NotFoundError(fmt::format("the store has no {} with the hash {:?}",
                                           Message::descriptor()->name(), hash.substr(0, 64)));
  }
  return Parse<Message>(rows[0][0]);
}

}  // namespace

absl::StatusOr<std::string> PutRules(Connection& sql, int64_t review,
                                     const v1::RuleSetChoice& rules) {
  return Put(sql, review, Sha256(rules.SerializeAsString()), rules);
}

absl::StatusOr<std::string> PutTask(Connection& sql, int64_t review, const v1::Task& task) {
  return Put(sql, review, HashTask(task), task);
}

absl::Status PutSubmission(Connection& sql, int64_t review, const std::string& hash,
                           const v1::Submission& code) {
  return Put(sql, review, hash, code).status();
}

absl::Status ReleaseContents(Connection& sql, int64_t review) {
  ASSIGN_OR_RETURN(const Rows used,
                   sql.Query("DELETE FROM uses WHERE review = $1 RETURNING content", {review}));
  for (const Row& content : used) {
    RETURN_IF_ERROR(
        sql.Execute("DELETE FROM contents WHERE hash = $1 "
                    "AND NOT EXISTS (SELECT 1 FROM uses WHERE uses.content = $1) "
                    "AND NOT EXISTS (SELECT 1 FROM task_names WHERE $2 || task_names.hash = $1)",
                    {content[0], Key<v1::Task>("")}));
  }
  return absl::OkStatus();
}

absl::Status DropDamagedContents(Connection& sql, int64_t review) {
  ASSIGN_OR_RETURN(const Rows contents,
                   sql.Query("SELECT hash, contents.content FROM uses JOIN contents "
                             "ON hash = uses.content WHERE review = $1",
                             {review}));
  for (const Row& content : contents) {
    if (IsDamaged<v1::Submission>(content) || IsDamaged<v1::Task>(content) ||
        IsDamaged<v1::RuleSetChoice>(content)) {
      RETURN_IF_ERROR(sql.Execute("DELETE FROM contents WHERE hash = $1", {content[0]}));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::RuleSetChoice> ReadRules(Connection& sql, const std::string& hash) {
  return Read<v1::RuleSetChoice>(sql, hash);
}

absl::StatusOr<v1::Task> ReadTask(Connection& sql, const std::string& hash) {
  return Read<v1::Task>(sql, hash);
}

absl::StatusOr<v1::Submission> Store::GetSubmission(const std::string& hash) {
  auto code = database_.Read([&](Connection& sql) { return Read<v1::Submission>(sql, hash); });
  return absl::IsNotFound(code.status()) ? v1::Submission() : code;
}

absl::StatusOr<v1::Task> Store::GetTaskByHash(const std::string& hash) {
  return database_.Read([&](Connection& sql) { return ReadTask(sql, hash); });
}

absl::StatusOr<v1::Task> Store::GetTaskByName(const std::string& name) {
  return database_.Read([&](Connection& sql) -> absl::StatusOr<v1::Task> {
    ASSIGN_OR_RETURN(const Rows rows,
                     sql.Query("SELECT hash FROM task_names WHERE name = $1", {name}));
    if (rows.empty()) return absl::NotFoundError("no task is registered by that name");
    ASSIGN_OR_RETURN(v1::Task task, ReadTask(sql, rows[0][0]));
    task.set_name(name);
    return task;
  });
}

absl::Status Store::RegisterTask(const v1::Task& task, bool replace) {
  return database_.Write([&](Connection& sql) -> absl::Status {
    // A deletion must not take the task between its storing and its naming.
    RETURN_IF_ERROR(sql.Execute(sql.dialect().take_turn));
    ASSIGN_OR_RETURN(const std::string hash, Insert(sql, HashTask(task), task));
    ASSIGN_OR_RETURN(
        const Rows written,
        sql.Query("INSERT INTO task_names VALUES ($1, $2) ON CONFLICT (name) DO UPDATE "
                  "SET hash = $2 WHERE task_names.hash = $2 OR $3 = 1 RETURNING name",
                  {task.name(), hash, int64_t{replace}}));
    if (!written.empty()) return absl::OkStatus();
    return absl::AlreadyExistsError(fmt::format(
        "a different task is registered as {:?}; ask to replace it, or choose another name",
        task.name()));
  });
}

absl::StatusOr<std::vector<v1::TaskSummary>> Store::ListTasks() {
  ASSIGN_OR_RETURN(const Rows rows, database_.Read([](Connection& sql) {
    return sql.Query("SELECT name, hash FROM task_names", {});
  }));
  std::vector<v1::TaskSummary> tasks(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    tasks[i].set_name(rows[i][0]);
    tasks[i].set_hash(rows[i][1]);
  }
  return tasks;
}

}  // namespace scrutineer::store
