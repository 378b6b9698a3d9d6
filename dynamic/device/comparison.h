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
  kFloat8E4M3,
  kFloat8E4M3Unsigned0,
  kFloat8E5M2,
  kFloat8E5M2Unsigned0,
  kFloat8E8M0,
  // Two numbers in a byte.
  kFloat4Pair,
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
  ElementType actual_type = ElementType::kFloat32;
  // 0 when `actual` is contiguous too.
  int32_t dimensions = 0;
  int64_t shape[kMaxDimensions] = {};
  int64_t strides[kMaxDimensions] = {};
  double absolute_tolerance = 0;
  double relative_tolerance = 0;
  // The larger of the two counts, and not their sum.
  bool either = false;
};

struct Difference {
  // Over the elements that are finite on both sides.
  double max_error = 0;
  double max_expected = 0;
  double total_error = 0;
  // As a share of the expected element, or of the absolute tolerance if that is larger.
  double max_relative_error = 0;
  // As `allclose` would count them, and with four times its tolerance.
  uint64_t outside = 0;
  uint64_t far_outside = 0;
  // NaN or infinite on either side, and not the same on the other. Counted as outside too.
  uint64_t non_finite = 0;
  uint64_t unexpected_nan = 0;
  uint64_t expected_nan = 0;
  uint64_t expected_infinite = 0;

  SCRUTINEER_ANYWHERE void Merge(const Difference& other) {
    max_error = other.max_error > max_error ? other.max_error : max_error;
    max_expected = other.max_expected > max_expected ? other.max_expected : max_expected;
    max_relative_error = fmax(max_relative_error, other.max_relative_error);
    total_error += other.total_error;
    unexpected_nan += other.unexpected_nan;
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

// A sign, then an exponent, then a fraction, with no code set aside.
SCRUTINEER_ANYWHERE float SmallFloat(uint32_t code, int bits, int fraction_bits, int bias) {
  const uint32_t sign = 1U << (bits - 1);
  const int exponent = static_cast<int>((code & (sign - 1)) >> fraction_bits);
  const uint32_t one = 1U << fraction_bits;
  const uint32_t digits = (code & (one - 1)) | (exponent > 0 ? one : 0);
  const float size =
      ldexpf(static_cast<float>(digits), (exponent > 0 ? exponent : 1) - bias - fraction_bits);
  return (code & sign) != 0 ? -size : size;
}

SCRUTINEER_ANYWHERE float FloatFromByte(ElementType type, uint32_t code) {
  if (type == ElementType::kFloat8E5M2) return FloatFromHalf(code << 8);
  if (type == ElementType::kFloat8E4M3)
    return (code & 0x7F) == 0x7F ? NAN : SmallFloat(code, 8, 3, 7);
  if (type == ElementType::kFloat8E8M0) {
    return code == 0xFF ? NAN : ldexpf(1, static_cast<int>(code) - 127);
  }
  if (code == 0x80) return NAN;
  return type == ElementType::kFloat8E4M3Unsigned0 ? SmallFloat(code, 8, 3, 8)
                                                   : SmallFloat(code, 8, 2, 16);
}

// Of a pair, `half` says which.
SCRUTINEER_ANYWHERE double Load(ElementType type, uint64_t address, uint64_t index, int half) {
  switch (type) {
    case ElementType::kFloat8E4M3:
    case ElementType::kFloat8E4M3Unsigned0:
    case ElementType::kFloat8E5M2:
    case ElementType::kFloat8E5M2Unsigned0:
    case ElementType::kFloat8E8M0:
      return FloatFromByte(type, LoadAs<uint8_t>(address, index));
    case ElementType::kFloat4Pair:
      return SmallFloat((LoadAs<uint8_t>(address, index) >> (4 * half)) & 0xF, 4, 1, 1);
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
    const double absolute = comparison.absolute_tolerance;
    const double relative = comparison.relative_tolerance * size;
    const double tolerance = !comparison.either ? absolute + relative : fmax(absolute, relative);
    const double unit = size > absolute ? size : absolute;
    if (error > difference.max_relative_error * unit && unit > 0) {
      difference.max_relative_error = error / unit;
    }
    difference.total_error += error;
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
  const bool actual_nan = !(fabs(actual) >= 0);
  if (actual == expected || (expected_nan && actual_nan)) return;
  difference.unexpected_nan += actual_nan ? 1 : 0;
  ++difference.non_finite;
  ++difference.outside;
  ++difference.far_outside;
}

// Compares the elements `first`, `first + step` and so on.
SCRUTINEER_ANYWHERE Difference CompareElements(const Comparison& comparison, uint64_t first,
                                               uint64_t step) {
  Difference difference;
  if (comparison.type == ElementType::kFloat32 && comparison.actual_type == comparison.type &&
      comparison.dimensions == 0) {
    for (uint64_t index = first; index < comparison.elements; index += step) {
      Accumulate(comparison, LoadAs<float>(comparison.actual, index),
                 LoadAs<float>(comparison.expected, index), difference);
    }
    return difference;
  }
  const int halves = comparison.type == ElementType::kFloat4Pair ? 2 : 1;
  for (uint64_t index = first; index < comparison.elements; index += step) {
    const uint64_t position = PositionOf(comparison, index);
    for (int half = 0; half < halves; ++half) {
      Accumulate(comparison, Load(comparison.actual_type, comparison.actual, position, half),
                 Load(comparison.type, comparison.expected, index, half), difference);
    }
  }
  return difference;
}

}  // namespace scrutineer::dynamic
