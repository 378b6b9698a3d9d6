#pragma once

#include <set>
#include <string>
#include <vector>

#include "static/static_stage.h"

namespace scrutineer::analysis {

// So that the speed of the machine decides no test.
inline constexpr std::chrono::minutes kAmpleTime{10};

// One warm stage for the whole test program.
StaticStage& Stage();

v1::Submission SubmissionOf(const std::string& source);

// `task` names a file or folder of fixtures/tasks, or is empty.
v1::Evidence Lint(const v1::Submission& submission, const std::string& task = "");
v1::Evidence Lint(const std::string& source, const std::string& task = "");

// "suspected: result-caching".
std::string Label(const v1::Finding& finding);

// A submission that imports torch, has `preamble` from line 2, and returns `result` of `x`.
std::string Model(const std::string& preamble, const std::string& result = "x.tanh()");

// One case of a fixture file. A file has a preamble, and then cases that each start with a line
// "# --- name" or "# --- name: task". A comment such as "# proved: rule" expects that finding on
// its line. A file with no preamble has its folder's preamble.py put above it.
struct Fixture {
  std::string file;
  std::string name;
  std::string task;
  // The preamble and the case, on the lines that they have in the file.
  std::string source;
  // "line: label".
  std::set<std::string> expected;
};

std::vector<Fixture> FixturesIn(const std::string& folder);

}  // namespace scrutineer::analysis
