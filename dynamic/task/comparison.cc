#include "dynamic/task/comparison.h"

#include <algorithm>

namespace scrutineer::dynamic {

absl::StatusOr<Difference> CompareTensors(Device& device, const v1::TaskProfile& profile,
                                          const TensorView& actual, const TensorView& expected) {
  if (actual.layout.shape != expected.layout.shape) {
    ASSIGN_OR_RETURN(Difference whole, CompareTensors(device, profile, expected, expected));
    whole.max_expected = whole.max_error = whole.max_expected > 0 ? whole.max_expected : 1;
    whole.outside = whole.far_outside =
        std::max({Elements(expected.layout), Elements(actual.layout), uint64_t{1}});
    whole.total_error = whole.max_error * static_cast<double>(whole.outside);
    return whole;
  }
  Comparison comparison{.actual = actual.address,
                        .expected = expected.address,
                        .elements = Elements(expected.layout),
                        .type = *ElementTypeOf(expected.layout.dtype),
                        .actual_type = *ElementTypeOf(actual.layout.dtype),
                        .either = profile.checker() == v1::CHECKER_EITHER};
  if (comparison.type <= ElementType::kFloat4Pair) {
    comparison.absolute_tolerance = profile.absolute_tolerance();
    comparison.relative_tolerance = profile.relative_tolerance();
  }
  if (actual.layout.strides != expected.layout.strides && !IsContiguous(actual.layout)) {
    comparison.dimensions = static_cast<int32_t>(actual.layout.shape.size());
    std::ranges::copy(actual.layout.shape, comparison.shape);
    std::ranges::copy(actual.layout.strides, comparison.strides);
  }
  ASSIGN_OR_RETURN(const Difference difference, device.Compare(comparison));
  if (profile.checker() != v1::CHECKER_LARGEST || difference.outside == 0) return difference;
  comparison.absolute_tolerance += comparison.relative_tolerance * difference.max_expected;
  comparison.relative_tolerance = 0;
  return device.Compare(comparison);
}

}  // namespace scrutineer::dynamic
