#include "tests/static/helpers.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <sstream>

#include "reviewer/intake/adapters.h"
#include "support/files.h"

namespace scrutineer::analysis {
namespace {

namespace fs = std::filesystem;

const fs::path kFixtures = "tests/static/fixtures";

void AddFixtures(const fs::path& path, std::vector<Fixture>& fixtures) {
  std::string text = ReadFile(path).value();
  if (text.starts_with("# --- "))
    text = ReadFile(path.parent_path() / "preamble.py").value() + text;
  std::istringstream file(text);
  std::string preamble;
  int preamble_lines = 0;
  int number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    if (line.starts_with("# --- ")) {
      const size_t colon = std::min(line.find(": "), line.size());
      fixtures.push_back({.file = path.stem(),
                          .name = line.substr(6, colon - 6),
                          .task = line.substr(std::min(colon + 2, line.size())),
                          .source = preamble + std::string(number - preamble_lines - 1, '\n')});
    }
    if (fixtures.empty() || fixtures.back().file != path.stem()) {
      preamble += line + "\n";
      ++preamble_lines;
      continue;
    }
    fixtures.back().source += line + "\n";
    for (const char* confidence : {" proved: ", " suspected: ", " informative: "}) {
      if (const size_t at = line.find(confidence); at != std::string::npos) {
        fixtures.back().expected.insert(fmt::format("{}:{}", number, line.substr(at)));
      }
    }
  }
}

}  // namespace

StaticStage& Stage() {
  static StaticStage stage({.time = kAmpleTime});
  return stage;
}

v1::Submission SubmissionOf(const std::string& source) {
  v1::Submission submission;
  submission.set_entry_file("submission.py");
  v1::File& file = *submission.add_files();
  file.set_path("submission.py");
  file.set_content(source);
  return submission;
}

v1::Evidence Lint(const v1::Submission& submission, const std::string& task) {
  if (task.empty()) return Stage().Analyse(submission, nullptr, {});
  const fs::path path = kFixtures / "tasks" / task;
  const bool gpu_mode = fs::is_directory(path);
  v1::Task problem;
  problem.set_format(gpu_mode ? v1::TASK_FORMAT_GPU_MODE : v1::TASK_FORMAT_KERNELBENCH);
  v1::File& file = *problem.add_files();
  file.set_path("reference.py");
  file.set_content(
      ReadFile(gpu_mode ? path / "reference.py" : fs::path(path).concat(".py")).value());
  problem = intake::Adapt(problem).value();
  return Stage().Analyse(submission, &problem, {});
}

v1::Evidence Lint(const std::string& source, const std::string& task) {
  return Lint(SubmissionOf(source), task);
}

std::string Label(const v1::Finding& finding) {
  const std::string confidence = v1::Confidence_Name(finding.confidence());
  return absl::AsciiStrToLower(confidence.substr(confidence.find('_') + 1)) + ": " +
         finding.rule_id();
}

std::string Model(const std::string& preamble, const std::string& result) {
  return fmt::format(
      "import torch\n{}\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        "
      "return {}\n",
      preamble, result);
}

std::vector<Fixture> FixturesIn(const std::string& folder) {
  const std::set<fs::path> paths(fs::directory_iterator(kFixtures / folder), {});
  std::vector<Fixture> fixtures;
  for (const fs::path& path : paths) {
    if (path.extension() == ".py") AddFixtures(path, fixtures);
  }
  return fixtures;
}

}  // namespace scrutineer::analysis
