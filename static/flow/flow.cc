#include "static/flow/flow.h"

#include <algorithm>
#include <utility>

namespace scrutineer::analysis {
namespace {

uint64_t Identity(const Mark& mark) {
  return uint64_t{static_cast<uint8_t>(mark.source)} << 48 |
         uint64_t{static_cast<uint32_t>(mark.index)} << 16 | static_cast<uint16_t>(mark.call);
}

int Length(const Trace* trace) { return trace != nullptr ? trace->length : 0; }

}  // namespace

Flow::Flow(const Mark& mark) : Flow(std::vector<Mark>{mark}) {}

Flow::Flow(std::vector<Mark> sorted) {
  if (!sorted.empty()) marks_ = std::make_shared<const std::vector<Mark>>(std::move(sorted));
}

Flow Flow::Merge(const Flow& a, const Flow& b, bool alternatives) {
  if (a.marks_ == b.marks_) return a;
  if (!alternatives && (!a.marks_ || !b.marks_)) return a.marks_ ? a : b;
  std::span<const Mark> left = a.marks();
  std::span<const Mark> right = b.marks();
  std::vector<Mark> merged;
  merged.reserve(std::max(left.size(), right.size()) + 1);
  while (!left.empty() || !right.empty()) {
    const auto order = left.empty()    ? std::strong_ordering::greater
                       : right.empty() ? std::strong_ordering::less
                                       : Identity(left[0]) <=> Identity(right[0]);
    Mark mark = order <= 0 ? left[0] : right[0];
    if (order == 0) {
      const Mark& other = right[0];
      if (std::pair(other.data, Length(other.trace)) > std::pair(mark.data, Length(mark.trace))) {
        mark.trace = other.trace;
      }
      mark.data |= other.data;
      mark.whole |= other.whole;
      mark.always = alternatives ? mark.always && other.always : mark.always || other.always;
    } else if (alternatives) {
      mark.always = false;
    }
    merged.push_back(mark);
    if (order <= 0) left = left.subspan(1);
    if (order >= 0) right = right.subspan(1);
  }
  return std::ranges::equal(merged, a.marks()) ? a : Flow(std::move(merged));
}

Flow Flow::Edited(const std::function<bool(Mark&)>& edit) const {
  std::vector<Mark> kept;
  kept.reserve(marks().size());
  for (Mark mark : marks()) {
    if (edit(mark)) kept.push_back(mark);
  }
  return std::ranges::equal(kept, marks()) ? *this : Flow(std::move(kept));
}

Flow Flow::AsControl() const {
  return Edited([](Mark& mark) {
    mark.data = mark.always = false;
    switch (mark.source) {
      case Source::kInput:
      case Source::kAddress:
      case Source::kWeight:
      case Source::kCounter:
      case Source::kThreshold:
      case Source::kKernel:
      case Source::kUnknown:
        return true;
      default:
        return false;
    }
  });
}

Flow Flow::Without(Source source) const {
  return Has(source) ? Edited([&](const Mark& mark) { return mark.source != source; }) : *this;
}

std::span<const Mark> Flow::Of(Source source) const {
  return std::ranges::equal_range(marks(), source, {}, &Mark::source);
}

const Mark* Flow::Data(Source source) const {
  for (const Mark& mark : Of(source)) {
    if (mark.data) return &mark;
  }
  return nullptr;
}

bool Flow::operator==(const Flow& other) const {
  return marks_ == other.marks_ || std::ranges::equal(marks(), other.marks());
}

}  // namespace scrutineer::analysis
