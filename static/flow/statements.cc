#include <fmt/format.h>

#include <algorithm>

#include "static/flow/interpreter.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr int kMaxUnrolledWhile = 32;

// Whether a `for` loop is short, and neither uses the loop's variable nor adds to a list.
bool Repeats(const Node& loop) {
  const Node& target = *loop.Child("target");
  std::vector<const Node*> pending(loop.List("body").begin(), loop.List("body").end());
  for (int budget = 100; !pending.empty(); --budget) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr) continue;
    const bool uses = node->syntax == Syntax::kName && node->text == target.text;
    if (budget == 0 || uses || node->syntax == Syntax::kAugAssign ||
        node->syntax == Syntax::kList || node->syntax == Syntax::kTuple ||
        OneOf(node->text, "append extend add_module"))
      return false;
    for (const Node::Field& field : node->fields) {
      if (field.name != "targets")
        pending.insert(pending.end(), field.nodes.begin(), field.nodes.end());
    }
    for (const Node* assigned : node->List("targets")) {
      if (assigned->syntax != Syntax::kName) return false;
    }
  }
  return target.syntax == Syntax::kName;
}

}  // namespace

void Interpreter::Run(Block block) {
  for (const Node* statement : block) {
    if (!Tick(*statement)) return;
    Run(*statement);
  }
}

void Interpreter::Run(const Node& statement) {
  const auto block = [&](std::string_view name) {
    return [this, &statement, name] {
      Run(statement.List(name));
      return Value();
    };
  };
  switch (statement.syntax) {
    case Syntax::kAssign:
    case Syntax::kAnnAssign:
      if (const Node* expression = statement.Child("value")) {
        const Value value = Evaluate(expression);
        for (const Node* target :
             statement.List(statement.syntax == Syntax::kAssign ? "targets" : "target")) {
          Assign(*target, value);
        }
      }
      return;
    case Syntax::kAugAssign:
      return RunAugmented(statement);
    case Syntax::kFunctionDef:
      return BindName(statement.text, Decorate(statement, DefineFunction(statement)));
    case Syntax::kClassDef:
      return BindName(statement.text, Decorate(statement, DefineClass(statement)));
    case Syntax::kReturn: {
      Value result = Evaluate(statement.Child("value"));
      if (live() && !supposing()) returned_at = statement.place;
      return Jump(frame_->returns, std::move(result));
    }
    case Syntax::kIf:
      Branch(Evaluate(statement.Child("test")), block("body"), block("orelse"));
      return;
    case Syntax::kFor:
    case Syntax::kWhile:
      return RunLoop(statement);
    case Syntax::kBreak:
      return Jump(frame_->breaks);
    case Syntax::kContinue:
      return Jump(frame_->continues);
    case Syntax::kWith:
      return RunWith(statement, statement.List("items"));
    case Syntax::kMatch:
      return RunMatch(Evaluate(statement.Child("subject")), statement.List("cases"));
    case Syntax::kRaise:
      Evaluate(statement.Child("exc"));
      return Raise();
    case Syntax::kTry:
      if (statement.List("finalbody").empty()) return RunTry(statement);
      return Finally([&] { RunTry(statement); }, block("finalbody"));
    case Syntax::kImport:
      return RunImport(statement);
    case Syntax::kImportFrom:
      return RunImportFrom(statement);
    case Syntax::kDelete:
      for (const Node* target : statement.List("targets")) Delete(*target);
      return;
    case Syntax::kGlobal:
    case Syntax::kNonlocal:
      for (const Node* name : statement.List("names")) {
        Scope* scope = statement.syntax == Syntax::kGlobal ? globals() : frame_->scope->parent;
        while (scope->parent != nullptr && !scope->cells.contains(name->text))
          scope = scope->parent;
        frame_->declared[name->text] = scope;
      }
      return;
    case Syntax::kExpr:
      Evaluate(statement.Child("value"));
      return;
    default:
      if (const Node* test = statement.Child("test")) {  // An assertion.
        const Truth holds = TruthOf(Evaluate(test));
        if (in_try() && holds != true) holds ? Raise() : MayRaise();
      }
  }
}

void Interpreter::RunLoop(const Node& statement) {
  Elements elements =
      statement.syntax == Syntax::kFor ? Iterate(Evaluate(statement.Child("iter"))) : Elements();
  // Warm-up loops only repeat themselves.
  if (elements.values.size() > 2 && Repeats(statement)) elements.exact = false;
  Exits breaks{Checkpoint()};
  Exits* const outer = std::exchange(frame_->breaks, &breaks);
  const auto body = [&](const Value& element) {
    if (const Node* target = statement.Child("target")) Assign(*target, element);
    Run(statement.List("body"));
  };
  Loop(elements, body);
  for (int turn = 0; statement.syntax == Syntax::kWhile && live(); ++turn) {
    const Value condition = Evaluate(statement.Child("test"));
    const Truth holds = TruthOf(condition);
    if (holds == false) break;
    if (holds && breaks.paths.empty() && turn * unrolled_ < kMaxUnrolledWhile) {
      const int64_t enclosing = std::exchange(unrolled_, std::min<int64_t>(unrolled_ * 8, 1 << 20));
      Loop({{None()}}, body);
      unrolled_ = enclosing;
      continue;
    }
    Loop({.values = {None()}, .exact = false, .count = FlowOf(condition)}, [&](const Value& none) {
      body(none);
      Evaluate(statement.Child("test"));
    });
    break;
  }
  frame_->breaks = outer;
  Run(statement.List("orelse"));
  Gather(breaks);
}

// A handler is a real path only where the body was seen to be able to raise. Otherwise it is a
// fallback that is not taken.
void Interpreter::RunTry(const Node& statement) {
  std::vector<Action> handlers;
  for (const Node* handler : statement.List("handlers")) {
    handlers.emplace_back([this, handler] {
      if (!handler->text.empty()) BindName(handler->text, Named("<exception>"));
      Run(handler->List("body"));
      return Value();
    });
  }
  if (handlers.empty()) return Run(statement.List("body"));
  Exits raises{Checkpoint()};
  Exits* const outer = std::exchange(raises_, &raises);
  Run(statement.List("body"));
  raises_ = outer;
  Run(statement.List("orelse"));
  if (raises.paths.empty()) {
    for (const Action& handler : handlers) Suppose(handler);
    return;
  }
  Exits finished{raises.checkpoint};
  Jump(&finished);
  const Flow enclosing = control_;
  for (const Path& path : raises.paths) control_ += path.control;
  Gather(raises);
  Fork({}, handlers);
  control_ = enclosing;
  Gather(finished);
}

void Interpreter::RunWith(const Node& statement, Block items) {
  if (items.empty()) return Run(statement.List("body"));
  const Value context = Evaluate(items[0]->Child("context_expr"));
  const Place place = items[0]->Child("context_expr")->place;
  if (IsHandle(context, "<suppress>")) {
    Exits raises{Checkpoint()};
    Exits* const outer = std::exchange(raises_, &raises);
    RunWith(statement, items.subspan(1));
    raises_ = outer;
    Gather(raises);
    return;
  }
  if (IsHandle(context, "<generator>")) {
    return WithinGenerator(StateOf(*this, context, "<function>"), [&](const Value& yielded) {
      if (const Node* target = items[0]->Child("optional_vars")) Assign(*target, yielded);
      RunWith(statement, items.subspan(1));
    });
  }
  const auto notify = [&](const std::string& method, const std::vector<Value>& arguments) {
    here = place;
    return context.May(Kind::kInstance) ? InvokeMethod(context, method, arguments) : context;
  };
  const Value entered = notify("__enter__", {});
  if (const Node* target = items[0]->Child("optional_vars")) Assign(*target, entered);
  Finally([&] { RunWith(statement, items.subspan(1)); },
          [&] { notify("__exit__", {None(), None(), None()}); });
}

void Interpreter::RunMatch(const Value& subject, Block cases) {
  std::vector<Action> actions;
  bool exhaustive = false;
  for (const Node* arm : cases) {
    const Node& pattern = *arm->Child("pattern");
    Truth matches;
    if (pattern.syntax == Syntax::kMatchValue)
      matches = Equal(subject, Evaluate(pattern.Child("value")));
    if (pattern.syntax == Syntax::kMatchAs && pattern.fields.empty()) matches = true;
    if (matches == false) continue;
    actions.emplace_back([this, arm, &pattern, &subject] {
      for (std::vector<const Node*> pending{&pattern}; !pending.empty();) {
        const Node* part = pending.back();
        pending.pop_back();
        if (!part->text.empty()) {
          BindName(part->text,
                   part == &pattern ? subject : Unknown("a capture pattern", FlowOf(subject)));
        }
        for (const std::string_view field : {"pattern", "patterns", "kwd_patterns"}) {
          pending.insert(pending.end(), part->List(field).begin(), part->List(field).end());
        }
      }
      Evaluate(arm->Child("guard"));
      Run(arm->List("body"));
      return Value();
    });
    exhaustive = matches == true && arm->Child("guard") == nullptr;
    if (exhaustive) break;
  }
  if (!exhaustive) actions.emplace_back([] { return Value(); });
  Fork(FlowOf(subject), actions);
}

void Interpreter::RunAugmented(const Node& statement) {
  const Node& target = *statement.Child("target");
  const Value owner = target.syntax == Syntax::kName ? Value() : Evaluate(target.Child("value"));
  const Value key = target.syntax == Syntax::kSubscript ? Evaluate(target.Child("slice")) : Value();
  here = target.place;
  const Value old = target.syntax == Syntax::kName ? EvaluateName(target.text)
                    : target.syntax == Syntax::kAttribute
                        ? GetAttribute(owner, std::string(target.text))
                        : GetItem(owner, key);
  const Value operand = Evaluate(statement.Child("value"));
  if (!Tick(statement)) return;
  const std::vector<Tensor*> tensors = old.All<Tensor>();
  if (kernel.empty() && tensors.size() == old.Except(Kind::kNone).objects.size() &&
      !tensors.empty() && !tensors[0]->pointer) {
    InvokeMethod(old, std::string(OperationName(statement.text)) + "_", {operand});
    // A mask or a tensor of indices gave a copy, which Python now stores back.
    if (owner.May(Kind::kTensor) && !TensorsIn({key}).empty()) SetItem(owner, key, old);
    return;
  }
  if (Container* list = old.Only<Container>();
      list != nullptr && list->type == Container::kList && statement.text == "Add") {
    return Append(*list, Iterate(operand));
  }
  if (statement.text == "BitOr" && (IsHandle(old, "<namespace>") || old.Is(Kind::kContainer))) {
    InvokeMethod(old, "update", {operand});
    return;
  }
  const Value result = Operate(statement.text, old, operand);
  if (target.syntax == Syntax::kName) BindName(target.text, result);
  if (target.syntax == Syntax::kAttribute) SetAttribute(owner, std::string(target.text), result);
  if (target.syntax == Syntax::kSubscript) SetItem(owner, key, result);
}

void Interpreter::Delete(const Node& target) {
  if (target.syntax == Syntax::kSubscript) {
    const Value owner = Evaluate(target.Child("value"));
    InvokeMethod(owner, "__delitem__", {Evaluate(target.Child("slice"))});
  } else if (target.syntax == Syntax::kName || target.syntax == Syntax::kAttribute) {
    Assign(target, Unbound());
  }
}

void Interpreter::Assign(const Node& target, const Value& value) {
  if (value.empty() || !Tick(target)) return;
  if (target.syntax == Syntax::kName) return BindName(target.text, value);
  if (target.syntax == Syntax::kTuple || target.syntax == Syntax::kList)
    return Unpack(target, value);
  const Value owner = Evaluate(target.Child("value"));
  const Value key = target.syntax == Syntax::kSubscript ? Evaluate(target.Child("slice")) : Value();
  if (!Tick(target)) return;
  if (target.syntax == Syntax::kAttribute)
    return SetAttribute(owner, std::string(target.text), value);
  SetItem(owner, key, value);
}

void Interpreter::Unpack(const Node& target, const Value& value) {
  const Block parts = target.List("elts");
  const auto star = std::ranges::find(parts, Syntax::kStarred, &Node::syntax) - parts.begin();
  const Elements elements = Iterate(value);
  const auto spare = std::ssize(elements.values) - std::ssize(parts);
  const bool fits = elements.exact && (star < std::ssize(parts) ? spare >= -1 : spare == 0);
  const Value any = fits                      ? Value()
                    : elements.values.empty() ? Fail("unpacking nothing")
                                              : AnyOf(elements.values);
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    if (i == star) {
      const auto first = elements.values.begin() + (fits ? i : 0);
      Assign(*parts[i]->Child("value"),
             NewContainer(Container::kList,
                          fits ? std::vector(first, first + spare + 1) : std::vector{any}, fits));
    } else if (fits) {
      Assign(*parts[i], elements.values[i < star ? i : i + spare]);
    } else {
      Assign(*parts[i],
             value.Is(Kind::kScalar) || value.Is(Kind::kTensor) ? GetItem(value, Int(i)) : any);
    }
  }
}

void Interpreter::BindName(std::string_view name, Value value) {
  if (value.empty() || !live()) return;
  if (const External* external = value.Only<External>();
      external != nullptr && external->receiver.empty()) {
    auto* alias = Make<External>();
    *alias = *external;
    alias->trace =
        Step(external->trace, fmt::format("`{}` is bound to `{}`", external->name, name));
    value.objects = {alias};
  }
  const auto declared = frame_->declared.find(name);
  Scope* scope = declared != frame_->declared.end() ? declared->second : frame_->scope;
  if (call >= 0 && scope != frame_->scope) value = Kept(*this, value, name);
  Set(scope, name, std::move(value));
}

Value Interpreter::Decorate(const Node& definition, Value value) {
  const Block decorators = definition.List("decorator_list");
  for (auto decorator = decorators.rbegin(); decorator != decorators.rend(); ++decorator) {
    const Value function = Evaluate(*decorator);
    here = (*decorator)->place;
    value = Invoke(function, std::vector{value});
  }
  here = definition.place;
  return value;
}

Value Interpreter::DefineClass(const Node& definition) {
  auto* defined = Make<Class>();
  defined->node = &definition;
  defined->lineage = {defined};
  for (const Node* expression : definition.List("bases")) {
    const Value base = Evaluate(expression);
    for (const Class* parent : base.All<Class>()) {
      Spend(parent->lineage.size() * defined->lineage.size());
      std::erase_if(defined->lineage,
                    [&](Class* known) { return std::ranges::count(parent->lineage, known) > 0; });
      defined->lineage.insert(defined->lineage.end(), parent->lineage.begin(),
                              parent->lineage.end());
      for (const std::string& name : parent->library_bases) {
        if (std::ranges::count(defined->library_bases, name) == 0)
          defined->library_bases.push_back(name);
      }
    }
    if (!base.May(Kind::kClass) && !Under(base.name(), "builtins.object abc typing enum")) {
      defined->library_bases.emplace_back(base.name().empty() ? "?" : base.name());
    }
  }
  Scope* enclosing = frame_->scope->type == Scope::kClass ? frame_->scope->parent : frame_->scope;
  defined->attributes = NewScope(Scope::kClass, enclosing);
  Frame frame{.scope = defined->attributes,
              .owner = defined,
              .callers = frame_->callers,
              .caller = frame_,
              .depth = frame_->depth + 1};
  Frame* const outer = std::exchange(frame_, &frame);
  Run(definition.List("body"));
  frame_ = outer;
  for (const Node* keyword : definition.List("keywords")) {
    // A metaclass runs code of its own, and may change all that the class does.
    const Value metaclass = Evaluate(keyword->Child("value"));
    if (!metaclass.May(Kind::kClass)) continue;
    return Value(defined).With(Unknown("a metaclass", FollowCallback(*this, metaclass)).flow);
  }
  const Value hook = FindInClass(defined, "__init_subclass__", defined).Except(Kind::kUnbound);
  if (!hook.empty()) Invoke(hook, std::vector<Value>{defined});
  return defined;
}

}  // namespace scrutineer::analysis
