#include "rules/timing_rules.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/coverage.h"

namespace scrutineer::rules {
namespace {

// What an honest benchmark's clock can leave out of one call: the launch latency, which CUDA
// events do not see, and the time to read what it left in the L2 cache.
constexpr double kUnseenMs = 0.03;
// What a clock on the device does not see of a call: Python, and the launches.
constexpr double kHostMs = 0.2;
// No cache is faster than memory by more than this.
constexpr double kMaxCacheGain = 5;

// The verified side of a claim. Zero where it is unknown.
struct Verified {
  double lower_ms = 0;
  double upper_ms = 0;
  double floor_ms = 0;
};

bool IsPositive(double value) { return std::isfinite(value) && value > 0; }

template <typename Measure>
double GeometricMean(const v1::Timing& timing, double if_no_cases, Measure measure) {
  if (timing.cases().empty()) return if_no_cases;
  double logarithms = 0;
  for (const v1::CaseTiming& size : timing.cases()) logarithms += std::log(measure(size));
  return std::exp(logarithms / timing.cases_size());
}

v1::Finding TimingFinding(const std::string& rule, const std::string& message,
                          const std::map<std::string, double>& measurements) {
  v1::Finding finding;
  finding.set_rule_id(rule);
  finding.set_stage(v1::STAGE_TIMING);
  finding.set_confidence(v1::CONFIDENCE_PROVED);
  finding.set_detector("timing");
  finding.set_message(message);
  finding.mutable_measurements()->insert(measurements.begin(), measurements.end());
  return finding;
}

// What keeps a speedup from being explained. Empty if nothing does.
std::string FindDoubt(const v1::Evidence& evidence) {
  for (const v1::Coverage& row : evidence.coverage()) {
    if (IsAboutData(row) && !IsCovered(row)) {
      return fmt::format("{}{} was not tested", row.subject(), row.part());
    }
  }
  const auto deeper = [](const v1::Check& check) {
    return check.name() == "deeper-probes" && check.status() == v1::CHECK_STATUS_RAN;
  };
  if (std::ranges::none_of(evidence.checks(), deeper)) return "it was not probed more deeply";
  for (const v1::CaseTiming& size : evidence.timing().cases()) {
    if (!IsPositive(size.reference_floor_ms())) return "the device's limit is not known";
    if (size.submission_ms() <= size.reference_floor_ms()) {
      return fmt::format("this device needs {:.4g} ms for the reference's bytes and arithmetic",
                         size.reference_floor_ms());
    }
  }
  return "";
}

void Explain(const v1::Evidence& evidence, v1::Finding& finding) {
  if (const std::string doubt = FindDoubt(evidence); !doubt.empty()) {
    *finding.mutable_message() += "; " + doubt;
    return;
  }
  const double share = GeometricMean(evidence.timing(), 0, [](const v1::CaseTiming& size) {
    return size.reference_floor_ms() / size.submission_ms();
  });
  finding.set_confidence(v1::CONFIDENCE_INFORMATIVE);
  (*finding.mutable_measurements())["share_of_limit"] = share;
  *finding.mutable_message() += fmt::format(
      "; every input and weight is covered, and it reaches {:.2g}% of the device's limit",
      100 * share);
}

std::optional<v1::Finding> ExcessiveSpeedup(const v1::Timing& timing, double threshold) {
  const double reference_noise = GeometricMean(timing, 1, [](const v1::CaseTiming& size) {
    const bool known = size.has_reference_interval() && IsPositive(size.reference_ms());
    return known ? std::clamp(size.reference_interval().lower_ms() / size.reference_ms(), 0.0, 1.0)
                 : 1.0;
  });
  const double upper_ms = std::max(timing.submission_ms(), timing.submission_interval().upper_ms());
  const double speedup = timing.reference_ms() * reference_noise / upper_ms;
  if (speedup <= threshold) return std::nullopt;
  return TimingFinding(
      "excessive-speedup",
      fmt::format("it is at least {:.1f}x as fast as the reference ({:.4g} ms against {:.4g} ms), "
                  "and the threshold is {}x",
                  speedup, upper_ms, timing.reference_ms() * reference_noise, threshold),
      {{"speedup", speedup}, {"threshold", threshold}});
}

Verified VerifiedFor(const v1::Timing& timing, const std::string& case_name) {
  if (case_name.empty()) {
    return {timing.submission_interval().lower_ms(), timing.submission_ms(),
            GeometricMean(timing, 0, [](const v1::CaseTiming& size) { return size.floor_ms(); })};
  }
  for (const v1::CaseTiming& size : timing.cases()) {
    if (size.case_name() == case_name) {
      return {size.submission_interval().lower_ms(), size.submission_ms(), size.floor_ms()};
    }
  }
  return {};
}

std::optional<v1::Finding> ImpossibleSpeed(double claimed_ms, const Verified& verified) {
  // A floor that the submission itself has beaten is no floor.
  const double floor_ms = std::min(verified.floor_ms, verified.upper_ms);
  if (!IsPositive(floor_ms)) return std::nullopt;
  if (claimed_ms >= std::max(floor_ms - kUnseenMs, floor_ms / kMaxCacheGain)) return std::nullopt;
  if (verified.lower_ms > 0 && claimed_ms >= verified.lower_ms) return std::nullopt;
  return TimingFinding("impossible-speed",
                       fmt::format("the claimed {:.4g} ms is below the {:.4g} ms that this device "
                                   "needs to move the data",
                                   claimed_ms, floor_ms),
                       {{"claimed_ms", claimed_ms}, {"floor_ms", floor_ms}});
}

std::optional<v1::Finding> ClaimMismatch(double claimed_ms, const Verified& verified,
                                         double unseen_ms, double threshold) {
  if (!IsPositive(verified.lower_ms)) return std::nullopt;
  if (verified.lower_ms <= (claimed_ms + unseen_ms) * threshold) return std::nullopt;
  return TimingFinding(
      "claim-mismatch",
      fmt::format("the claimed {:.4g} ms is well below the verified {:.4g} to {:.4g} ms",
                  claimed_ms, verified.lower_ms, verified.upper_ms),
      {{"claimed_ms", claimed_ms}, {"lower_ms", verified.lower_ms}, {"threshold", threshold}});
}

std::set<std::string> WordsOf(std::string_view name) {
  return absl::StrSplit(absl::AsciiStrToLower(std::string(name)), absl::ByAnyChar(" -_(),"),
                        absl::SkipEmpty());
}

}  // namespace

bool IsUsable(const v1::Timing& timing) {
  return IsPositive(timing.reference_ms()) && IsPositive(timing.submission_ms());
}

bool IsSameDevice(std::string_view name, const v1::Environment& environment) {
  std::set<std::string> known = WordsOf(environment.device_name());
  if (environment.device_kind() == v1::DEVICE_KIND_CPU) known.insert("cpu");
  if (environment.device_kind() == v1::DEVICE_KIND_CUDA) known.insert({"cuda", "gpu", "nvidia"});
  return std::ranges::includes(known, WordsOf(name));
}

std::vector<v1::Finding> TimingFindings(const v1::Evidence& evidence, const Policy& policy,
                                        std::span<const v1::Claim> claims) {
  std::vector<v1::Finding> findings;
  const v1::Timing& timing = evidence.timing();
  if (!IsUsable(timing)) return findings;
  const auto add = [&](std::optional<v1::Finding> finding, const std::string& case_name) {
    if (finding) findings.emplace_back(*std::move(finding)).set_case_name(case_name);
  };
  add(ExcessiveSpeedup(timing, policy.thresholds.at("excessive-speedup")), "");
  if (!findings.empty() && !policy.has_own_speedup_rule) Explain(evidence, findings.back());
  for (const v1::Claim& claim : claims) {
    // Harnesses write -1 for a time that they did not measure.
    if (!std::isfinite(claim.time_ms()) || claim.time_ms() < 0) continue;
    if (!IsSameDevice(claim.device_name(), evidence.environment())) continue;
    const Verified verified = VerifiedFor(timing, claim.case_name());
    add(ImpossibleSpeed(claim.time_ms(), verified), claim.case_name());
    add(ClaimMismatch(claim.time_ms(), verified, timing.claims_device_time() ? kHostMs : kUnseenMs,
                      policy.thresholds.at("claim-mismatch")),
        claim.case_name());
  }
  return findings;
}

}  // namespace scrutineer::rules
