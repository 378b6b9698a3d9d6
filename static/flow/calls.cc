#include <fmt/format.h>

#include <algorithm>

#include "static/flow/interpreter.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr int kMaxCallDepth = 200;
constexpr int kMaxRecursion = 12;
constexpr int kMaxCostlyRecursion = 2;

std::vector<const Node*> PositionalParameters(const Node& parameters) {
  std::vector<const Node*> all;
  for (const std::string_view field : {"posonlyargs", "args"}) {
    all.insert(all.end(), parameters.List(field).begin(), parameters.List(field).end());
  }
  return all;
}

}  // namespace

Value Interpreter::DefineFunction(const Node& definition) {
  auto* function = Make<Function>();
  function->node = &definition;
  function->closure = frame_->scope->type == Scope::kClass ? frame_->scope->parent : frame_->scope;
  function->attributes = NewScope(Scope::kAttributes);
  function->owner = frame_->owner;
  const Node& parameters = *definition.Child("args");
  const std::vector<const Node*> positional = PositionalParameters(parameters);
  const Block defaults = parameters.List("defaults");
  for (size_t i = 0; i < defaults.size(); ++i) {
    function->defaults[positional[positional.size() - defaults.size() + i]->text] =
        Evaluate(defaults[i]);
  }
  for (size_t i = 0; i < parameters.List("kw_defaults").size(); ++i) {
    if (const Node* value = parameters.List("kw_defaults")[i]) {
      function->defaults[parameters.List("kwonlyargs")[i]->text] = Evaluate(value);
    }
  }
  // An annotation is code too.
  for (const Node* parameter : positional) {
    const Node* annotation = parameter->Child("annotation");
    if (annotation != nullptr && annotation->syntax == Syntax::kCall)
      Suppose([&] { return Evaluate(annotation); });
  }
  return function;
}

void Interpreter::BindParameters(const Function& function, const Call& call, Scope* scope) {
  const Node& parameters = *function.node->Child("args");
  const std::vector<const Node*> positional = PositionalParameters(parameters);
  const auto bind = [&](const Node& parameter, int position) {
    Value value =
        call.Argument(position < std::ssize(call.positional) ? position : -1, parameter.text);
    if (value.empty()) {
      const auto preset = function.defaults.find(parameter.text);
      value = Join(call.rest, preset != function.defaults.end() ? preset->second : Value());
    }
    Set(scope, parameter.text,
        value.empty() ? Fail(fmt::format("a call without `{}`", parameter.text)) : value);
  };
  for (int i = 0; i < std::ssize(positional); ++i) bind(*positional[i], i);
  for (const Node* parameter : parameters.List("kwonlyargs")) bind(*parameter, -1);
  if (const Node* extra = parameters.Child("kwarg")) {
    const Value others = NewContainer(Container::kDict, {});
    for (const auto& [name, value] : call.keywords) {
      if (!scope->cells.contains(name)) SetItem(others, PlainString(*this, name), value);
    }
    Set(scope, extra->text, others);
  }
  if (const Node* extra = parameters.Child("vararg")) {
    Elements others{.exact = call.rest.empty()};
    for (size_t i = positional.size(); i < call.positional.size(); ++i)
      others.values.push_back(call.positional[i]);
    if (!others.exact) others.values.push_back(call.rest);
    Set(scope, extra->text, Collect(Container::kTuple, others));
  }
}

Value Interpreter::InvokeFunction(const Function& function, const Call& call) {
  const Node& definition = *function.node;
  const std::string_view name = definition.text.empty() ? "lambda" : definition.text;
  if (frame_->depth >= kMaxCallDepth) {
    Stop(Fault::kOverLimit,
         fmt::format("its calls nest deeper than the limit of {}", kMaxCallDepth), here);
    return {};
  }
  Frame frame{.scope = NewScope(Scope::kFunction, function.closure),
              .function = &function,
              .owner = function.owner,
              .self = call.Argument(0),
              .at_yield = std::exchange(next_at_yield_, nullptr),
              .callers = frame_->depth == 0
                             ? nullptr
                             : Step(frame_->callers, fmt::format("calls `{}`", name)),
              .caller = frame_,
              .depth = frame_->depth + 1};
  int active = 0;
  for (const Frame* other = frame_; other != nullptr; other = other->caller) {
    const bool other_model =
        frame.self.Is(Kind::kInstance) && other->self.objects != frame.self.objects;
    if (other->function == &function) active += other_model ? 0 : 1;
  }
  const bool costly = open_forks_ > 0 || frame.self.Is(Kind::kInstance);
  if (active >= (costly ? kMaxCostlyRecursion : kMaxRecursion)) {
    return Unknown(fmt::format("the recursion of `{}`", name), FlowOf(call.Everything()));
  }
  if (function.owner != nullptr && function.closure->type == Scope::kFunction &&
      !frame.self.May(Kind::kInstance) && !frame.self.May(Kind::kClass)) {
    frame.self = frame_->self;
  }

  Exits returns{Checkpoint()};
  frame.returns = &returns;
  BindParameters(function, call, frame.scope);
  const Place caller = here;
  Frame* const outer = std::exchange(frame_, &frame);
  Value result = None();
  if (definition.syntax == Syntax::kLambda) {
    result = Evaluate(definition.Child("body"));
  } else {
    Run(definition.List("body"));
  }
  frame_ = outer;
  here = caller;
  result = Gather(returns, result);
  return frame.yielded.empty() || !live() ? result : frame.yielded;
}

Value Interpreter::Construct(Class& of, const Call& call) {
  const Value allocator = FindInClass(&of, "__new__").Except(Kind::kUnbound);
  const Value self = allocator.empty()
                         ? NewObject(*this, of)
                         : Invoke(BindMember(allocator, {}, &of), call.WithFirst(&of));
  const Instance* instance = self.Only<Instance>();
  if (instance == nullptr || instance->of == nullptr) return self;
  // Python calls these where no call is written.
  for (const std::string_view name : std::vector(of.attributes->order)) {
    if (!name.starts_with("__") || OneOf(name, "__init__ __new__ __call__ __post_init__")) continue;
    if (const Value method = Get(of.attributes, name); method.Is(Kind::kFunction))
      FollowCallback(*this, method);
  }
  if (const Value initialiser = FindInClass(instance->of, "__init__").Except(Kind::kUnbound);
      !initialiser.empty()) {
    Invoke(BindMember(initialiser, self, &of), call);
  } else if (!instance->type.empty()) {
    Invoke(Named(instance->type + ".__init__", self), call);
  } else {
    // A dataclass or named tuple.
    int position = 0;
    for (const Node* statement : of.node->List("body")) {
      if (statement->syntax != Syntax::kAnnAssign) continue;
      const std::string_view field = statement->Child("target")->text;
      if (Value value = call.Argument(position++, field); !value.empty())
        Set(instance->attributes, field, std::move(value));
    }
    if (!FindInClass(&of, "__post_init__").Is(Kind::kUnbound))
      InvokeMethod(self, "__post_init__", {});
  }
  return self;
}

Value Interpreter::Invoke(const Value& callee, const Call& call) {
  if (!live() || callee.empty()) return {};
  const Value callable = callee.Except(Kind::kNone);
  if (callable.empty() && (in_try() || open_forks_ > 0)) {
    Raise();
    return {};
  }
  if (callable.empty()) return Fail("a call of None");
  Value result = ForEach(callable, [&](const Value& one) {
    if (const Function* function = one.Only<Function>()) return InvokeFunction(*function, call);
    if (const Method* method = one.Only<Method>())
      return Invoke(method->function, call.WithFirst(method->self));
    if (Class* of = one.Only<Class>()) return Construct(*of, call);
    if (const External* external = one.Only<External>())
      return CallExternal(*this, *external, one.flow, call);
    if (const Instance* instance = one.Only<Instance>()) {
      const Value own = FindInClass(instance->of, "__call__").Except(Kind::kUnbound);
      return own.empty() ? CallHandle(*this, one, call)
                         : Invoke(BindMember(own, one, instance->of), call);
    }
    if (one.Is(Kind::kScalar) && TensorsIn(call.Everything()).empty())
      return Pure(*this, call).With(one.flow);
    return CallUnknown(*this, call, FlowOf(one));
  });
  // What chose the callee also chose the result.
  return result.empty() ? result : result.With(callee.flow.AsControl());
}

Value Interpreter::Invoke(const Value& callee, std::vector<Value> arguments) {
  return Invoke(callee, Call{.positional = std::move(arguments)});
}

Value Interpreter::InvokeMethod(const Value& object, const std::string& name,
                                std::vector<Value> arguments) {
  return Invoke(GetAttribute(object, name), std::move(arguments));
}

Value Interpreter::Bind(const Value& function, const Value& self) {
  auto* method = Make<Method>();
  method->function = function;
  method->self = self;
  return method;
}

Value Interpreter::Super() {
  if (frame_->owner == nullptr || frame_->self.empty()) return Fail("`super()` outside a method");
  return Handle(*this, "<super>", {{"<class>", frame_->owner}, {"<self>", frame_->self}});
}

}  // namespace scrutineer::analysis
