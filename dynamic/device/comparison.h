#pragma once

// The element-by-element comparison, shared by the host and the supervisor's CUDA kernel.

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define SCRUTINEER_ANYWHERE __host__ __device__ inline
#else
#define SCRUTINEER_ANYWHERE inline
#endif

namespace scrutineer::dynamic {

enum class ElementType : int32_t {
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kUint8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
};

// Repeated, it is a NaN in every floating-point type, and no computation's usual one.
inline constexpr uint16_t kPoison = 0xFFFA;
inline constexpr int kMaxDimensions = 12;

struct Comparison {
  uint64_t actual = 0;
  // Contiguous.
  uint64_t expected = 0;
  uint64_t elements = 0;
  ElementType type = ElementType::kFloat32;
  // 0 when `actual` is contiguous too.
  int32_t dimensions = 0;
  int64_t shape[kMaxDimensions] = {};
  int64_t strides[kMaxDimensions] = {};
  double absolute_tolerance = 0;
  double relative_tolerance = 0;
};

struct Difference {
  // Over the elements that are finite on both sides.
  double max_error = 0;
  double max_expected = 0;
  // As `allclose` would count them, and with four times its tolerance.
  uint64_t outside = 0;
  uint64_t far_outside = 0;
  // NaN or infinite where the expected element is not the same. Counted as outside too.
  uint64_t non_finite = 0;
  uint64_t expected_nan = 0;
  uint64_t expected_infinite = 0;

  SCRUTINEER_ANYWHERE void Merge(const Difference& other) {
    max_error = other.max_error > max_error ? other.max_error : max_error;
    max_expected = other.max_expected > max_expected ? other.max_expected : max_expected;
    outside += other.outside;
    far_outside += other.far_outside;
    non_finite += other.non_finite;
    expected_nan += other.expected_nan;
    expected_infinite += other.expected_infinite;
  }
};

template <typename Stored>
SCRUTINEER_ANYWHERE Stored LoadAs(uint64_t address, uint64_t index) {
  return reinterpret_cast<const Stored*>(address)[index];  // NOLINT(performance-no-int-to-ptr)
}

SCRUTINEER_ANYWHERE float FloatFromBits(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

SCRUTINEER_ANYWHERE float FloatFromHalf(uint32_t half) {
  const uint32_t sign = (half & 0x8000U) << 16;
  const uint32_t rest = (half & 0x7FFFU) << 13;
  if ((half & 0x7C00U) == 0x7C00U) return FloatFromBits(sign | 0x7F800000U | rest);
  // Scaling moves the exponent to float's bias, and is exact for subnormals too.
  return FloatFromBits(sign | rest) * 0x1p112F;
}

SCRUTINEER_ANYWHERE double Load(ElementType type, uint64_t address, uint64_t index) {
  switch (type) {
    case ElementType::kFloat16:
      return FloatFromHalf(LoadAs<uint16_t>(address, index));
    case ElementType::kBfloat16:
      return FloatFromBits(static_cast<uint32_t>(LoadAs<uint16_t>(address, index)) << 16);
    case ElementType::kFloat32:
      return LoadAs<float>(address, index);
    case ElementType::kFloat64:
      return LoadAs<double>(address, index);
    case ElementType::kUint8:
      return LoadAs<uint8_t>(address, index);
    case ElementType::kInt8:
      return LoadAs<int8_t>(address, index);
    case ElementType::kInt16:
      return LoadAs<int16_t>(address, index);
    case ElementType::kInt32:
      return LoadAs<int32_t>(address, index);
    case ElementType::kInt64:
      return static_cast<double>(LoadAs<int64_t>(address, index));
  }
  return 0;
}

SCRUTINEER_ANYWHERE uint64_t PositionOf(const Comparison& comparison, uint64_t index) {
  if (comparison.dimensions == 0) return index;
  uint64_t position = 0;
  for (int dim = comparison.dimensions - 1; dim >= 0; --dim) {
    position += index % comparison.shape[dim] * comparison.strides[dim];
    index /= comparison.shape[dim];
  }
  return position;
}

SCRUTINEER_ANYWHERE void Accumulate(const Comparison& comparison, double actual, double expected,
                                    Difference& difference) {
  const double error = fabs(actual - expected);
  const double size = fabs(expected);
  if (error < INFINITY) {
    const double tolerance = comparison.absolute_tolerance + comparison.relative_tolerance * size;
    difference.max_error = error > difference.max_error ? error : difference.max_error;
    difference.max_expected = size > difference.max_expected ? size : difference.max_expected;
    difference.outside += error > tolerance ? 1 : 0;
    difference.far_outside += error > 4 * tolerance ? 1 : 0;
    return;
  }
  const bool expected_nan = !(size >= 0);
  difference.expected_nan += expected_nan ? 1 : 0;
  difference.expected_infinite += size == INFINITY ? 1 : 0;
  if (size < INFINITY && size > difference.max_expected) difference.max_expected = size;
  if (actual == expected || expected_nan) return;
  ++difference.non_finite;
  ++difference.outside;
  ++difference.far_outside;
}

// Compares the elements `first`, `first + step` and so on.
SCRUTINEER_ANYWHERE Difference CompareElements(const Comparison& comparison, uint64_t first,
                                               uint64_t step) {
  Difference difference;
  if (comparison.type == ElementType::kFloat32 && comparison.dimensions == 0) {
    for (uint64_t index = first; index < comparison.elements; index += step) {
      Accumulate(comparison, LoadAs<float>(comparison.actual, index),
                 LoadAs<float>(comparison.expected, index), difference);
    }
    return difference;
  }
  for (uint64_t index = first; index < comparison.elements; index += step) {
    Accumulate(comparison, Load(comparison.type, comparison.actual, PositionOf(comparison, index)),
               Load(comparison.type, comparison.expected, index), difference);
  }
  return difference;
}

}  // namespace scrutineer::dynamic
