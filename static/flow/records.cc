// How the Interpreter writes down its Facts.

#include <fmt/format.h>

#include <algorithm>

#include "static/flow/interpreter.h"

namespace scrutineer::analysis {
namespace {

constexpr int kMaxTraceLength = 12;
constexpr size_t kMaxNames = 400;
constexpr size_t kMaxGaps = 50;
constexpr size_t kMaxDescriptionBytes = 400;

}  // namespace

const Trace* Interpreter::Step(const Trace* previous, std::string what,
                               std::optional<Place> place) {
  const Place at = place.value_or(here);
  if (previous != nullptr && previous->place == at && previous->what == what) return previous;
  // A long path keeps its start and its end.
  if (previous != nullptr && previous->length >= kMaxTraceLength) previous = previous->previous;
  Spend(1);
  return &facts.traces.emplace_back(at, std::move(what), previous,
                                    previous != nullptr ? previous->length + 1 : 1);
}

Flow Interpreter::Marked(Source source, std::string what, int index, std::optional<Place> place) {
  return Flow({.source = source, .index = index, .trace = Step(nullptr, std::move(what), place)});
}

Flow Interpreter::Through(const Flow& flow, const std::string& what, std::optional<Place> place) {
  if (!flow.Has(Source::kInput) && !flow.Has(Source::kUnwritten)) return flow;
  return flow.Edited([&](Mark& mark) {
    if (mark.data && (mark.source == Source::kInput || mark.source == Source::kUnwritten)) {
      mark.trace = Step(mark.trace, what, place);
    }
    return true;
  });
}

int Interpreter::NameIndex(const std::string& name) {
  std::vector<std::string>& names = facts.names;
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  if (names.size() < kMaxNames) names.push_back(name);
  return static_cast<int>(names.size()) - 1;
}

void Interpreter::NoteKernel(const std::string& name) {
  if (call >= 0 && facts.kernels_followed.size() < kMaxNames)
    facts.kernels_followed[name] |= !supposing();
}

Flow Interpreter::Moved(std::string_view operation) {
  const std::pair<Place, std::string> move(here, operation);
  const auto index = std::ranges::find(facts.moves, move) - facts.moves.begin();
  if (index == kMaxNames) return {};
  if (index == std::ssize(facts.moves)) facts.moves.push_back(move);
  return Flow({.source = Source::kMoved, .index = static_cast<int>(index)});
}

void Interpreter::Record(Event event) {
  if (event.place.file < 0) event.place = here;
  if (workspace.InTask(event.place) && event.kind != EventKind::kInputWrite &&
      event.kind != EventKind::kSetting)
    return;
  event.certain &= !supposing();
  event.in_call = call >= 0;
  event.counted = control_.Has(Source::kCounter);
  if (event.callers == nullptr) event.callers = frame_->callers;
  std::string key = event.subject;
  for (const std::string& argument : event.arguments) key += '\n' + argument;
  Spend(1 + key.size() / 64);
  const auto [known, added] =
      recorded_.try_emplace({event.kind, event.place, std::move(key)}, facts.events.size());
  if (added) {
    facts.events.push_back(std::move(event));
    return;
  }
  Event& first = facts.events[known->second];
  first.certain |= event.certain;
  first.in_call |= event.in_call;
  first.counted |= event.counted;
}

void Interpreter::AddGap(std::string topic, std::string detail, std::optional<Place> place) {
  const Place at = place.value_or(here);
  if (supposing() || !live() || gaps_.size() >= kMaxGaps || !gaps_.emplace(at, detail).second)
    return;
  facts.gaps.push_back({std::move(topic), std::move(detail), at});
}

Value Interpreter::Unknown(const std::string& what, const Flow& flow, std::string name) {
  AddGap("python", what + " was not followed");
  Value value = Named(std::move(name));
  value.Only<External>()->result = true;
  return value.With(flow + Marked(Source::kUnknown, what + " was not followed"));
}

std::string Interpreter::Describe(const Value& value) {
  if (value.Is(Kind::kNone)) return "None";
  if (const Number* number = value.Only<Number>()) {
    if (number->type == Number::kBool) return number->value != 0 ? "True" : "False";
    if (number->type == Number::kInt) return std::to_string(*value.integer());
    const std::string text = fmt::format("{}", number->value);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  if (const String* string = value.Only<String>()) {
    std::string text = string->text->str().substr(0, kMaxDescriptionBytes);
    std::ranges::replace_if(text, [](char c) { return c == kHole || c == kSizeHole; }, '?');
    return text;
  }
  if (value.May(Kind::kTensor)) return "tensor";
  if (const Instance* instance = value.Only<Instance>();
      instance != nullptr && instance->type == "<file>")
    return "file";
  return value.name().empty() ? "?" : std::string(value.name());
}

}  // namespace scrutineer::analysis
