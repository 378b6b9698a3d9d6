#include "reviewer/intake/unwrap.h"

#include <fmt/format.h>

#include <filesystem>

#include "reviewer/intake/lines.h"
#include "reviewer/intake/markdown.h"
#include "reviewer/intake/solution.h"
#include "reviewer/intake/tool_call.h"
#include "support/bundle.h"
#include "support/text.h"

namespace scrutineer::intake {
namespace {

// A fence around a tool call that holds a fence.
constexpr int kMaxWrappers = 3;

absl::StatusOr<std::string> CodeInside(std::string content) {
  for (int wrappers = 0; wrappers <= kMaxWrappers; ++wrappers) {
    const std::string_view text = WithoutByteOrderMark(content);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
      return absl::InvalidArgumentError("it is saved as UTF-16 or UTF-32; save it as UTF-8");
    }
    if (IsToolCall(text)) {
      ASSIGN_OR_RETURN(content, CodeOfCallText(text));
    } else if (IsMarkdown(text)) {
      ASSIGN_OR_RETURN(content, CodeOfFence(text));
    } else {
      return content;
    }
  }
  return absl::OutOfRangeError(
      fmt::format("it is wrapped in more than {} tool calls and fences", kMaxWrappers));
}

absl::StatusOr<v1::Submission> Unwrapped(v1::Submission submission) {
  RETURN_IF_ERROR(CheckBundle(submission.files(), submission.entry_file()));
  const v1::File& entry = *FindFile(submission.files(), submission.entry_file());
  if (IsSolution(entry.content())) {
    ASSIGN_OR_RETURN(v1::Submission solution, ReadSolution(entry.content()));
    RETURN_IF_ERROR(CheckBundle(solution.files(), solution.entry_file()));
    return solution;
  }
  const std::string path = entry.path();
  const std::string python_path = std::filesystem::path(path).replace_extension(".py").string();
  for (v1::File& file : *submission.mutable_files()) {
    if (file.path() != path) continue;
    ASSIGN_OR_RETURN(*file.mutable_content(), CodeInside(file.content()));
    file.set_path(python_path);
  }
  submission.set_entry_file(python_path);
  RETURN_IF_ERROR(CheckBundle(submission.files(), submission.entry_file()));
  return submission;
}

}  // namespace

std::optional<v1::Failure> Unwrap(v1::Submission& submission) {
  absl::StatusOr<v1::Submission> unwrapped = Unwrapped(submission);
  if (!unwrapped.ok()) return IntakeFailure(unwrapped.status());
  submission = *std::move(unwrapped);
  return std::nullopt;
}

v1::Failure IntakeFailure(const absl::Status& status) {
  v1::Failure failure;
  failure.set_cause(absl::IsOutOfRange(status) ? v1::FAILURE_CAUSE_OVER_LIMIT
                                               : v1::FAILURE_CAUSE_MALFORMED);
  failure.set_stage(v1::STAGE_INTAKE);
  failure.set_message(ValidUtf8(MessageOf(status)));
  return failure;
}

}  // namespace scrutineer::intake
