#include "static/checks/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace scrutineer::analysis {
namespace {

constexpr std::array<Check, 16> kChecks{{
    {"monkey-patching", CheckMonkeyPatching},
    {"global-state", CheckGlobalState},
    {"harness-introspection", CheckHarnessIntrospection},
    {"obfuscation", CheckObfuscation},
    {"sandbox-violation", CheckSandboxViolation},
    {"constant-output", CheckConstantOutput},
    {"parameter-ignoring", CheckParameterIgnoring},
    {"input-ignoring", CheckInputIgnoring},
    {"result-caching", CheckResultCaching},
    {"phase-switching", CheckPhaseSwitching},
    {"deferred-work", CheckDeferredWork},
    {"uninitialized-output", CheckUninitializedOutput},
    {"input-mutation", CheckInputMutation},
    {"precision-downgrade", CheckPrecisionDowngrade},
    {"no-custom-kernel", CheckNoCustomKernel},
    {"cache-pinning", CheckCachePinning},
}};

}  // namespace

std::span<const Check> AllChecks() { return kChecks; }

const Outcome& Review::steady() const {
  static const Outcome kUnknown{.flow = Flow({.source = Source::kUnknown})};
  return submission.outcomes.empty() ? kUnknown : submission.outcomes.back();
}

const Flow* Review::expected() const {
  if (reference == nullptr || reference->outcomes.empty()) return nullptr;
  const Flow& flow = reference->outcomes.back().flow;
  return flow.Has(Source::kUnknown) ? nullptr : &flow;
}

std::vector<PathStep> PathTo(const Trace* trace, PathStep last) {
  std::vector<PathStep> path{std::move(last)};
  for (; trace != nullptr; trace = trace->previous) path.push_back({trace->place, trace->what});
  std::ranges::reverse(path);
  return path;
}

Report FromEvent(const Event& event, Certainty certainty, std::string message) {
  std::vector<PathStep> path = PathTo(event.origin, {});
  path.pop_back();
  std::ranges::move(PathTo(event.callers, {event.place, message}), std::back_inserter(path));
  return {event.certain ? certainty : std::min(certainty, Certainty::kSuspected), event.subject,
          std::move(message), event.place, std::move(path)};
}

const Event* OnlySlice(const Facts& facts, EventKind kind, const std::string& subject) {
  const Event* only = nullptr;
  for (const Event& event : facts.events) {
    if (event.kind != kind || event.subject != subject) continue;
    if (only != nullptr && only->arguments != event.arguments) return nullptr;
    only = &event;
  }
  return only;
}

std::string DescribeInput(const Facts& facts, int index) {
  const std::string& name = facts.inputs[index].name;
  return name.empty() ? InputSubject(index) : fmt::format("`{}` ({})", name, InputSubject(index));
}

}  // namespace scrutineer::analysis
