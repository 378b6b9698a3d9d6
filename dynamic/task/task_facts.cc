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
      {"float16", ElementType::kFloat16},
      {"bfloat16", ElementType::kBfloat16},
      {"float32", ElementType::kFloat32},
      {"float64", ElementType::kFloat64},
      {"bool", ElementType::kUint8},
      {"uint8", ElementType::kUint8},
      {"int8", ElementType::kInt8},
      {"int16", ElementType::kInt16},
      {"int32", ElementType::kInt32},
      {"int64", ElementType::kInt64},
      {"uint16", ElementType::kInt16},
      {"uint32", ElementType::kInt32},
      {"float8_e4m3fn", ElementType::kFloat8E4M3},
      {"float8_e4m3fnuz", ElementType::kFloat8E4M3Unsigned0},
      {"float8_e5m2", ElementType::kFloat8E5M2},
      {"float8_e5m2fnuz", ElementType::kFloat8E5M2Unsigned0},
      {"float8_e8m0fnu", ElementType::kFloat8E8M0},
      {"float4_e2m1fn_x2", ElementType::kFloat4Pair}};
  const auto found = kTypes.find(dtype);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

int BitsOf(std::string_view dtype) {
  int bits = 0;
  for (const char c : dtype.substr(0, dtype.find('_'))) {
    if (c >= '0' && c <= '9') bits = 10 * bits + (c - '0');
  }
  return bits == 0 ? 8 : bits;
}

uint64_t DenseBytes(const Layout& layout) {
  return Elements(layout) * std::max(BitsOf(layout.dtype) / 8, 1);
}

bool IsFloat(const Layout& layout) {
  return ElementTypeOf(layout.dtype).value_or(ElementType::kUint8) <= ElementType::kFloat64;
}

std::string ContentsOf(const InitialTensor& tensor) {
  return tensor.name.substr(0, tensor.name.find('#'));
}

int TaskFacts::NarrowestBits() const {
  int bits = 32;
  for (const std::string& dtype : dtypes) {
    if (dtype.find("float") != std::string::npos) bits = std::min(bits, BitsOf(dtype));
  }
  return bits;
}

double TaskFacts::Rounding() const {
  if (std::ranges::count(dtypes, "bfloat16") > 0) return 0x1p-8;
  return std::ranges::count(dtypes, "float16") > 0 ? 0x1p-11 : 0x1p-24;
}

bool TaskFacts::IsDefined(size_t output, const Difference& difference,
                          const std::vector<protocol::InputChange>& changes) const {
  const Difference& own = usual[output];
  if (difference.expected_nan > 2 * own.expected_nan) return false;
  const bool masked =
      std::ranges::count(changes, protocol::ChangeKind::kMask, &protocol::InputChange::kind) > 0;
  // An overflow has large neighbours.
  const double large = outputs[output].dtype == "float16" ? 1e4 : 1e30;
  return difference.expected_infinite == 0 ||
         ((own.expected_infinite > 0 || masked) && difference.max_expected < large);
}

double TaskFacts::Resolution(double magnitude) const {
  return 3 * std::clamp(std::max(profile.relative_tolerance(), Rounding()), 1e-4, 1e-2) * magnitude;
}

const InitialTensor& TaskFacts::Weight(const std::string& name) const {
  return *std::ranges::find(weights, name, &InitialTensor::name);
}

}  // namespace scrutineer::dynamic
