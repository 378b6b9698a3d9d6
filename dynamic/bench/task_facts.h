#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dynamic/bench/channel.h"
#include "dynamic/device/comparison.h"

namespace scrutineer::dynamic {

// How a tensor lies in memory. Strides count elements.
struct Layout {
  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  uint64_t bytes = 0;
  // From the start of its call's slots in an arena.
  uint64_t offset = 0;

  uint64_t Elements() const;
  bool IsContiguous() const;
  // Whether the strides reach each of its elements' places exactly once.
  bool IsDense() const;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Layout, dtype, shape, strides, bytes, offset)

// Nothing for a type that cannot be compared.
std::optional<ElementType> ElementTypeOf(const std::string& dtype);

struct InputFacts {
  Layout layout;
  // Which argument of the call it is, or is inside.
  int argument = 0;
  // No perturbation keeps its structure, so it is only drawn again.
  bool rigid = false;
  bool discrete = false;
};

// A tensor as a constructor created it (runner/births.py).
struct Birth {
  // Its contents' fingerprint, "#", and how many like it came before.
  std::string name;
  int64_t elements = 0;
  int dimensions = 0;
  // The value of all its elements, or empty.
  std::string constant;
  // The names under which the finished model holds it.
  std::vector<std::string> holders;
  bool is_parameter = false;

  std::string Contents() const { return name.substr(0, name.find('#')); }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Birth, name, elements, dimensions, constant, holders,
                                   is_parameter)

// What the reference runner found out about one case of a task.
struct TaskFacts {
  std::vector<InputFacts> inputs;
  std::vector<Layout> outputs;
  std::vector<Birth> weights;
  uint64_t weight_bytes = 0;
  // What one call allocates at most. Known only on a GPU.
  uint64_t peak_bytes = 0;
  double call_ms = 0;
  // Of the same call replayed as a CUDA graph. Absent where that is impossible, or gains little.
  std::optional<double> replay_ms;
  bool draws_random = false;
  // Its result depends on earlier calls.
  bool stateful = false;
  // By input, whether the reference writes to it.
  std::vector<bool> mutated_inputs;
  std::vector<std::string> exact_methods;

  // What one expected output costs.
  double ExpectationMs() const { return replay_ms.value_or(call_ms); }
  const Birth& Weight(const std::string& name) const;
};

absl::StatusOr<TaskFacts> ParseTaskFacts(const Json& description);

}  // namespace scrutineer::dynamic
