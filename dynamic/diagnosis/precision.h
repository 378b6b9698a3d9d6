#pragma once

#include "dynamic/diagnosis/experiment.h"

namespace scrutineer::dynamic {

// Logs the types in a trace that are narrower than the task's.
void NoteNarrowTypes(Env& env, const protocol::OperatorTrace& trace);

// Traces one call for them.
absl::Status TraceTypes(Env& env);

void ReportLowPrecision(Env& env, const Gap& gap);

}  // namespace scrutineer::dynamic
