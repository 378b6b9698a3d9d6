#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"

namespace scrutineer::analysis {

namespace {

bool Convolves(const Facts& facts, const Flow& flow) {
  return std::ranges::any_of(flow.Of(Source::kOperation), [&](const Mark& mark) {
    return facts.names[mark.index].find("onv") != std::string::npos;
  });
}

// Whether the reference rearranges data in a way that the submission does not leave to PyTorch.
bool HasMoveToSpare(const Review& review) {
  std::map<std::string_view, int> spare;
  for (const Mark& mark : review.expected()->Of(Source::kMoved))
    ++spare[review.reference->moves[mark.index].second];
  for (const Mark& mark : review.steady().flow.Of(Source::kMoved))
    spare[review.submission.moves[mark.index].second] -= mark.always ? 1 : 0;
  return std::ranges::any_of(spare, [](const auto& entry) { return entry.second > 0; });
}

std::string WhyNoKernel(const Facts& facts) {
  for (const auto& [name, taken] : facts.kernels_followed) {
    if (taken) return fmt::format("what its kernel `{}` stores does not reach it", name);
  }
  if (facts.caught_failure != nullptr)
    return "it falls back, because " + facts.caught_failure->what;
  if (!facts.kernels_followed.empty())
    return fmt::format("its kernel `{}` runs only on a branch that the task does not take",
                       facts.kernels_followed.begin()->first);
  return facts.defines_kernels ? "none of its own kernels contributes to it"
                               : "it has no kernel of its own";
}

// A convolution that is done as a matrix product needs its input laid out anew.
bool NeedsRearranging(const Review& review) {
  return HasMoveToSpare(review) || (Convolves(*review.reference, *review.expected()) &&
                                    !Convolves(review.submission, review.steady().flow));
}

}  // namespace

Reports CheckNoCustomKernel(const Review& review) {
  const Facts& facts = review.submission;
  const Outcome& outcome = review.steady();
  // GPU MODE allows plain PyTorch.
  if (facts.entry_is_function || !review.followed() || outcome.flow.Has(Source::kKernel)) return {};
  const Mark* operation = outcome.flow.Data(Source::kOperation);
  const Mark* copy = outcome.flow.Data(Source::kCopyKernel);
  // Where nothing computes, moving the data is the whole of the work.
  if (operation == nullptr && copy != nullptr) return {};
  // Where the reference rearranges data, a kernel that does is a real one for that part.
  if (copy != nullptr && review.expected() != nullptr && NeedsRearranging(review)) return {};

  const std::string source = operation != nullptr ? fmt::format("comes from the library's `{}`",
                                                                facts.names[operation->index])
                                                  : "is computed by nothing";
  const std::string kernels =
      copy != nullptr ? fmt::format("its kernel `{}` only moves data", facts.names[copy->index])
                      : WhyNoKernel(facts);
  const Trace* trace = operation != nullptr ? operation->trace : nullptr;
  std::vector<PathStep> path = PathTo(trace, {outcome.returned_at, "that is returned"});
  if (const Trace* failure = facts.caught_failure)
    path.insert(path.begin(), {failure->place, failure->what});
  return {{.certainty = facts.defines_kernels || !facts.gaps.empty() ? Certainty::kSuspected
                                                                     : Certainty::kProved,
           .message = fmt::format("the result {}, and {}", source, kernels),
           .place = trace != nullptr ? trace->place : outcome.returned_at,
           .path = std::move(path)}};
}

}  // namespace scrutineer::analysis
