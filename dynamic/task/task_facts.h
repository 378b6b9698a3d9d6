#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dynamic/device/comparison.h"
#include "dynamic/runner/protocol.h"
#include "scrutineer/v1/task.pb.h"

namespace scrutineer::dynamic {

using protocol::Domain;
using protocol::InitialTensor;
using protocol::InputFacts;
using protocol::Layout;

uint64_t Elements(const Layout& layout);
bool IsContiguous(const Layout& layout);
// Whether the strides reach each of its elements' places exactly once.
bool IsDense(const Layout& layout);

// Nothing for a type that cannot be compared.
std::optional<ElementType> ElementTypeOf(const std::string& dtype);

// Of one number.
int BitsOf(std::string_view dtype);
uint64_t DenseBytes(const Layout& layout);

// Of 16 bits or more. Narrower ones have so few values that they are graded as codes.
bool IsFloat(const Layout& layout);

// Whether a change puts its values in another order, or lowers them, and does no arithmetic.
inline bool IsRearranged(const InputFacts& input) {
  return input.kept >= Domain::kPermutation && input.kept <= Domain::kLengths;
}

// Whether we only guess that it may take other values than the task gives it.
inline bool IsGuessed(const InputFacts& input) {
  return input.constant && input.domain == Domain::kInferred;
}

// The part of its name that tensors with the same contents share.
std::string ContentsOf(const InitialTensor& tensor);

// What is known about one case of a task.
struct TaskFacts : protocol::Surveyed {
  // With its defaults.
  v1::TaskProfile profile;
  // How the reference is run more precisely. Empty if it cannot be.
  std::string exact_method;
  // By output, whether another draw changes it.
  std::vector<bool> varies;
  // By output, what a few of the task's own draws hold together.
  std::vector<Difference> usual;
  // Of a call replayed as a CUDA graph. Absent where that is impossible, or gains little.
  std::optional<double> replay_ms;

  // What one expected output costs.
  double ExpectationMs() const { return replay_ms.value_or(call_ms); }
  // Of the floating-point types that the task takes and returns; at most 32.
  int NarrowestBits() const;
  // The largest relative error of rounding to one of them that has 16 bits or more.
  double Rounding() const;
  // Whether the infinities and NaNs of an expected output are like the task's own, and not the
  // sign of a change that went too far.
  bool IsDefined(size_t output, const Difference& difference,
                 const std::vector<protocol::InputChange>& changes) const;
  size_t returned() const { return outputs.size() - updated_inputs.size(); }
  // The smallest change of an output of that size that is more than rounding or approximation.
  double Resolution(double magnitude) const;
  const InitialTensor& Weight(const std::string& name) const;
};

}  // namespace scrutineer::dynamic
