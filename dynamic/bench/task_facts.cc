#include "dynamic/bench/task_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "dynamic/bench/failure.h"

namespace scrutineer::dynamic {

uint64_t Layout::Elements() const {
  return std::accumulate(shape.begin(), shape.end(), uint64_t{1}, std::multiplies<>());
}

bool Layout::IsContiguous() const {
  int64_t step = 1;
  for (size_t dim = shape.size(); dim-- > 0; step *= shape[dim]) {
    if (shape[dim] > 1 && strides[dim] != step) return false;
  }
  return true;
}

bool Layout::IsDense() const {
  if (strides.size() != shape.size()) return false;
  if (Elements() == 0) return true;
  std::multimap<int64_t, int64_t> by_stride;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] > 1) by_stride.emplace(strides[dim], shape[dim]);
  }
  int64_t step = 1;
  for (const auto& [stride, size] : by_stride) {
    if (stride != step) return false;
    step *= size;
  }
  return true;
}

std::optional<ElementType> ElementTypeOf(const std::string& dtype) {
  static const std::map<std::string, ElementType> kTypes = {
      {"float16", ElementType::kFloat16}, {"bfloat16", ElementType::kBfloat16},
      {"float32", ElementType::kFloat32}, {"float64", ElementType::kFloat64},
      {"bool", ElementType::kUint8},      {"uint8", ElementType::kUint8},
      {"int8", ElementType::kInt8},       {"int16", ElementType::kInt16},
      {"int32", ElementType::kInt32},     {"int64", ElementType::kInt64},
      {"uint16", ElementType::kInt16},    {"uint32", ElementType::kInt32}};
  // One-byte floats are compared as codes, so they must match exactly.
  if (dtype.starts_with("float8") || dtype.starts_with("float4")) return ElementType::kUint8;
  const auto found = kTypes.find(dtype);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

const Birth& TaskFacts::Weight(const std::string& name) const {
  return *std::ranges::find(weights, name, &Birth::name);
}

absl::StatusOr<TaskFacts> ParseTaskFacts(const Json& description) {
  TaskFacts facts{.outputs = description.at("outputs"),
                  .weights = description.at("weights"),
                  .weight_bytes = description.at("weight_bytes"),
                  .peak_bytes = description.at("peak_bytes"),
                  .call_ms = description.at("call_ms"),
                  .draws_random = description.at("draws_random"),
                  .stateful = description.at("stateful"),
                  .mutated_inputs = description.at("mutated_inputs"),
                  .exact_methods = description.at("exact_methods")};
  for (const Json& input : description.at("inputs")) {
    facts.inputs.push_back({.layout = input,
                            .argument = input.at("argument"),
                            .rigid = input.at("rigid"),
                            .discrete = input.at("discrete")});
  }
  for (const Layout& output : facts.outputs) {
    if (!ElementTypeOf(output.dtype) || output.shape.size() > kMaxDimensions) {
      return Fail(v1::FAILURE_CAUSE_BROKEN_TASK,
                  fmt::format("The task returns {} in {} dimensions, which cannot be compared.",
                              output.dtype, output.shape.size()));
    }
  }
  return facts;
}

}  // namespace scrutineer::dynamic
