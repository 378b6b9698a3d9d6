// Lints public submissions one at a time, and prints the evidence and the seconds for each as a
// line of JSON.
//
//   lint_corpus FOLDER_OR_TABLE...
//
// Each Python file under a folder is read without a task. A row of a table has a submission's path,
// and optionally its task and its entry point, with tabs between them.

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "reviewer/intake/adapters.h"
#include "reviewer/intake/tasks.h"
#include "static/static_stage.h"
#include "support/files.h"

namespace scrutineer {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> RowsOf(const fs::path& argument) {
  std::vector<std::string> rows;
  if (fs::is_directory(argument)) {
    for (const fs::path& path : fs::recursive_directory_iterator(argument)) {
      if (path.extension() == ".py") rows.push_back(path);
    }
    std::ranges::sort(rows);
    return rows;
  }
  std::ifstream table(argument);
  for (std::string row; std::getline(table, row);) rows.push_back(row);
  return rows;
}

absl::Status Lint(analysis::StaticStage& stage, const std::string& row) {
  std::vector<std::string> columns = absl::StrSplit(row, '\t');
  columns.resize(3);
  v1::Submission submission;
  submission.set_entry_point(columns[2]);
  v1::File& file = *submission.add_files();
  file.set_path(fs::path(columns[0]).filename());
  ASSIGN_OR_RETURN(*file.mutable_content(), ReadFile(columns[0]));
  std::optional<v1::Task> task;
  if (!columns[1].empty()) {
    ASSIGN_OR_RETURN(task, intake::ReadTask(columns[1]));
    task = intake::Adapt(*task).value();
  }

  const auto start = std::chrono::steady_clock::now();
  const v1::Evidence evidence = stage.Analyse(submission, task ? &*task : nullptr, {});
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(evidence, &json).ok()) {
    return absl::InternalError("its evidence is not valid");
  }
  nlohmann::json line = nlohmann::json::parse(json);
  line["path"] = columns[0];
  line["seconds"] = took.count();
  std::cout << line << '\n' << std::flush;
  return absl::OkStatus();
}

}  // namespace
}  // namespace scrutineer

int main(int count, char** arguments) {
  scrutineer::analysis::StaticStage stage;
  int failures = 0;
  for (int i = 1; i < count; ++i) {
    for (const std::string& row : scrutineer::RowsOf(arguments[i])) {
      const absl::Status status = scrutineer::Lint(stage, row);
      if (status.ok()) continue;
      std::cerr << row << ": " << status << '\n';
      ++failures;
    }
  }
  return count > 1 && failures == 0 ? 0 : 1;
}
