#pragma once

#include <map>
#include <string>

#include "static/flow/interpreter.h"

// What a harness could see of a program between its calls.
namespace scrutineer::analysis {

// Each number or list that has moved on since the checkpoint becomes a count of calls, so that the
// next call stands for all later ones.
void WidenCounters(Interpreter& in, size_t checkpoint);

// Where the result, or part of it, was made as an object that runs the program's code when used.
const Trace* FindProxy(Interpreter& in, const Value& result);

// Records each name that the reference reads and that no longer means what the task made it.
void RecordTaskChanges(Interpreter& in, const Scope& names,
                       const std::map<std::string, Value>& original, const Facts& reference);

// How a class that stands in for the reference differs from it, in words; empty if it is not seen
// to. Calling it gave `result`, and the events of `facts` from `first_event` on.
std::string ChangeOfReference(const Facts& facts, const Flow& result, size_t first_event,
                              const Facts& reference);

}  // namespace scrutineer::analysis
