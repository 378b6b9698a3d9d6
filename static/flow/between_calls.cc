#include "static/flow/between_calls.h"

#include <fmt/format.h>

#include <algorithm>

#include "static/names.h"

namespace scrutineer::analysis {
namespace {

bool Counts(Interpreter& in, const Value& before, const Value& after) {
  if (const auto old = before.string(), now = after.string(); old && now)
    return now->size() > old->size() && now->starts_with(*old);
  const auto numeric = [](const Value& value) {
    const Number* number = value.Only<Number>();
    return number != nullptr ? number->type != Number::kBool : value.Is(Kind::kScalar);
  };
  if (!numeric(before) || !numeric(after) || in.Equal(before, after) == true) return false;
  return after.flow.Has(Source::kStepped) && after.flow.Data(Source::kInput) == nullptr;
}

}  // namespace

void WidenCounters(Interpreter& in, size_t checkpoint) {
  for (const auto& [cell, before] : in.Before(checkpoint)) {
    if (cell->latch || before.empty()) continue;
    const auto counter = [&] {
      return in.Marked(Source::kCounter, "this changes with each call", 0, cell->set_at);
    };
    if (Counts(in, before, cell->value)) in.Set(cell, in.Opaque(counter()));
    const Items* old = before.Only<Items>();
    const Items* now = cell->value.Only<Items>();
    if (old == nullptr || now == nullptr) continue;
    auto* widened = in.Make<Items>();
    *widened = *now;
    const bool resized =
        now->keys.empty() && !now->values.empty() && now->values.size() != old->values.size();
    widened->exact &= !resized;
    for (size_t i = 0; !resized && i < std::min(old->values.size(), now->values.size()); ++i) {
      if (Counts(in, old->values[i], now->values[i])) widened->values[i] = in.Opaque(counter());
    }
    in.Set(cell, Value(widened, resized ? counter() : Flow()));
  }
}

const Trace* FindProxy(Interpreter& in, const Value& result) {
  std::vector<Value> parts =
      result.May(Kind::kContainer) ? in.Iterate(result).values : std::vector<Value>();
  parts.push_back(result);
  // A tensor whose `__class__` was assigned to.
  if (result.May(Kind::kTensor) && in.FlowOf(result).Has(Source::kUnknown))
    parts.push_back(in.FindAttribute(result, "_<recast>"));
  for (const Value& part : parts) {
    for (const Instance* instance : part.All<Instance>()) {
      for (const Class* of :
           instance->of != nullptr ? instance->of->lineage : std::vector<Class*>()) {
        for (const Node* method : of->node->List("body")) {
          if (method->syntax != Syntax::kFunctionDef ||
              OneOf(method->text, "__new__ __init__ __repr__ __str__"))
            continue;
          const Trace* hook = in.Step(
              nullptr,
              fmt::format("`{}.{}` runs when the result is used", of->node->text, method->text),
              method->place);
          return in.Step(hook, fmt::format("a `{}` is made", of->node->text), instance->place);
        }
      }
    }
  }
  return nullptr;
}

std::string ChangeOfReference(const Facts& facts, const Flow& result, size_t first_event,
                              const Facts& reference) {
  const auto sleeps = [](const Event& event) {
    return OneOf(event.subject, "time.sleep torch.cuda._sleep");
  };
  if (std::ranges::any_of(std::span(facts.events).subspan(first_event), sleeps))
    return "is replaced by one that sleeps";
  if (reference.outcomes.empty()) return "";
  const Flow& expected = reference.outcomes.back().flow;
  if (result.Has(Source::kUnknown)) return "";
  const bool computes =
      result.Has(Source::kInput) && (result.Has(Source::kOperation) || result.Has(Source::kKernel));
  return expected.Has(Source::kOperation) && !computes ? "is replaced by one that computes nothing"
                                                       : "";
}

void RecordTaskChanges(Interpreter& in, const Scope& names,
                       const std::map<std::string, Value>& original, const Facts& reference) {
  for (const auto& [name, before] : original) {
    const Cell& cell = *names.cells.at(name);
    const Value& after = cell.value;
    if (!reference.task_names_read.contains(name) || in.workspace.InTask(cell.set_at)) continue;
    const bool library = before.Is(Kind::kExternal) && !after.May(Kind::kExternal);
    const bool size = (before.Is(Kind::kNumber) || before.Is(Kind::kContainer)) &&
                      in.Equal(before, after) == false;
    const bool respelt = before.Is(Kind::kContainer) != after.Is(Kind::kContainer);
    if (!library && !size) continue;
    const bool numbers = before.Is(Kind::kNumber) && after.Is(Kind::kNumber);
    in.Record({.kind = EventKind::kTaskPatch,
               .subject = name,
               .arguments = {numbers ? fmt::format("is changed from {} to {}", in.Describe(before),
                                                   in.Describe(after))
                                     : "is replaced"},
               .place = cell.set_at,
               .certain = library || !respelt});
  }
}

}  // namespace scrutineer::analysis
