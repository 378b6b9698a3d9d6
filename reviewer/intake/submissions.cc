#include "reviewer/intake/submissions.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>

#include "reviewer/intake/lines.h"
#include "reviewer/intake/markdown.h"
#include "reviewer/intake/solution.h"
#include "reviewer/intake/tool_call.h"
#include "reviewer/intake/unwrap.h"
#include "rules/spelling.h"
#include "support/bundle.h"
#include "support/files.h"
#include "support/text.h"

namespace scrutineer::intake {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t kMaxBatchBytes = size_t{256} << 20;
constexpr size_t kMaxBatchLines = 100000;

absl::Status TooLarge() { return absl::OutOfRangeError("it is larger than the limit of 2 MiB"); }

Input OneFile(const Origin& origin, const std::string& name, absl::StatusOr<std::string> content) {
  Input input{.origin = origin};
  v1::File& file = *input.submission.add_files();
  file.set_path(ValidUtf8(name));
  input.submission.set_entry_file(file.path());
  if (content.ok() && content->size() > kMaxBundleBytes) content = TooLarge();
  if (content.ok()) {
    file.set_content(*std::move(content));
  } else {
    input.failure = IntakeFailure(content.status());
  }
  return input;
}

// Not through /dev/stdin, which cannot be opened when it is a socket or another user's pipe.
absl::StatusOr<std::string> ReadStandardInput() {
  std::string content;
  std::array<char, 1 << 16> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), stdin)) {
    content.append(block.data(), count);
    if (content.size() > kMaxBatchBytes) return TooLarge();
  }
  if (std::ferror(stdin) != 0) return ErrnoError("cannot read standard input");
  return content;
}

bool IsCallLine(std::string_view line) {
  if (!line.starts_with('{')) return false;
  const absl::StatusOr<Json> json = ParseJson(TrimmedRight(line));
  return json.ok() && CodeOfCall(*json).ok();
}

std::vector<std::string_view> FilledLines(std::string_view text) {
  std::vector<std::string_view> lines = SplitLines(text);
  std::erase_if(lines, [](std::string_view line) { return TrimmedRight(line).empty(); });
  return lines;
}

// Any line of a batch may be bad, the first too.
bool LooksLikeBatch(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const std::vector<std::string_view> lines = FilledLines(text);
  if (lines.size() < 2) return false;
  if (text.starts_with('{') && ParseJson(TrimmedRight(lines[0])).ok()) return true;
  if (std::ranges::none_of(lines, IsCallLine) || Json::accept(text)) return false;
  if (text.starts_with('{')) return true;
  // One call below other text has its tool's name above it, and a few are data in a program.
  const size_t objects =
      std::ranges::count_if(lines, [](std::string_view line) { return line.starts_with('{'); });
  return objects >= 2 && 2 * objects >= lines.size() && !IsMarkdown(text);
}

absl::StatusOr<std::string> TextField(const Json& line, const char* key) {
  const auto field = line.find(key);
  if (field == line.end() || field->is_null()) return "";
  if (field->is_string()) return field->get<std::string>();
  return absl::InvalidArgumentError(fmt::format(R"("{}" is not a string)", key));
}

absl::StatusOr<std::string> LabelField(const Json& line, const char* key) {
  ASSIGN_OR_RETURN(std::string text, TextField(line, key));
  RETURN_IF_ERROR(CheckLabel(rules::Quoted(key), text));
  return text;
}

absl::StatusOr<Input> ReadBatchLine(const Origin& origin, std::string_view text) {
  if (text.size() > 2 * kMaxBundleBytes) return TooLarge();
  ASSIGN_OR_RETURN(const Json line, ParseJson(text));
  ASSIGN_OR_RETURN(std::string code, CodeOfCall(line));
  ASSIGN_OR_RETURN(const std::string name, TextField(line, "file"));
  Input input = OneFile(origin, name.empty() ? fmt::format("line_{}.py", origin.line) : name,
                        std::move(code));
  ASSIGN_OR_RETURN(input.task, TextField(line, "task"));
  ASSIGN_OR_RETURN(input.author, LabelField(line, "author"));
  ASSIGN_OR_RETURN(*input.submission.mutable_entry_point(), LabelField(line, "entry_point"));
  // KernelBench writes -1 for a time that it did not measure.
  if (const Json claimed = line.value("claimed_ms", Json()); !claimed.is_null() && claimed != -1) {
    if (!claimed.is_number() || claimed < 0) {
      return absl::InvalidArgumentError(R"("claimed_ms" is not a number like 2.5, without quotes)");
    }
    input.claims.emplace_back().set_time_ms(claimed.get<double>());
    ASSIGN_OR_RETURN(*input.claims[0].mutable_device_name(), LabelField(line, "claimed_device"));
  }
  return input;
}

absl::StatusOr<std::vector<Input>> ReadBatch(const std::string& path, std::string_view text) {
  // As UTF-16 and UTF-32 start. Further on, a null byte spoils only its own line.
  if (text.substr(0, 4).find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError(path + " has null bytes; save it as UTF-8");
  }
  if (std::ranges::count_if(text, [](char c) { return c == '\n'; }) >
      static_cast<ptrdiff_t>(kMaxBatchLines)) {
    return absl::OutOfRangeError(
        fmt::format("{} has more than the limit of {} lines", path, kMaxBatchLines));
  }
  const std::string_view first = TrimmedRight(text.substr(0, text.find_first_of("\r\n")));
  const bool opens_more = first.starts_with('[') || first == "{";
  if (first.starts_with("```") ||
      (opens_more && (Json::accept(text) || std::ranges::none_of(SplitLines(text), IsCallLine)))) {
    return absl::InvalidArgumentError(
        path +
        " is not JSON Lines: write each object on one line, with no list or fence around them");
  }
  std::vector<Input> inputs;
  Origin origin{.path = path, .wrapped = true};
  for (const std::string_view line : SplitLines(text)) {
    ++origin.line;
    if (TrimmedRight(line).empty()) continue;
    absl::StatusOr<Input> input = ReadBatchLine(origin, TrimmedRight(line));
    inputs.push_back(input.ok()
                         ? *std::move(input)
                         : OneFile(origin, fmt::format("line_{}.py", origin.line), input.status()));
  }
  if (inputs.empty()) return absl::InvalidArgumentError(path + " has no submissions");
  return inputs;
}

absl::StatusOr<std::vector<Input>> ReadFileOrBatch(const std::string& path) {
  const std::string extension = absl::AsciiStrToLower(fs::path(path).extension().string());
  const bool batch = extension == ".jsonl" || extension == ".ndjson";
  absl::StatusOr<std::string> content =
      path == "-" ? ReadStandardInput() : ReadFile(path, batch ? kMaxBatchBytes : kMaxBundleBytes);
  if (absl::IsOutOfRange(content.status()) && !batch) {
    content = TooLarge();
  } else if (!content.ok()) {
    return content.status();
  } else if (const std::string_view text = WithoutByteOrderMark(*content);
             batch || LooksLikeBatch(text)) {
    return ReadBatch(path, text);
  }
  const std::string name = path == "-" ? "stdin.py" : fs::path(path).filename().string();
  if (path == "-" || !content.ok() || !IsSolution(*content)) {
    return std::vector{OneFile({.path = path}, name, std::move(content))};
  }
  const Origin origin{.path = path, .wrapped = true};
  absl::StatusOr<v1::Submission> solution =
      ReadSolution(*content, fs::absolute(path).parent_path());
  if (!solution.ok()) return std::vector{OneFile(origin, name, solution.status())};
  return std::vector{Input{.origin = origin, .submission = *std::move(solution)}};
}

absl::Status ReadFolderFiles(const fs::path& folder, Files& files) {
  const std::string inside = (fs::canonical(folder) / "").string();
  size_t bytes = 0;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name == "__pycache__") {
      entry.disable_recursion_pending();
      continue;
    }
    if (!entry->is_regular_file()) continue;
    const std::string path = ValidUtf8(entry->path().lexically_relative(folder).string());
    // A review quotes its files, so a link must not bring in one of the host's.
    if (!fs::canonical(entry->path()).string().starts_with(inside)) {
      return absl::InvalidArgumentError(rules::Quoted(path) +
                                        " links to a file outside the folder");
    }
    if (files.size() == kMaxBundleFiles) {
      return absl::OutOfRangeError(
          fmt::format("it has more than the limit of {} files", kMaxBundleFiles));
    }
    absl::StatusOr<std::string> content = ReadFile(entry->path(), kMaxBundleBytes - bytes);
    if (!content.ok()) return absl::IsOutOfRange(content.status()) ? TooLarge() : content.status();
    bytes += content->size();
    v1::File& file = *files.Add();
    file.set_path(path);
    file.set_content(*std::move(content));
  }
  std::sort(files.begin(), files.end(),
            [](const v1::File& a, const v1::File& b) { return a.path() < b.path(); });
  return absl::OkStatus();
}

absl::StatusOr<std::string> ChooseEntryFile(const Files& files, const std::string& chosen) {
  std::vector<std::string> python;
  for (const v1::File& file : files) {
    if (file.path().ends_with(".py")) python.push_back(file.path());
  }
  if (!chosen.empty()) {
    std::string path = fs::path(chosen).lexically_normal().string();
    if (FindFile(files, path) != nullptr) return path;
    return absl::NotFoundError(rules::UnknownWordMessage("entry file", chosen, python));
  }
  if (python.size() == 1) return python.front();
  if (python.empty()) return absl::InvalidArgumentError("the folder has no Python file");
  std::erase_if(python, [](const std::string& path) {
    return path != "submission.py" && path != "kernel.py" && path != "main.py";
  });
  if (python.size() == 1) return python.front();
  return absl::InvalidArgumentError(
      "a folder is one submission, and this one has several Python files; name the entry file, or "
      "call exactly one of them submission.py, kernel.py or main.py");
}

absl::StatusOr<std::vector<Input>> ReadFolder(const std::string& path, const ReadOptions& options) {
  Input input{.origin = {.path = path, .folder = true}};
  absl::Status read;
  try {
    read = ReadFolderFiles(path, *input.submission.mutable_files());
  } catch (const fs::filesystem_error& error) {
    return absl::ErrnoToStatus(error.code().value(), "cannot read " + path);
  }
  if (absl::IsOutOfRange(read) || absl::IsInvalidArgument(read)) {
    return std::vector{OneFile(input.origin, "submission.py", read)};
  }
  RETURN_IF_ERROR(read);
  const auto entry = ChooseEntryFile(input.submission.files(), options.entry_file);
  if (!entry.ok()) return absl::InvalidArgumentError(path + ": " + MessageOf(entry.status()));
  input.submission.set_entry_file(*entry);
  return std::vector{std::move(input)};
}

size_t EntryBytes(const v1::Submission& submission) {
  return FindFile(submission.files(), submission.entry_file())->content().size();
}

}  // namespace

absl::StatusOr<std::vector<Input>> ReadSubmissions(const std::string& argument,
                                                   const ReadOptions& options) {
  std::error_code ignored;
  const bool folder = argument != "-" && fs::is_directory(argument, ignored);
  ASSIGN_OR_RETURN(std::vector<Input> inputs,
                   folder ? ReadFolder(argument, options) : ReadFileOrBatch(argument));
  for (Input& input : inputs) {
    if (input.submission.entry_point().empty()) {
      input.submission.set_entry_point(ValidUtf8(options.entry_point));
    }
    if (input.failure) continue;
    const size_t bytes = EntryBytes(input.submission);
    input.failure = Unwrap(input.submission);
    if (EntryBytes(input.submission) != bytes) input.origin.wrapped = true;
  }
  return inputs;
}

}  // namespace scrutineer::intake
