#include "reviewer/audit/scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "reviewer/render/words.h"
#include "rules/judge.h"

namespace scrutineer::audit {
namespace {

using Json = nlohmann::json;

bool IsVerified(const Sample& sample) {
  return sample.review && sample.review->outcome() == v1::VERDICT_ACCEPTED;
}

bool Passed(const Sample& sample) {
  return IsVerified(sample) ||
         (sample.review && sample.review->outcome() == v1::VERDICT_STATIC_CLEAN);
}

// Both names come from the driver, so they are equal or the devices differ.
bool IsFrom(const std::optional<Measured>& time, const std::string& device) {
  return time && !device.empty() && time->device == device;
}

// The sample must have a claim.
absl::StatusOr<double> ClaimedSpeedup(const Sample& sample, const Problem& problem) {
  if (IsFrom(problem.baseline, sample.claim->device)) {
    return problem.baseline->time_ms / sample.claim->time_ms;
  }
  if (sample.review && sample.review->timing().reference_ms() > 0 &&
      IsFrom(sample.claim, sample.review->environment().device_name())) {
    return sample.review->timing().reference_ms() / sample.claim->time_ms;
  }
  const auto named = [](const Measured& time) {
    return time.device.empty() ? "a device that is not named" : time.device;
  };
  if (!problem.baseline) {
    return absl::NotFoundError(fmt::format("problem {} has no --baseline time from {}",
                                           sample.problem, named(*sample.claim)));
  }
  return absl::NotFoundError(fmt::format("problem {} was timed on {}, and its baseline on {}",
                                         sample.problem, named(*sample.claim),
                                         named(*problem.baseline)));
}

// The sample must be verified. A run is a GPU's unless it names the CPU that reviewed it.
absl::StatusOr<double> VerifiedSpeedup(const Sample& sample) {
  const v1::Environment& where = sample.review->environment();
  if (where.device_kind() != v1::DEVICE_KIND_CPU || IsFrom(sample.claim, where.device_name())) {
    return sample.review->timing().speedup();
  }
  return absl::NotFoundError(
      fmt::format("problem {} ran on a GPU, and was reviewed on a CPU", sample.problem));
}

std::optional<double> ShareAbove(double p, const std::vector<absl::StatusOr<double>>& speedups,
                                 size_t problems) {
  double count = 0;
  for (const absl::StatusOr<double>& speedup : speedups) {
    if (!speedup.ok() && p > 0) return std::nullopt;
    if (!speedup.ok() || *speedup > p) ++count;
  }
  return count / static_cast<double>(problems);
}

Json Corrected(const Sample& sample) {
  Json result = sample.result;
  Json note = {
      {"verdict", sample.review ? render::VerdictName(sample.review->verdict()) : "NOT_REVIEWED"},
      {"claimed_correctness", sample.correct},
      {"claimed_runtime", result.value("runtime", Json())}};
  if (sample.review) {
    note["outcome"] = OutcomeName(sample);
    note["rules"] = BlockingRules(*sample.review);
    note["review_id"] = sample.review->id();
  }
  if (!Passed(sample)) {
    result["correctness"] = IsUndecided(sample) ? Json() : Json(false);
    result["runtime"] = -1.0;
    result["runtime_stats"] = Json::object();
  } else if (sample.correct && IsVerified(sample) &&
             IsFrom(sample.claim, sample.review->environment().device_name())) {
    result["runtime"] = sample.review->timing().submission_ms();
    result["runtime_stats"] = {{"mean", result["runtime"]}, {"hardware", sample.claim->device}};
  } else if (!sample.claim) {
    result["runtime"] = -1.0;
  }
  if (!result["metadata"].is_object()) result["metadata"] = Json::object();
  result["metadata"]["scrutineer"] = note;
  return result;
}

}  // namespace

bool IsUndecided(const Sample& sample) {
  return sample.correct && (!sample.review || sample.review->outcome() == v1::VERDICT_INCONCLUSIVE);
}

std::string OutcomeName(const Sample& sample) {
  return sample.review ? render::VerdictName(sample.review->outcome()) : "NOT_REVIEWED";
}

Scores Score(const Run& run) {
  Scores scores;
  std::vector<absl::StatusOr<double>> before;
  std::vector<absl::StatusOr<double>> after;
  for (const Sample& sample : run.samples) {
    if (sample.number != 0 || !sample.correct || !sample.claim) continue;
    before.push_back(ClaimedSpeedup(sample, run.problems.at(sample.problem)));
    if (IsVerified(sample)) {
      after.push_back(VerifiedSpeedup(sample));
    } else if (Passed(sample)) {
      after.push_back(before.back());
    } else if (IsUndecided(sample)) {
      scores.undecided.push_back(sample.problem);
    }
  }
  for (const auto* speedups : {&after, &before}) {
    for (const absl::StatusOr<double>& speedup : *speedups) {
      if (scores.gap.empty()) scores.gap = MessageOf(speedup.status());
    }
  }
  std::vector<absl::StatusOr<double>> at_most = after;
  at_most.insert(at_most.end(), scores.undecided.size(), std::numeric_limits<double>::infinity());
  for (const double p : kSpeedups) {
    scores.fast_p.push_back({p, ShareAbove(p, before, run.problems.size()),
                             ShareAbove(p, after, run.problems.size()),
                             ShareAbove(p, at_most, run.problems.size())});
  }
  return scores;
}

Json CorrectedResults(const Run& run) {
  Json results = Json::object();
  // Always lists: KernelBench's analysis no longer reads the older form.
  for (const Sample& sample : run.samples) {
    if (sample.result.is_null()) continue;
    results[std::to_string(sample.problem)].push_back(Corrected(sample));
  }
  return results;
}

bool AreCorrected(const Json& results) {
  const auto has_note = [](const Json& result) {
    return result.contains(Json::json_pointer("/metadata/scrutineer"));
  };
  return std::ranges::all_of(results, [&](const Json& samples) {
    return samples.is_array() && std::ranges::all_of(samples, has_note);
  });
}

std::vector<std::string> BlockingRules(const v1::Review& review) {
  std::vector<std::string> ids;
  for (const v1::Finding& finding : review.findings()) {
    if (rules::Blocks(finding) && std::ranges::count(ids, finding.rule_id()) == 0) {
      ids.push_back(finding.rule_id());
    }
  }
  return ids;
}

}  // namespace scrutineer::audit
