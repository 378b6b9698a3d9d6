#pragma once

#include <vector>

#include "static/flow/interpreter.h"
#include "static/native/summary.h"

namespace scrutineer::analysis {

// Native code that the program has built.
struct Library {
  Place PlaceOf(native::Location location) const {
    const bool known =
        location.file >= 0 && location.file < std::ssize(texts) && texts[location.file]->size() > 0;
    return known ? texts[location.file]->PlaceOf(location.offset) : built_at;
  }

  const native::Summary* summary = nullptr;  // Null if its source was not recovered.
  std::vector<const Text*> texts;            // By file of the extension.
  std::vector<Cell*> states;                 // By state of the summary.
  Place built_at;
  std::vector<std::string> bound;  // All its functions, where load_inline made the bindings.
  bool exact = true;               // Whether all of its source is known.
};

// Raises an exception that the program is about to catch, and keeps the reason. False, with nothing
// done, outside a `try`: the dynamic stage then reports the failure itself.
bool FailInTry(Interpreter& in, std::string reason);

// Applies a function's summary to the arguments. `function` is null if the library's summary lacks
// it.
Value CallNative(Interpreter& in, const Library& library, const native::Function* function,
                 const Call& call);

// Turns what native code does to the process into the events that Python would cause.
void RecordEffects(Interpreter& in, const Library& library,
                   const std::vector<native::Effect>& effects);
void RecordGaps(Interpreter& in, const Library& library, const std::vector<native::Gap>& gaps);

}  // namespace scrutineer::analysis
