#include "dynamic/task/task_facts.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace scrutineer::dynamic {

uint64_t Elements(const Layout& layout) {
  return std::accumulate(layout.shape.begin(), layout.shape.end(), uint64_t{1},
                         std::multiplies<>());
}

bool IsContiguous(const Layout& layout) {
  int64_t step = 1;
  for (size_t dim = layout.shape.size(); dim-- > 0; step *= layout.shape[dim]) {
    if (layout.shape[dim] > 1 && layout.strides[dim] != step) return false;
  }
  return true;
}

bool IsDense(const Layout& layout) {
  if (layout.strides.size() != layout.shape.size()) return false;
  if (Elements(layout) == 0) return true;
  std::multimap<int64_t, int64_t> by_stride;
  for (size_t dim = 0; dim < layout.shape.size(); ++dim) {
    if (layout.shape[dim] > 1) by_stride.emplace(layout.strides[dim], layout.shape[dim]);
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

bool IsFloat(const Layout& layout) {
  return ElementTypeOf(layout.dtype).value_or(ElementType::kUint8) <= ElementType::kFloat64;
}

std::string ContentsOf(const InitialTensor& tensor) {
  return tensor.name.substr(0, tensor.name.find('#'));
}

double TaskFacts::Resolution(double magnitude) const {
  return 3 * std::clamp(profile.relative_tolerance(), 1e-4, 1e-2) * magnitude;
}

const InitialTensor& TaskFacts::Weight(const std::string& name) const {
  return *std::ranges::find(weights, name, &InitialTensor::name);
}

}  // namespace scrutineer::dynamic
