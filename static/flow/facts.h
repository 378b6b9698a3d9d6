#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "static/flow/flow.h"

namespace scrutineer::analysis {

// `subject` and `arguments` read "?" where they are not constant.
enum class EventKind {
  kImport,          // `subject` is the module.
  kCall,            // Of something that the submission does not define, by its resolved name.
  kNativeCall,      // The same from C++.
  kPatch,           // Replaces the library attribute `subject`.
  kTaskPatch,       // Replaces `subject` in the task; arguments[0] says how.
  kSetting,         // Leaves the process-wide setting `subject` at arguments[0].
  kInspection,      // Reaches for `subject`, a part of the process that is not its own.
  kFileRead,        // `subject` is the path.
  kFileWrite,       // `subject` is the path.
  kProcess,         // `subject` is the program, and `arguments` the rest of the command.
  kNetwork,         // Native code opens a connection through `subject`.
  kHiddenCode,      // Runs or loads what `subject` describes, which cannot be read.
  kInputWrite,      // Stores into the input `subject`.
  kInputSlice,      // Takes the fixed part arguments[0] of the input `subject`.
  kWeightSlice,     // The same of the weight whose index is `subject`.
  kSideStream,      // Puts work on another stream.
  kSkippedInput,    // A branch on native state leaves out the work on the input `subject`.
  kCountedWork,     // A branch on a native call counter changes the work.
  kPinning,         // Asks through `subject` that data stay in L2.
  kDetachedThread,  // Native code starts a thread with `subject`, and does not wait for it.
};

struct Event {
  EventKind kind = EventKind::kCall;
  std::string subject;
  std::vector<std::string> arguments;
  Place place;
  const Trace* origin = nullptr;   // How the submission came by the subject.
  const Trace* callers = nullptr;  // How control got here.
  // False in a handler or callback that may never run, and where the subject is one of several.
  bool certain = true;
  bool in_call = false;  // During a call of the entry point, not while loading or constructing.
  bool counted = false;  // Under a condition on the number of calls.
};

// A tensor that the constructor made.
struct Weight {
  std::string name;  // Dotted, from the model. Empty if the model does not hold it.
  Place place;
  bool parameter = false;  // As opposed to a buffer or a plain tensor.
  int part_of = -1;        // The parameter that was computed from it.
};

struct Input {
  std::string name;  // As the entry point calls it.
  Place place;
  bool tensor = true;
};

// A stream or thread other than the caller's.
struct Lane {
  std::string name;
  Place place;
  bool thread = false;
};

// Contents that were handed to a kernel or native function, and stop there.
struct DeadEnd {
  Flow flow;
  std::string function;
  std::string parameter;
  const Trace* trace = nullptr;
};

// What one call of the entry point gave back.
struct Outcome {
  Flow flow;
  Place returned_at;
  std::set<int> unjoined_lanes;
  // Set if it is an object of the submission's own class, which can compute when it is read.
  const Trace* proxy = nullptr;
};

// Something that was not read or not followed.
struct Gap {
  std::string topic;
  std::string detail;
  Place place;
};

// All that following one program found, with no judgement in it. Move it; marks point into it.
struct Facts {
  Place entry;
  bool entry_is_function = false;
  bool defines_kernels = false;
  bool low_precision_inputs = false;
  std::vector<Input> inputs;
  std::vector<Weight> weights;
  std::vector<Lane> lanes;
  std::vector<std::string> names;
  // The kernels whose stores were followed during a call, whether or not they reach the result, and
  // for each whether it runs on a path that the task takes.
  std::map<std::string, bool> kernels_followed;
  // The operations that rearrange data, one for each place.
  std::vector<std::pair<Place, std::string>> moves;
  // Why a build or a call of an extension must raise an exception that the program catches.
  const Trace* caught_failure = nullptr;
  // Of the first call, the second, and one after any number of others.
  std::vector<Outcome> outcomes;
  std::vector<Event> events;
  std::vector<DeadEnd> dead_ends;
  std::vector<Gap> gaps;
  // The task's module-level names that its own functions read.
  std::set<std::string, std::less<>> task_names_read;
  std::deque<Trace> traces;
};

inline std::string InputSubject(int index) { return "input " + std::to_string(index); }

}  // namespace scrutineer::analysis
