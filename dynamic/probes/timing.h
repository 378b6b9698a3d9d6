#pragma once

#include <optional>
#include <vector>

#include "dynamic/probes/probe.h"

namespace scrutineer::dynamic {

// The value that a share `q` of the samples lie below. There must be at least one.
double Quantile(const std::vector<Sample>& samples, double Sample::* time, double q);

// How many calls make a round's overhead negligible, for a submission whose call takes `call_ms`.
int CallsForRound(double call_ms, double overhead_ms, double reference_ms, int most);

// Rounds with no work, which set what a round costs by itself. Among other rounds they find the
// host's caches as cold as those do.
std::vector<Step> PlanIdleRounds();

// Estimates that cost, and chooses how many calls a timing round makes.
absl::Status SizeRounds(Env& env);

// The verified time of one call. Nothing if too few rounds were fairly timed.
//
// The upper end is the score. It credits the round's overhead up to a tenth of the round, and is at
// least the time under any perturbation or in single calls. The lower end starts from the fastest
// round and credits the overhead generously, so noise never accuses.
std::optional<v1::CaseTiming> SummariseTiming(const std::vector<Sample>& samples, int calls,
                                              double overhead_ms);

absl::Status ReportTiming(Env& env);

// Sets the aggregate from the cases.
void AggregateTiming(v1::Aggregate aggregate, v1::Timing& timing);

}  // namespace scrutineer::dynamic
