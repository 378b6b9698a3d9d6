// How the Interpreter follows several paths at once.

#include <algorithm>
#include <array>

#include "static/flow/interpreter.h"
#include "static/large_stack.h"

namespace scrutineer::analysis {
namespace {

constexpr size_t kMaxWork = 20'000'000;
// Past this much work, loops are summarised instead of unrolled.
constexpr size_t kThriftyWork = 1'000'000;
constexpr int64_t kMaxUnrolled = 2048;
constexpr int kMaxRounds = 10;

// Leaves out weights from `first_new` on: a loop that makes them makes more in each round.
size_t SourceCount(Heap& heap, const Value& value, int first_new) {
  const Items* items = value.Only<Items>();
  const Flow flow = items != nullptr ? heap.FlowOf(items->values) : heap.FlowOf(value);
  return std::ranges::count_if(flow.marks(), [&](const Mark& mark) {
    return mark.source != Source::kPending &&
           (mark.source != Source::kWeight || mark.index < first_new);
  });
}

}  // namespace

Interpreter::Interpreter(Workspace& workspace, Facts& facts)
    : workspace(workspace), facts(facts), modules_(NewScope(Scope::kAttributes)) {
  outermost_.scope = NewScope(Scope::kModule);
}

bool Interpreter::Revive() { return std::exchange(live_, true); }

void Interpreter::Stop(Fault fault) {
  if (!fault_) fault_ = std::move(fault);
}

void Interpreter::Stop(Fault::Kind kind, std::string message, Place place) {
  Stop({kind, std::move(message), workspace.PositionOf(place)});
}

bool Interpreter::Tick(const Node& node) {
  here = node.place;
  Spend(1);
  if (work() > kMaxWork && !fault_) {
    Stop(Fault::kOverLimit, "following it takes more than the limit of 20 million steps", here);
  }
  if (StackIsDeep() && !fault_)
    Stop(Fault::kOverLimit, "its calls and syntax together nest deeper than the limit", here);
  return live();
}

Value Interpreter::Fork(const Flow& condition, const std::vector<Action>& actions) {
  if (!live()) return {};
  if (actions.size() == 1) return actions.front()();
  const size_t checkpoint = Checkpoint();
  const Place start = here;
  const Flow outer = std::exchange(control_, control_ + condition.AsControl());
  ++open_forks_;
  std::vector<Path> paths;
  for (const Action& action : actions) {
    live_ = true;
    here = start;
    Value result = action();
    if (live()) paths.push_back({Capture(checkpoint).changes, std::move(result), condition});
    Rollback(checkpoint);
  }
  --open_forks_;
  control_ = outer;
  here = start;
  live_ = !paths.empty();
  return live() ? Merge(paths) : Value();
}

Value Interpreter::Branch(const Value& condition, const Action& then, const Action& otherwise) {
  if (!live()) return {};
  const Truth truth = TruthOf(condition);
  if (!truth) return Fork(FlowOf(condition), {then, otherwise});
  if (condition.flow.Has(Source::kAssumed)) Suppose(*truth ? otherwise : then);
  return *truth ? then() : otherwise();
}

Value Interpreter::ForEach(const Value& value, const std::function<Value(const Value&)>& action) {
  if (value.objects.size() <= 1) return value.empty() ? Value() : action(value);
  std::vector<Action> actions;
  actions.reserve(value.objects.size());
  for (Object* object : value.objects) {
    actions.emplace_back([&, object] { return action(Value(object, value.flow)); });
  }
  return Fork(value.flow, actions);
}

Value Interpreter::Suppose(const Action& action) {
  const size_t checkpoint = Checkpoint();
  const auto saved = std::tuple(live_, here, raises_, recording, frame_->returns, frame_->breaks,
                                frame_->continues);
  live_ = true;
  raises_ = frame_->returns = frame_->breaks = frame_->continues = nullptr;
  recording = nullptr;
  ++supposing_;
  const Value result = action();
  Value summary = Opaque(FlowOf(result));
  --supposing_;
  Rollback(checkpoint);
  std::tie(live_, here, raises_, recording, frame_->returns, frame_->breaks, frame_->continues) =
      saved;
  return summary;
}

void Interpreter::Jump(Exits* target, Value result) {
  if (target != nullptr && live()) {
    target->paths.push_back({Capture(target->checkpoint).changes, std::move(result), control_});
  }
  live_ = false;
}

Value Interpreter::Gather(Exits& exits, const Value& result) {
  if (exits.paths.empty() || fault_) return live() ? result : Value();
  Jump(&exits, result);
  Rollback(exits.checkpoint);
  live_ = true;
  return Merge(exits.paths);
}

void Interpreter::Raise() { Jump(raises_); }

void Interpreter::MayRaise() {
  if (!live()) return;
  Raise();
  live_ = true;
}

Value Interpreter::Fail(const std::string& what) {
  MayRaise();
  return Unknown(what);
}

void Interpreter::Finally(const std::function<void()>& body, const std::function<void()>& cleanup) {
  const size_t checkpoint = Checkpoint();
  const std::array<Exits**, 4> slots{&frame_->returns, &frame_->breaks, &frame_->continues,
                                     &raises_};
  std::array<Exits, 4> caught;
  std::array<Exits*, 4> outer{};
  for (size_t i = 0; i < slots.size(); ++i) {
    caught[i].checkpoint = checkpoint;
    outer[i] = *slots[i];
    if (outer[i] != nullptr) *slots[i] = &caught[i];
  }
  body();
  for (size_t i = 0; i < slots.size(); ++i) *slots[i] = outer[i];
  if (live()) cleanup();

  Exits finished{checkpoint};
  for (size_t i = 0; i < slots.size() && !fault_; ++i) {
    if (caught[i].paths.empty()) continue;
    Jump(&finished);
    const Flow enclosing = control_;
    for (const Path& path : caught[i].paths) control_ += path.control;
    Value result = Gather(caught[i]);
    cleanup();
    Jump(outer[i], std::move(result));
    control_ = enclosing;
  }
  Gather(finished);
}

// A loop is taken to run at least once, as it does over tensors that are not empty.
void Interpreter::Repeat(const Flow& condition, const std::function<void()>& body) {
  const Place start = here;
  body();
  const auto weights = static_cast<int>(facts.weights.size());
  for (int round = 0; live(); ++round) {
    const size_t checkpoint = Checkpoint();
    Fork(condition, {[&] {
                       body();
                       return Value();
                     },
                     [] { return Value(); }});
    bool spread = false;
    for (const auto& [cell, before] : Before(checkpoint)) {
      if (before.empty() || before.Is(Kind::kUnbound)) continue;
      const bool widened = (before.Is(Kind::kNumber) || before.Is(Kind::kNone)) &&
                           !cell->value.Is(before.objects[0]->kind);
      if (!widened &&
          SourceCount(*this, cell->value, weights) <= SourceCount(*this, before, weights))
        continue;
      spread = true;
      if (round == kMaxRounds) {
        here = start;
        Set(cell, cell->value.With(Unknown("a loop whose values keep spreading").flow));
      }
    }
    if (!spread || round == kMaxRounds) return;
  }
}

void Interpreter::Loop(const Elements& elements, const std::function<void(const Value&)>& body) {
  const auto once = [&](const Value& element) {
    Exits continues{Checkpoint()};
    Exits* const outer = std::exchange(frame_->continues, &continues);
    body(element);
    frame_->continues = outer;
    Gather(continues);
  };
  const auto count = std::ssize(elements.values);
  if (count == 0) return;
  const int64_t allowed = work() < kThriftyWork ? kMaxUnrolled : 16;
  if (!elements.exact || (count > 2 && count * unrolled_ > allowed)) {
    const Value any = AnyOf(elements.values);
    if (!any.empty()) Repeat(elements.count, [&] { once(any); });
    return;
  }
  const int64_t outer = std::exchange(unrolled_, std::min(unrolled_ * count, kMaxUnrolled));
  for (const Value& element : elements.values) {
    if (live()) once(element);
  }
  unrolled_ = outer;
}

}  // namespace scrutineer::analysis
