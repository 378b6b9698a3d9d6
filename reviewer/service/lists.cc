#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <map>

#include "reviewer/intake/tasks.h"
#include "reviewer/service/coordinator.h"
#include "support/bundle.h"
#include "support/hash.h"
#include "support/text.h"

namespace scrutineer::reviewer {
namespace {

using access::Permission;
using google::protobuf::util::TimeUtil;

constexpr int kDefaultPageSize = 50;
constexpr int kMaxPageSize = 1000;
constexpr size_t kQueryDigits = 12;

absl::StatusOr<int> PageSize(int asked) {
  if (asked < 0) return absl::InvalidArgumentError("the page size is negative");
  return asked == 0 ? kDefaultPageSize : std::min(asked, kMaxPageSize);
}

absl::Status WrongToken() {
  return absl::InvalidArgumentError("the page token is not one that this list gave");
}

// A token is good only for the query that it came from.
std::string PageToken(const std::string& query, const std::string& place) {
  return absl::WebSafeBase64Escape(Sha256(query).substr(0, kQueryDigits) + place);
}

absl::StatusOr<std::string> PlaceOf(const std::string& token, const std::string& query) {
  std::string plain;
  if (token.empty()) return plain;
  if (!absl::WebSafeBase64Unescape(token, &plain) ||
      !plain.starts_with(Sha256(query).substr(0, kQueryDigits))) {
    return WrongToken();
  }
  return plain.substr(kQueryDigits);
}

absl::Status CheckFilter(const v1::ReviewFilter& filter) {
  for (const auto* time : {&filter.since(), &filter.until()}) {
    if (time->seconds() < TimeUtil::kTimestampMinSeconds ||
        time->seconds() > TimeUtil::kTimestampMaxSeconds || time->nanos() < 0 ||
        time->nanos() > 999'999'999) {
      return absl::InvalidArgumentError("a time in the filter is out of range");
    }
  }
  RETURN_IF_ERROR(CheckLabel("the rule", filter.rule_id()));
  RETURN_IF_ERROR(CheckLabel("the task", filter.task_name()));
  return CheckLabel("the author", filter.author());
}

v1::TaskSummary Summarise(const v1::Task& task, bool built_in) {
  v1::TaskSummary summary;
  summary.set_name(task.name());
  summary.set_hash(HashTask(task));
  summary.set_built_in(built_in);
  return summary;
}

}  // namespace

absl::StatusOr<v1::ListReviewsResponse> Coordinator::List(const Caller& caller,
                                                          const v1::ListReviewsRequest& request) {
  RETURN_IF_ERROR(caller.Require(Permission::kReadOwn, "read reviews"));
  RETURN_IF_ERROR(CheckFilter(request.filter()));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  v1::ReviewFilter filter = request.filter();
  if (!caller.May(Permission::kReadAll) && filter.author().empty()) filter.set_author(caller.name);
  if (filter.author() != caller.name) {
    RETURN_IF_ERROR(caller.Require(Permission::kReadAll, "read another's reviews"));
  }
  const std::string query = filter.SerializeAsString();
  if (!request.page_token().empty()) {
    ASSIGN_OR_RETURN(const std::string place, PlaceOf(request.page_token(), query));
    if (!TimeUtil::FromString(place, filter.mutable_until())) return WrongToken();
  }

  ASSIGN_OR_RETURN(std::vector<v1::Review> reviews, store_.List(filter, size + 1));
  v1::ListReviewsResponse response;
  if (std::ssize(reviews) > size) {
    reviews.pop_back();
    response.set_next_page_token(
        PageToken(query, TimeUtil::ToString(reviews.back().create_time())));
  }
  for (v1::Review& review : reviews) *response.add_reviews() = caller.View(std::move(review));
  return response;
}

absl::StatusOr<v1::ListDeletionsResponse> Coordinator::ListDeletions(
    const Caller& caller, const v1::ListDeletionsRequest& request) {
  RETURN_IF_ERROR(caller.Require(Permission::kReadAll, "read what was deleted"));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string place, PlaceOf(request.page_token(), "deletions"));
  int64_t before = INT64_MAX;
  if (!request.page_token().empty() && !absl::SimpleAtoi(place, &before)) return WrongToken();
  ASSIGN_OR_RETURN(std::vector<v1::Deletion> records,
                   store_.ListDeletions(store::Microseconds(before), size + 1));

  v1::ListDeletionsResponse response;
  if (std::ssize(records) > size) {
    records.pop_back();
    before = TimeUtil::TimestampToMicroseconds(records.back().delete_time());
    response.set_next_page_token(PageToken("deletions", std::to_string(before)));
  }
  response.mutable_deletions()->Assign(records.begin(), records.end());
  return response;
}

absl::StatusOr<v1::ListTasksResponse> Coordinator::ListTasks(const Caller& caller,
                                                             const v1::ListTasksRequest& request) {
  RETURN_IF_ERROR(caller.Require(Permission::kReadOwn, "list tasks"));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string after, PlaceOf(request.page_token(), "tasks"));
  std::map<std::string, v1::TaskSummary> tasks;
  for (const std::string& name : intake::BuiltInTaskNames()) {
    ASSIGN_OR_RETURN(const v1::Task task, intake::ReadBuiltInTask(name));
    tasks[name] = Summarise(task, true);
  }
  ASSIGN_OR_RETURN(const auto registered, store_.ListTasks());
  for (const v1::TaskSummary& task : registered) tasks[task.name()] = task;

  v1::ListTasksResponse response;
  for (auto task = tasks.upper_bound(after); task != tasks.end(); ++task) {
    if (response.tasks_size() == size) {
      response.set_next_page_token(PageToken("tasks", std::prev(task)->first));
      break;
    }
    *response.add_tasks() = task->second;
  }
  return response;
}

absl::StatusOr<v1::Task> Coordinator::GetTask(const Caller& caller,
                                              const v1::GetTaskRequest& request) {
  RETURN_IF_ERROR(caller.Require(Permission::kReadAll, "read a task's source"));
  return admission_.FindTask(request.name());
}

absl::StatusOr<v1::TaskSummary> Coordinator::RegisterTask(const Caller& caller,
                                                          const v1::RegisterTaskRequest& request) {
  RETURN_IF_ERROR(caller.Require(Permission::kRegisterTask, "register a task"));
  const v1::Task& task = request.task();
  RETURN_IF_ERROR(CheckLabel("the task's name", task.name()));
  if (task.name().empty()) return absl::InvalidArgumentError("the task needs a name");
  if (std::ranges::binary_search(intake::BuiltInTaskNames(), task.name())) {
    return absl::AlreadyExistsError(
        fmt::format("{:?} is a built-in task; choose another name", task.name()));
  }
  if (const absl::Status usable = CheckTask(task); !usable.ok()) {
    return absl::InvalidArgumentError("the task cannot be used: " + MessageOf(usable));
  }
  RETURN_IF_ERROR(store_.RegisterTask(task, request.replace()));
  return Summarise(task, false);
}

}  // namespace scrutineer::reviewer
