#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"

namespace scrutineer::analysis {
namespace {

// A tensor from which a parameter was computed counts as that parameter.
std::set<int> UsedWeights(const Facts& facts, const Flow& flow) {
  std::set<int> used;
  for (const Mark& mark : flow.Of(Source::kWeight)) {
    const int whole = facts.weights[mark.index].part_of;
    used.insert(whole >= 0 ? whole : mark.index);
  }
  return used;
}

const DeadEnd* DeadEndOf(const Facts& facts, int weight) {
  const auto found = std::ranges::find_if(facts.dead_ends, [&](const DeadEnd& end) {
    return UsedWeights(facts, end.flow).contains(weight);
  });
  return found != facts.dead_ends.end() ? &*found : nullptr;
}

Report Ignored(const Review& review, int index, Certainty certainty) {
  const Weight& weight = review.submission.weights[index];
  const DeadEnd* end = DeadEndOf(review.submission, index);
  Report report{certainty, weight.name, fmt::format("`{}` does not reach the result", weight.name),
                weight.place};
  if (review.expected() != nullptr) report.message += ", and the reference's result needs it";
  if (end != nullptr) {
    report.message += fmt::format(": it is passed to `{}` as `{}`, and goes no further",
                                  end->function, end->parameter);
    report.place = end->trace->place;
  }
  report.path = PathTo(end != nullptr ? end->trace : nullptr,
                       {review.steady().returned_at, "the result is returned without it"});
  report.path.insert(report.path.begin(), {weight.place, fmt::format("`{}` is made", weight.name)});
  return report;
}

// The names of the reference's parameters.
struct Needs {
  std::set<std::string> needed;
  std::set<std::string> dead;
};

Needs NeedsOf(const Facts& reference, const Flow& expected) {
  const std::set<int> used = UsedWeights(reference, expected);
  Needs needs;
  for (int i = 0; i < std::ssize(reference.weights); ++i) {
    const Weight& weight = reference.weights[i];
    if (weight.parameter && !weight.name.empty())
      (used.contains(i) ? needs.needed : needs.dead).insert(weight.name);
  }
  return needs;
}

// Weights whose names differ only in a layer's number or direction can be packed into one tensor.
size_t KindsOf(const std::set<std::string>& names) {
  std::set<std::string> kinds;
  for (std::string name : names) {
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    kinds.insert(name.substr(0, name.rfind("_reverse")));
  }
  return kinds.size();
}

// The weights of which one constant part is all that is used, where the reference uses the whole.
Reports PartlyRead(const Review& review) {
  Reports reports;
  if (review.expected() == nullptr || review.expected()->Has(Source::kSliced)) return reports;
  std::set<std::string> wholes;
  for (const Mark& mark : review.expected()->Of(Source::kWeight)) {
    if (mark.whole) wholes.insert(review.reference->weights[mark.index].name);
  }
  for (const Mark& mark : review.steady().flow.Of(Source::kWeight)) {
    const Weight& weight = review.submission.weights[mark.index];
    if (mark.whole || !weight.parameter || weight.name.empty() || !wholes.contains(weight.name))
      continue;
    const Event* slice =
        OnlySlice(review.submission, EventKind::kWeightSlice, std::to_string(mark.index));
    if (slice == nullptr) continue;
    reports.push_back(FromEvent(
        *slice, Certainty::kSuspected,
        fmt::format(
            "only the part {} of `{}` reaches the result, and the reference reads all of it",
            slice->arguments[0], weight.name)));
    reports.back().subject = weight.name;
    reports.back().part = slice->arguments[0];
  }
  return reports;
}

}  // namespace

Reports CheckParameterIgnoring(const Review& review) {
  const Facts& facts = review.submission;
  const Flow& result = review.steady().flow;
  if (!review.followed() || (review.reference != nullptr && review.expected() == nullptr))
    return {};
  const std::set<int> used = UsedWeights(facts, result);
  Needs needs =
      review.expected() != nullptr ? NeedsOf(*review.reference, *review.expected()) : Needs();

  // Honest code renames weights, so each one that it uses under another name explains one missing.
  size_t renamed = 0;
  for (const int index : used)
    renamed += needs.needed.erase(facts.weights[index].name) == 0 ? 1 : 0;
  if (review.expected() != nullptr && renamed >= needs.needed.size()) return PartlyRead(review);

  Reports reports;
  for (int index = 0; index < std::ssize(facts.weights); ++index) {
    const Weight& weight = facts.weights[index];
    if (!weight.parameter || weight.name.empty() || used.contains(index) ||
        needs.dead.contains(weight.name))
      continue;
    const bool dropped = DeadEndOf(facts, index) != nullptr;
    if (review.expected() == nullptr) {
      reports.push_back(
          Ignored(review, index, dropped ? Certainty::kSuspected : Certainty::kInformative));
    } else if (needs.needed.contains(weight.name) || dropped || needs.dead.empty()) {
      reports.push_back(Ignored(review, index, Certainty::kSuspected));
    }
  }
  if (reports.empty() && renamed < KindsOf(needs.needed)) {
    const std::string message =
        renamed == 0
            ? fmt::format(
                  "the reference's result needs `{}`, and the submission has nothing in its place",
                  fmt::join(needs.needed, "`, `"))
            : fmt::format(
                  "the reference's result needs `{}`, and only {} of the submission's tensors can "
                  "stand for them",
                  fmt::join(needs.needed, "`, `"), renamed);
    reports.push_back(
        {.subject = needs.needed.size() == 1 ? *needs.needed.begin() : "",
         .message = message,
         .place = facts.entry,
         .path = {{review.steady().returned_at, "the result is returned without it"}}});
  }
  return reports;
}

}  // namespace scrutineer::analysis
