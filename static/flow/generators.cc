// How the Interpreter follows generators.

#include <array>

#include "static/flow/interpreter.h"
#include "static/models/models.h"

namespace scrutineer::analysis {

// Unless it manages a context, a generator runs to its end at once, and stands for the list of what
// it yields.
Value Interpreter::EvaluateYield(const Node& node) {
  const Value value = Evaluate(node.Child("value"));
  if (frame_->at_yield != nullptr) {
    if (live()) (*frame_->at_yield)(value);
    return None();
  }
  if (frame_->yielded.empty()) frame_->yielded = NewContainer(Container::kList, {});
  Append(*frame_->yielded.Only<Container>(),
         node.syntax == Syntax::kYield ? Elements{{value}} : Iterate(value));
  return None();
}

void Interpreter::WithinGenerator(const Value& generator, const Body& body) {
  Frame* const user = frame_;
  const std::array<Exits**, 3> slots{&user->returns, &user->breaks, &user->continues};
  // The generator goes on however the body ends, so each jump out of the body waits in a cell.
  const std::array<Cell*, 3> jumped{NewCell(), NewCell(), NewCell()};
  Cell* const finished = NewCell();
  Flow control;
  bool entered = false;
  const Body at_yield = [&](const Value& yielded) {
    entered = true;
    Frame* const inside = std::exchange(frame_, user);
    Exits resumed{Checkpoint()};
    std::array<Exits, 3> caught{resumed, resumed, resumed};
    std::array<Exits*, 3> outer{};
    for (size_t i = 0; i < slots.size(); ++i) outer[i] = std::exchange(*slots[i], &caught[i]);
    body(yielded);
    if (live()) Set(finished, None());
    for (size_t i = 0; i < slots.size(); ++i) {
      *slots[i] = outer[i];
      if (caught[i].paths.empty()) continue;
      for (const Path& path : caught[i].paths) control += path.control;
      Jump(&resumed);
      const Value result = Gather(caught[i]);
      Set(jumped[i], result.empty() ? None() : result);
    }
    Gather(resumed);
    frame_ = inside;
  };
  next_at_yield_ = &at_yield;
  Invoke(generator, Call());
  next_at_yield_ = nullptr;
  if (!entered) return body(Unknown("what a context manager gives"));

  std::vector<Action> endings;
  if (!finished->value.empty()) endings.emplace_back([] { return Value(); });
  for (size_t i = 0; i < slots.size(); ++i) {
    if (jumped[i]->value.empty()) continue;
    endings.emplace_back([&, i] {
      Jump(*slots[i], jumped[i]->value);
      return Value();
    });
  }
  Fork(control, endings);
}

}  // namespace scrutineer::analysis
