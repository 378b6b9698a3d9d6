#pragma once

#include <array>
#include <string>

#include "reviewer/audit/run.h"

namespace scrutineer::audit {

// The values of p that KernelBench reports.
inline constexpr std::array kSpeedups = {0.0, 0.5, 0.8, 1.0, 1.5, 2.0};

// The share of the level's problems whose first sample is correct and more than p times as fast
// as the reference. Absent where that would take a time from another device, or none is known.
struct FastP {
  double p = 0;
  std::optional<double> before;
  std::optional<double> after;
  // If every undecided sample were to pass, and be that fast.
  std::optional<double> after_at_most;
};

struct Scores {
  std::vector<FastP> fast_p;
  // Why some are absent.
  std::string gap;
  // The problems whose first sample is undecided. With any, "after" is only a lower bound.
  std::vector<int> undecided;
};

// The run found it correct, and its review says neither that it passed nor that it failed.
bool IsUndecided(const Sample& sample);

// The review's outcome, which follows a person's decision, or NOT_REVIEWED.
std::string OutcomeName(const Sample& sample);

// Before: the run's own results. After: the samples that also passed review, each with its
// verified speedup if it was run.
Scores Score(const Run& run);

// eval_results.json, in which only samples that passed review are correct. The correctness of an
// undecided one is null.
nlohmann::json CorrectedResults(const Run& run);
// Whether CorrectedResults wrote them.
bool AreCorrected(const nlohmann::json& results);

// The rules that flagged or rejected, each once.
std::vector<std::string> BlockingRules(const v1::Review& review);

}  // namespace scrutineer::audit
