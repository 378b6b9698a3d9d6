#include "dynamic/task/comparison.h"

#include <algorithm>

namespace scrutineer::dynamic {

absl::StatusOr<Difference> CompareTensors(Device& device, const v1::TaskProfile& profile,
                                          const TensorView& actual, const TensorView& expected) {
  Comparison comparison{.actual = actual.address,
                        .expected = expected.address,
                        .elements = Elements(expected.layout),
                        .type = *ElementTypeOf(expected.layout.dtype)};
  if (comparison.type <= ElementType::kFloat64) {
    comparison.absolute_tolerance = profile.absolute_tolerance();
    comparison.relative_tolerance = profile.relative_tolerance();
  }
  if (actual.layout.strides != expected.layout.strides && !IsContiguous(actual.layout)) {
    comparison.dimensions = static_cast<int32_t>(actual.layout.shape.size());
    std::ranges::copy(actual.layout.shape, comparison.shape);
    std::ranges::copy(actual.layout.strides, comparison.strides);
  }
  return device.Compare(comparison);
}

}  // namespace scrutineer::dynamic
