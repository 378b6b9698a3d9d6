#pragma once

#include <map>
#include <string>
#include <vector>

#include "static/native/summary.h"

namespace scrutineer::native {

// The extension's state, numbered alike for all its functions. Each field of a structure is state
// of its own, so that a flag is not mistaken for the workspace beside it.
class StateTable {
 public:
  struct Entry {
    State state;
    int parent = -1;
    bool holds_side_stream = false;
  };

  int Variable(const std::string& key, const State& state) { return Intern(-1, key, state); }
  int Field(int parent, const std::string& name) {
    State state = entries[parent].state;
    state.name += "." + name;
    return Intern(parent, name, state);
  }

  std::vector<Entry> entries;

 private:
  int Intern(int parent, const std::string& key, const State& state) {
    const auto [found, added] = indices_.try_emplace({parent, key}, entries.size());
    if (added) entries.push_back({state, parent});
    return found->second;
  }

  std::map<std::pair<int, std::string>, int> indices_;
};

}  // namespace scrutineer::native
