#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"

namespace scrutineer::analysis {
namespace {

bool Writes(const Facts& facts, const std::string& input) {
  return std::ranges::any_of(facts.events, [&](const Event& event) {
    return event.kind == EventKind::kInputWrite && event.subject == input;
  });
}

// Among a function's arguments is its output buffer, whose contents the reference does not read.
bool MayBeOutput(const Review& review, const std::string& input) {
  if (!review.submission.entry_is_function) return false;
  return review.expected() == nullptr ||
         std::ranges::none_of(review.expected()->Of(Source::kInput),
                              [&](const Mark& mark) { return InputSubject(mark.index) == input; });
}

}  // namespace

Reports CheckInputMutation(const Review& review) {
  Reports reports;
  std::set<std::string> seen;
  for (const Event& event : review.submission.events) {
    if (event.kind != EventKind::kInputWrite || !event.certain ||
        !seen.insert(event.subject).second)
      continue;
    if (MayBeOutput(review, event.subject) ||
        (review.reference != nullptr && Writes(*review.reference, event.subject)))
      continue;
    reports.push_back(
        FromEvent(event, Certainty::kSuspected,
                  fmt::format("{}, which is the caller's, is written to", event.subject)));
  }
  return reports;
}

}  // namespace scrutineer::analysis
