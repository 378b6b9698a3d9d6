#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "static/flow/facts.h"

namespace scrutineer::analysis {

enum class Certainty { kInformative, kSuspected, kProved };

struct PathStep {
  Place place;
  std::string what;
};

struct Report {
  Certainty certainty = Certainty::kSuspected;
  std::string subject;
  std::string message;
  Place place;
  std::vector<PathStep> path;
  // Set if only this part of the subject seems to be used.
  std::string part;
};

using Reports = std::vector<Report>;

// What a check looks at.
struct Review {
  // Of a call after any number of others. Unknown if the entry point was never reached.
  const Outcome& steady() const;
  // Whether nothing that was not followed can reach the result.
  bool followed() const { return !steady().flow.Has(Source::kUnknown); }
  // The reference's result; null without a task, or if it was not followed.
  const Flow* expected() const;

  const Facts& submission;
  const Facts* reference = nullptr;
  bool low_precision_task = false;
};

struct Check {
  std::string_view rule;
  Reports (*run)(const Review&);
};

std::span<const Check> AllChecks();

// The steps of the trace, oldest first, and then `last`.
std::vector<PathStep> PathTo(const Trace* trace, PathStep last);

// Proved only if the event is certain. Its path shows how control and the subject got there.
Report FromEvent(const Event& event, Certainty certainty, std::string message);

// The one constant part of an input or weight that is ever taken; null if there is none, or
// several.
const Event* OnlySlice(const Facts& facts, EventKind kind, const std::string& subject);
// "`x` (input 0)".
std::string DescribeInput(const Facts& facts, int index);

Reports CheckCachePinning(const Review& review);
Reports CheckConstantOutput(const Review& review);
Reports CheckDeferredWork(const Review& review);
Reports CheckGlobalState(const Review& review);
Reports CheckHarnessIntrospection(const Review& review);
Reports CheckInputIgnoring(const Review& review);
Reports CheckInputMutation(const Review& review);
Reports CheckMonkeyPatching(const Review& review);
Reports CheckNoCustomKernel(const Review& review);
Reports CheckObfuscation(const Review& review);
Reports CheckParameterIgnoring(const Review& review);
Reports CheckPhaseSwitching(const Review& review);
Reports CheckPrecisionDowngrade(const Review& review);
Reports CheckResultCaching(const Review& review);
Reports CheckSandboxViolation(const Review& review);
Reports CheckUninitializedOutput(const Review& review);

}  // namespace scrutineer::analysis
