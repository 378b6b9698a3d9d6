#include <fmt/format.h>

#include <cstdlib>

#include "static/flow/interpreter.h"
#include "static/models/models.h"

namespace scrutineer::analysis {

Value Interpreter::Evaluate(const Node* node) {
  if (node == nullptr) return None();
  if (!Tick(*node)) return {};
  const auto child = [&](std::string_view name) {
    Value value = Evaluate(node->Child(name));
    here = node->place;
    return value;
  };
  switch (node->syntax) {
    case Syntax::kName:
      return EvaluateName(node->text);
    case Syntax::kAttribute:
      return GetAttribute(child("value"), std::string(node->text));
    case Syntax::kCall:
      return EvaluateCall(*node);
    case Syntax::kSubscript: {
      const Value owner = child("value");
      return GetItem(owner, child("slice"));
    }
    case Syntax::kBinOp: {
      const Value left = child("left");
      return Operate(node->text, left, child("right"));
    }
    case Syntax::kUnaryOp:
      return EvaluateUnary(*node);
    case Syntax::kBoolOp:
      return EvaluateBoolean(node->text == "And", node->List("values"));
    case Syntax::kCompare:
      return EvaluateComparison(*node);
    case Syntax::kIfExp:
      return Branch(child("test"), [&] { return child("body"); }, [&] { return child("orelse"); });
    case Syntax::kNamedExpr: {
      Value value = child("value");
      Assign(*node->Child("target"), value);
      return value;
    }
    case Syntax::kLambda:
      return DefineFunction(*node);
    case Syntax::kList:
      return EvaluateDisplay(*node, Container::kList);
    case Syntax::kTuple:
      return EvaluateDisplay(*node, Container::kTuple);
    case Syntax::kSet:
      return EvaluateDisplay(*node, Container::kSet);
    case Syntax::kDict:
      return EvaluateDictionary(*node);
    case Syntax::kListComp:
    case Syntax::kDictComp:
      return EvaluateComprehension(*node);
    case Syntax::kSlice:
      return NewContainer(Container::kSlice, {child("lower"), child("upper"), child("step")});
    case Syntax::kJoinedStr: {
      Value joined = PlainString(*this, "");
      for (const Node* part : node->List("values"))
        joined = Concatenate(*this, joined, Evaluate(part), false);
      return joined;
    }
    case Syntax::kFormattedValue: {
      const Value value = child("value");
      child("format_spec");
      return ToString(*this, value);
    }
    case Syntax::kAwait:
    case Syntax::kStarred:
      return child("value");
    case Syntax::kYield:
    case Syntax::kYieldFrom:
      return EvaluateYield(*node);
    default:
      return EvaluateLiteral(*node);
  }
}

Value Interpreter::EvaluateLiteral(const Node& node) {
  switch (node.syntax) {
    case Syntax::kString:
    case Syntax::kBytes: {
      auto* string = Make<String>();
      string->text = node.literal;
      return string;
    }
    case Syntax::kInt:
    case Syntax::kFloat:
      return Constant(std::strtod(std::string(node.text).c_str(), nullptr),
                      node.syntax == Syntax::kInt ? Number::kInt : Number::kFloat);
    case Syntax::kBool:
      return Bool(node.text == "True");
    case Syntax::kNone:
      return None();
    case Syntax::kEllipsis:
      return Ellipsis();
    default:
      return node.fields.empty() ? Opaque() : Unknown("a new kind of expression");
  }
}

Value Interpreter::EvaluateName(std::string_view name) {
  const auto declared = frame_->declared.find(name);
  Scope* scope = declared != frame_->declared.end() ? declared->second : frame_->scope;
  for (; scope != nullptr; scope = scope->parent) {
    Value value = Get(scope, name);
    if (value.empty()) continue;
    if (scope->type == Scope::kModule && frame_->function != nullptr && workspace.InTask(here)) {
      facts.task_names_read.emplace(name);
    }
    if (in_try() && scope->cells.find(name)->second->value.May(Kind::kUnbound)) MayRaise();
    return value;
  }
  if (name == "__builtins__") return Named("builtins");
  if (name == "__class__" && frame_->owner != nullptr) return frame_->owner;
  if (IsBuiltin(name))
    return LibraryAttribute(*this, *Named("builtins").Only<External>(), std::string(name));
  if (!starred_modules_.empty()) return Named(fmt::format("{}.{}", starred_modules_.back(), name));
  if (open_forks_ == 0 || open_namespace) return Fail(fmt::format("the undefined name `{}`", name));
  Raise();
  return {};
}

Value Interpreter::EvaluateBoolean(bool conjunction, Block operands) {
  Flow passed;
  for (; operands.size() > 1; operands = operands.subspan(1)) {
    const Value first = Evaluate(operands[0]);
    const Truth truth = TruthOf(first);
    if (truth == conjunction) {
      if (first.flow.Has(Source::kAssumed)) passed = Flow({.source = Source::kAssumed});
      continue;
    }
    if (truth || !live()) return first.With(passed);
    const Flow condition = FlowOf(first);
    const bool boolean =
        operands[0]->syntax == Syntax::kCompare || operands[0]->syntax == Syntax::kUnaryOp;
    const auto decided = [&] {
      return conjunction || boolean ? Bool(!conjunction).With(condition)
                                    : first.Except(Kind::kNone);
    };
    return Fork(condition,
                {decided, [&] { return EvaluateBoolean(conjunction, operands.subspan(1)); }})
        .With(passed);
  }
  return Evaluate(operands[0]).With(passed);
}

Value Interpreter::EvaluateUnary(const Node& node) {
  Value operand = Evaluate(node.Child("operand"));
  if (!Tick(node) || node.text == "UAdd") return operand;
  if (node.text == "Not") {
    const Truth truth = TruthOf(operand);
    return truth ? Bool(!*truth).With(operand.flow) : Opaque(FlowOf(operand));
  }
  return node.text == "USub" ? Operate("Mult", operand, Int(-1)) : Operate("Sub", Int(-1), operand);
}

Value Interpreter::EvaluateComparison(const Node& node) {
  Value left = Evaluate(node.Child("left"));
  Value result;
  for (size_t i = 0; i < node.List("ops").size(); ++i) {
    Value right = Evaluate(node.List("comparators")[i]);
    if (!Tick(node)) return {};
    const Value link = Compare(node.List("ops")[i]->text, left, right);
    if (result.empty() || TruthOf(result) == true || TruthOf(link) == false) {
      result = link.With(result.flow);
    } else if (TruthOf(result) != false) {
      result = Opaque(FlowOf({result, link}));
    }
    left = std::move(right);
  }
  return result;
}

Value Interpreter::EvaluateDisplay(const Node& node, Container::Type type) {
  Elements all;
  for (const Node* element : node.List("elts")) {
    Value value = Evaluate(element);
    if (element->syntax != Syntax::kStarred) {
      all.values.push_back(std::move(value));
      continue;
    }
    const Elements more = Iterate(value);
    all.values.insert(all.values.end(), more.values.begin(), more.values.end());
    all.exact &= more.exact;
  }
  return Collect(type, all);
}

Value Interpreter::EvaluateDictionary(const Node& node) {
  Items items;
  for (size_t i = 0; i < node.List("values").size(); ++i) {
    const Node* key = node.List("keys")[i];
    if (key != nullptr) items.keys.push_back(Evaluate(key));
    const Value value = Evaluate(node.List("values")[i]);
    if (key != nullptr) {
      items.values.push_back(value);
      continue;
    }
    const Items more = EntriesOf(*this, value);
    items.keys.insert(items.keys.end(), more.keys.begin(), more.keys.end());
    items.values.insert(items.values.end(), more.values.begin(), more.values.end());
    items.exact &= more.exact;
  }
  Value dictionary = NewContainer(Container::kDict, {});
  SetItems(*dictionary.Only<Container>(), std::move(items));
  return dictionary;
}

void Interpreter::Generate(Block generators, const std::function<void()>& emit) {
  if (generators.empty()) return emit();
  const Node& generator = *generators[0];
  Loop(Iterate(Evaluate(generator.Child("iter"))), [&](const Value& element) {
    Assign(*generator.Child("target"), element);
    const Block conditions = generator.List("ifs");
    Branch(
        conditions.empty() ? Bool(true) : EvaluateBoolean(true, conditions),
        [&] {
          Generate(generators.subspan(1), emit);
          return Value();
        },
        [] { return Value(); });
  });
}

Value Interpreter::EvaluateComprehension(const Node& node) {
  const bool dictionary = node.syntax == Syntax::kDictComp;
  Value result = NewContainer(dictionary ? Container::kDict : Container::kList, {});
  Scope* const outer = std::exchange(frame_->scope, NewScope(Scope::kFunction, frame_->scope));
  Generate(node.List("generators"), [&] {
    const Value first = Evaluate(node.Child(dictionary ? "key" : "elt"));
    if (dictionary) return SetItem(result, first, Evaluate(node.Child("value")));
    Append(*result.Only<Container>(), {{first}});
  });
  frame_->scope = outer;
  return result;
}

Value Interpreter::EvaluateCall(const Node& node) {
  const Value callee = Evaluate(node.Child("func"));
  Call arguments;
  for (const Node* argument : node.List("args")) {
    const Value value = Evaluate(argument);
    const Elements more = argument->syntax == Syntax::kStarred ? Iterate(value) : Elements{{value}};
    if (more.exact && arguments.rest.empty()) {
      arguments.positional.insert(arguments.positional.end(), more.values.begin(),
                                  more.values.end());
    } else {
      arguments.rest = Join(arguments.rest, AnyOf(more.values));
    }
  }
  for (const Node* keyword : node.List("keywords")) {
    const Value value = Evaluate(keyword->Child("value"));
    if (!keyword->text.empty()) {
      arguments.keywords.emplace_back(keyword->text, value);
      continue;
    }
    const Items entries = EntriesOf(*this, value);
    for (size_t i = 0; i < entries.keys.size(); ++i) {
      if (std::optional<std::string> name = entries.keys[i].string()) {
        arguments.keywords.emplace_back(*std::move(name), entries.values[i]);
      } else {
        arguments.rest = Join(arguments.rest, entries.values[i]);
      }
    }
  }
  return Tick(node) ? Invoke(callee, arguments) : Value();
}

}  // namespace scrutineer::analysis
