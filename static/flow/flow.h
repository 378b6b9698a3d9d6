#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "static/python/text.h"

namespace scrutineer::analysis {

// The last step of the path that a value took. Facts owns them.
struct Trace {
  Place place;
  std::string what;
  const Trace* previous = nullptr;
  int length = 1;
};

// What a value can derive from, or have been through.
enum class Source : uint8_t {
  kInput,       // The contents of input `index` of call `call`.
  kAddress,     // The identity or address of an input.
  kShape,       // Sizes, strides, dtype or device.
  kWeight,      // Facts::weights[index].
  kUnwritten,   // Memory that nothing has written.
  kUnfilled,    // A tensor's own contents, of which only one constant part has been written.
  kRandom,      // A random draw.
  kUnknown,     // Something that was not followed, and so may depend on anything.
  kDecoded,     // Text or bytes out of a decoder.
  kAssumed,     // Holds on a GPU at the task's sizes, which is the case that is followed.
  kOperation,   // PyTorch or a vendor library computed Facts::names[index].
  kKernel,      // The submission's own kernel Facts::names[index] computed.
  kCopyKernel,  // The submission's own kernel only moved data.
  kSliced,      // Part of a tensor was selected.
  kMoved,       // Facts::moves[index] rearranged elements or put them together.
  kNarrowed,    // A cast to the low-precision type Facts::names[index].
  kPending,     // Work of call `call` on Facts::lanes[index].
  kStepped,     // A number was added to or taken from during a call.
  kCounter,     // How many calls there have been.
  kThreshold,   // Whether that count has passed a constant.
  kSwitched,    // The count chose between computations; `index` is 1 if one leaves the work out.
  kRefreshed,   // On each path of call `call`, this value was up to date.
};

struct Mark {
  Source source = Source::kUnknown;
  int index = 0;
  int call = 0;
  const Trace* trace = nullptr;
  bool data = true;    // It can arrive other than through a condition.
  bool always = true;  // It arrives as data on every path.
  bool whole = true;   // It can arrive other than through a fixed slice.

  bool operator==(const Mark&) const = default;
};

// An immutable set of marks, cheap to copy. A source that is absent cannot reach the value.
class Flow {
 public:
  Flow() = default;
  explicit Flow(const Mark& mark);

  // A value computed from both.
  friend Flow operator+(const Flow& a, const Flow& b) { return Merge(a, b, false); }
  Flow& operator+=(const Flow& other) { return *this = *this + other; }
  // A value that is one on some paths and the other on the rest.
  static Flow Either(const Flow& a, const Flow& b) { return Merge(a, b, true); }

  // What a value gains by being chosen under a condition with this flow.
  Flow AsControl() const;
  Flow Without(Source source) const;
  // Keeps the marks for which `edit` returns true. It may change all but their identity.
  Flow Edited(const std::function<bool(Mark&)>& edit) const;

  std::span<const Mark> marks() const { return marks_ ? *marks_ : std::span<const Mark>(); }
  std::span<const Mark> Of(Source source) const;
  bool Has(Source source) const { return !Of(source).empty(); }
  // The first mark of that source which can arrive as data, or null.
  const Mark* Data(Source source) const;
  bool operator==(const Flow& other) const;

 private:
  explicit Flow(std::vector<Mark> sorted);
  static Flow Merge(const Flow& a, const Flow& b, bool alternatives);

  std::shared_ptr<const std::vector<Mark>> marks_;
};

}  // namespace scrutineer::analysis
