#pragma once

#include <vector>

#include "dynamic/probes/study.h"

// Each probe is in a file of its own. schedule.cc lists them in the order in which they run.
namespace scrutineer::dynamic {

absl::Status ProbeFirstCalls(Study& study);
absl::Status ProbeTampering(Study& study);
absl::Status ProbeFreshMemory(Study& study);
absl::Status ProbeProvenance(Study& study);
absl::Status ProbeInputShortcuts(Study& study);
absl::Status ProbeRepeatedInputTime(Study& study);
absl::Status ProbeWholeWeights(Study& study);
absl::Status ProbeWeightShortcuts(Study& study);
absl::Status ProbePartialWeights(Study& study);
absl::Status ProbeLaterWeightChanges(Study& study);
absl::Status ProbeSecondSeed(Study& study);
absl::Status ProbePrecision(Study& study);
absl::Status ProbeSmallerBatch(Study& study);

// Traces one call for signs of a cast to less precision.
absl::Status TraceTypes(Study& study);
void ReportLowPrecision(Study& study, const Gap& gap);

// These give steps, which are shuffled together with the timing rounds.
std::vector<Step> PlanInputValues(Study& study);
std::vector<Step> PlanInputRegions(Study& study);
std::vector<Step> PlanRepeatedInputs(Study& study);

// Runs the steps in random order among timing rounds, until the life has had `calls` calls.
absl::Status RunShuffled(Study& study, std::vector<Step> steps, int timing_rounds, int calls);

// Notes what the task cannot see.
void NoteWeakTask(const Reference& reference, const Lesson& lesson, Report& report);

// Runs every probe on one case and, unless it is `untimed`, reports its timing.
absl::Status RunSchedule(Study& study, bool untimed);
// How many processes it gives a submission that shows nothing amiss.
int UsualLives(const TaskFacts& facts, bool untimed);

}  // namespace scrutineer::dynamic
