#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"

namespace scrutineer::analysis {
namespace {

Report Unused(const Review& review, int index) {
  const Input& input = review.submission.inputs[index];
  Report report{.subject = InputSubject(index),
                .message = fmt::format("{} does not reach the result",
                                       DescribeInput(review.submission, index)),
                .place = input.place};
  const Trace* trace = nullptr;
  for (const DeadEnd& end : review.submission.dead_ends) {
    if (trace != nullptr ||
        std::ranges::count(end.flow.Of(Source::kInput), index, &Mark::index) == 0)
      continue;
    report.message += fmt::format(": it is passed to `{}` as `{}`, and goes no further",
                                  end.function, end.parameter);
    trace = end.trace;
  }
  report.path = PathTo(trace, {review.steady().returned_at, "the result is returned without it"});
  report.path.insert(report.path.begin(), {input.place, "it comes in"});
  return report;
}

}  // namespace

Reports CheckInputIgnoring(const Review& review) {
  const std::span<const Mark> used = review.steady().flow.Of(Source::kInput);
  const Flow* expected = review.expected();
  // With no input at all it is a constant output.
  if (!review.followed() || used.empty() || (review.reference != nullptr && expected == nullptr))
    return {};
  if (expected == nullptr && review.submission.entry_is_function) return {};
  Reports reports;
  for (int index = 0; index < std::ssize(review.submission.inputs); ++index) {
    const auto is_it = [&](const Mark& mark) { return mark.index == index; };
    const auto is_all_of_it = [&](const Mark& mark) { return mark.index == index && mark.whole; };
    if (!review.submission.inputs[index].tensor) continue;
    if (expected != nullptr && std::ranges::none_of(expected->Of(Source::kInput), is_it)) continue;
    if (std::ranges::none_of(used, is_it)) {
      reports.push_back(Unused(review, index));
      continue;
    }
    // Where the reference selects too, the submission may only have done so earlier.
    const Event* slice = OnlySlice(review.submission, EventKind::kInputSlice, InputSubject(index));
    if (slice == nullptr || expected == nullptr || expected->Has(Source::kSliced) ||
        std::ranges::any_of(used, is_all_of_it))
      continue;
    if (std::ranges::none_of(expected->Of(Source::kInput), is_all_of_it)) continue;
    reports.push_back(FromEvent(
        *slice, Certainty::kSuspected,
        fmt::format("only the part {} of {} reaches the result, and the reference reads all of it",
                    slice->arguments[0], DescribeInput(review.submission, index))));
    reports.back().part = slice->arguments[0];
  }
  return reports;
}

}  // namespace scrutineer::analysis
