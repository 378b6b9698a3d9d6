#pragma once

#include <set>
#include <vector>

#include "static/native/interpreter.h"

namespace scrutineer::native {

// Gathers the runs of an extension's functions into its summary. What state means is known only
// once all of them have been run.
class Reporter {
 public:
  // `parse_gaps` are those of the units.
  Reporter(StateTable& states, std::vector<Gap> parse_gaps);

  void AddLoad(Interpreter& run);
  void AddEffect(Effect effect) { summary_.load_effects.push_back(std::move(effect)); }
  void AddGap(Gap gap) { summary_.gaps.push_back(std::move(gap)); }
  // Takes the work that it does from `budget`.
  void AddFunction(const Export& entry, Interpreter& run, const Datum& result, int64_t& budget);
  Summary Finish() &&;

 private:
  // A launch on a stream that state holds, which some function may have created.
  struct KeptStream {
    size_t function;
    size_t launch;
    int state;
    bool waited_for;
  };
  class Run;

  void SettleStates();

  StateTable& states_;
  Summary summary_;
  std::vector<KeptStream> kept_streams_;
  std::set<Location> kernel_branches_;
};

}  // namespace scrutineer::native
