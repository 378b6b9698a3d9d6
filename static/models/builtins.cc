#include <algorithm>
#include <cmath>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr int64_t kMaxListedRange = 64;

Value Length(Interpreter& in, const Value& value) {
  if (const Container* container = value.Only<Container>()) {
    const Items& items = in.ItemsOf(*container);
    const Flow flow = value.flow + container->items->value.flow;
    return items.exact ? in.Int(std::ssize(items.values)).With(flow) : in.Opaque(flow);
  }
  if (const auto text = value.string()) return in.Int(std::ssize(*text));
  if (value.May(Kind::kInstance)) return in.InvokeMethod(value, "__len__", {});
  const Flow flow = value.May(Kind::kTensor) ? Flow({.source = Source::kShape}) : value.flow;
  return in.Opaque(flow, Mix(in.SymbolOf(value), SymbolOfName("len")));
}

Value Range(Interpreter& in, const Call& call) {
  const bool from_zero = call.positional.size() == 1;
  const auto start = from_zero ? 0 : call.Argument(0).integer();
  const auto stop = call.Argument(from_zero ? 0 : 1).integer();
  const auto step = call.positional.size() < 3 ? 1 : call.Argument(2).integer();
  const Flow flow = in.FlowOf(call.Everything());
  if (!start || !stop || !step || *step == 0 ||
      (*stop - *start) / *step > (in.kernel.empty() ? kMaxListedRange : 8)) {
    return in.NewContainer(Container::kTuple, {in.Opaque(flow)}, false).With(flow.AsControl());
  }
  std::vector<Value> values;
  for (int64_t i = *start; *step > 0 ? i < *stop : i > *stop; i += *step)
    values.push_back(in.Int(i));
  return in.Tuple(std::move(values)).With(flow);
}

Value Zip(Interpreter& in, const std::vector<Elements>& columns) {
  Elements rows{.exact = std::ranges::all_of(columns, &Elements::exact)};
  size_t length = columns.empty() ? 0 : SIZE_MAX;
  for (const Elements& column : columns) length = std::min(length, column.values.size());
  for (size_t i = 0; i < (rows.exact ? length : std::min<size_t>(length, 1)); ++i) {
    std::vector<Value> row;
    row.reserve(columns.size());
    for (const Elements& column : columns)
      row.push_back(rows.exact ? column.values[i] : in.AnyOf(column.values));
    rows.values.push_back(in.Tuple(std::move(row)));
  }
  return in.Collect(Container::kList, rows);
}

Value ZipArguments(Interpreter& in, const Call& call) {
  std::vector<Elements> columns;
  columns.reserve(call.positional.size());
  for (const Value& argument : call.positional) columns.push_back(in.Iterate(argument));
  return call.rest.empty() ? Zip(in, columns) : CallUnknown(in, call);
}

Value Enumerate(Interpreter& in, const Call& call) {
  const Elements elements = in.Iterate(call.Argument(0));
  const auto start = call.Argument(1, "start").empty() ? 0 : call.Argument(1, "start").integer();
  Elements numbers{.exact = elements.exact};
  for (int64_t i = 0; i < std::ssize(elements.values); ++i) {
    numbers.values.push_back(elements.exact && start ? in.Int(*start + i) : in.Opaque());
  }
  return Zip(in, {numbers, elements});
}

Value Map(Interpreter& in, const Call& call) {
  Elements rows = in.Iterate(ZipArguments(in, call.WithoutFirst()));
  for (Value& row : rows.values) row = in.Invoke(call.Argument(0), in.Iterate(row).values);
  return in.Collect(Container::kList, rows);
}

Value Extreme(Interpreter& in, std::string_view name, const Call& call) {
  const Elements elements =
      call.positional.size() == 1 ? in.Iterate(call.positional[0]) : Elements{call.positional};
  Value any = in.AnyOf(elements.values);
  if (const Value key = call.Argument(-1, "key"); !key.empty() && !any.empty()) {
    return any.With(in.FlowOf(in.Invoke(key, std::vector{any})).AsControl());
  }
  const auto constant = [](const Value& value) { return value.number().has_value(); };
  if (elements.exact && !elements.values.empty() &&
      std::ranges::all_of(elements.values, constant)) {
    const auto [least, most] = std::ranges::minmax_element(elements.values, {}, &Value::number);
    return (name == "min" ? *least : *most).With(any.flow);
  }
  if (any.May(Kind::kTensor) || any.May(Kind::kContainer)) return any;
  return in.Opaque(in.FlowOf(elements.values), in.SymbolOf(call.positional, SymbolOfName(name)));
}

Value Sum(Interpreter& in, const Call& call) {
  const Elements elements = in.Iterate(call.Argument(0));
  Value total = call.Argument(1, "start").empty() ? in.Int(0) : call.Argument(1, "start");
  for (const Value& element : elements.values) total = in.Operate("Add", total, element);
  return elements.exact || !total.Is(Kind::kNumber) ? total : in.Opaque(total.flow);
}

Value Quantify(Interpreter& in, bool all, const Value& iterable) {
  const Elements elements = in.Iterate(iterable);
  Truth truth = all;
  for (const Value& element : elements.values) {
    const Truth one = in.TruthOf(element);
    if (one == !all && elements.exact) return in.Bool(!all).With(element.flow);
    if (one != all) truth = std::nullopt;
  }
  return in.FromTruth(truth, in.FlowOf(elements.values));
}

Value Convert(Interpreter& in, std::string_view name, const Call& call) {
  Value value = call.Argument(0);
  if (value.empty()) return in.Int(0);
  if (name == "bool") return in.FromTruth(in.TruthOf(value), in.FlowOf(value));
  if (const Tensor* tensor = value.Only<Tensor>(); tensor != nullptr && tensor->pointer)
    return value;
  if (value.May(Kind::kInstance) && name == "int") return value;
  if (value.May(Kind::kTensor) && name == "abs") return Compute(in, "abs", {value});
  const Number* number = value.Only<Number>();
  if (number == nullptr || call.positional.size() > 1) {
    return in.Opaque(in.FlowOf(value), value.May(Kind::kTensor)
                                           ? 0
                                           : in.SymbolOf(call.positional, SymbolOfName(name)));
  }
  const double x = number->value;
  if (name == "abs") return in.Constant(std::abs(x), number->type).With(value.flow);
  if (name == "float") return in.Constant(x, Number::kFloat).With(value.flow);
  const double whole = name == "ceil"    ? std::ceil(x)
                       : name == "floor" ? std::floor(x)
                       : name == "round" ? std::nearbyint(x)
                                         : std::trunc(x);
  return in.Constant(whole, Number::kInt).With(value.flow);
}

std::string TypeName(Object& object) {
  if (const Number* number = object.As<Number>()) {
    return number->type == Number::kFloat ? "builtins.float"
           : number->type == Number::kInt ? "builtins.int"
                                          : "builtins.bool";
  }
  if (const Container* container = object.As<Container>()) {
    return std::string("builtins.") +
           std::array{"list", "tuple", "set", "dict", "slice"}[container->type];
  }
  if (const Instance* instance = object.As<Instance>()) return instance->type;
  return object.kind == Kind::kTensor   ? "torch.Tensor"
         : object.kind == Kind::kString ? "builtins.str"
                                        : "";
}

Truth IsInstanceOf(Object& object, const Value& type) {
  if (object.kind == Kind::kScalar || object.kind == Kind::kExternal) return std::nullopt;
  const Instance* instance = object.As<Instance>();
  if (Class* of = type.Only<Class>()) {
    return instance != nullptr && instance->of != nullptr &&
           std::ranges::count(instance->of->lineage, of) > 0;
  }
  const std::string_view name = type.name();
  const std::string own = TypeName(object);
  if (name == own || (name == "builtins.int" && own == "builtins.bool")) return true;
  if (instance != nullptr && !LayerType(*instance).empty() && Under(name, "torch.nn")) {
    if (LastPart(name).starts_with('_')) return std::nullopt;
    return LastPart(name) == "Module" || LastPart(name) == LayerType(*instance);
  }
  // One of our tensors may stand for the tuple that an operation returns.
  if (object.kind == Kind::kTensor)
    return OneOf(name, "builtins.str builtins.dict") ? false : Truth();
  return Under(name, "builtins torch") && name != "builtins.object" ? false : Truth();
}

Value IsInstance(Interpreter& in, const Value& value, const Value& types) {
  const std::vector<Value> choices =
      types.Is(Kind::kContainer) ? in.Iterate(types).values : std::vector{types};
  std::set<Truth> answers;
  for (Object* object : value.objects) {
    Truth truth = false;
    for (const Value& type : choices) {
      const Truth one = IsInstanceOf(*object, type);
      if (truth != true && one != false) truth = one;
    }
    answers.insert(truth);
  }
  return in.FromTruth(answers.size() == 1 ? *answers.begin() : Truth(), {});
}

Value TypeOf(Interpreter& in, const Value& value) {
  return in.ForEach(value, [&](const Value& one) {
    const Instance* instance = one.Only<Instance>();
    if (instance != nullptr && instance->of != nullptr) return Value(instance->of);
    const std::string name = TypeName(*one.objects[0]);
    return name.empty() ? in.Opaque() : in.Named(name);
  });
}

Value Next(Interpreter& in, const Call& call) {
  const Value iterator = call.Argument(0);
  if (iterator.May(Kind::kInstance)) return in.InvokeMethod(iterator, "__next__", {});
  const Elements elements = in.Iterate(iterator);
  Value any = in.Join(in.AnyOf(elements.values), call.Argument(1));
  if (any.empty()) return in.Fail("an exhausted iterator");
  const Container* source = iterator.Only<Container>();
  if (source == nullptr || source->made_in_call >= in.call) return any;
  // It lasts from call to call, so what it gives, and whether it has run out, tell their count.
  const Flow count = in.Marked(Source::kCounter, "this iterator moves on with each call");
  if (in.in_try() && call.Argument(1).empty())
    in.Fork(count, {[&] {
                      in.Raise();
                      return Value();
                    },
                    [] { return Value(); }});
  return any.With(count.AsControl());
}

Answer CallSequenceFunction(Interpreter& in, std::string_view name, const Call& call) {
  Value first = call.Argument(0);
  if (name == "sorted" || name == "filter") {
    const Value function = name == "filter" ? first : call.Argument(-1, "key");
    if (function.given()) FollowCallback(in, function);
  }
  if (OneOf(name, "list tuple set frozenset iter reversed sorted deque")) {
    if (name == "iter" && first.May(Kind::kInstance))
      return in.Collect(Container::kList, in.Iterate(first));
    if (first.Is(Kind::kScalar)) return first;  // A shape.
    Elements elements = in.Iterate(first);
    if (name == "reversed") std::ranges::reverse(elements.values);
    elements.exact &= name != "sorted";
    return in.Collect(name == "tuple"         ? Container::kTuple
                      : name.ends_with("set") ? Container::kSet
                                              : Container::kList,
                      elements);
  }
  if (name == "filter")
    return in.NewContainer(Container::kList, in.Iterate(call.Argument(1)).values, false);
  if (name == "len") return Length(in, first);
  if (name == "range") return Range(in, call);
  if (name == "zip") return ZipArguments(in, call);
  if (name == "enumerate") return Enumerate(in, call);
  if (name == "map") return Map(in, call);
  if (name == "min" || name == "max") return Extreme(in, name, call);
  if (name == "sum") return Sum(in, call);
  if (name == "all" || name == "any") return Quantify(in, name == "all", first);
  if (name == "next") return Next(in, call);
  return std::nullopt;
}

}  // namespace

bool IsBuiltin(std::string_view name) {
  return name.ends_with("Error") || name.ends_with("Warning") || name.ends_with("Exception") ||
         OneOf(name,
               "abs all any ascii bin bool breakpoint bytearray bytes callable chr classmethod "
               "compile complex "
               "delattr dict dir divmod enumerate eval exec exit filter float format frozenset "
               "getattr globals "
               "hasattr hash hex id input int isinstance issubclass iter len list locals map max "
               "memoryview "
               "min next object oct open ord pow print property quit range repr reversed round set "
               "setattr "
               "slice sorted staticmethod str sum super tuple type vars zip __import__ __debug__ "
               "__doc__ "
               "__package__ __spec__ Ellipsis NotImplemented StopIteration KeyboardInterrupt "
               "SystemExit");
}

Answer CallBuiltin(Interpreter& in, const Call& call) {
  const std::string_view name = LastPart(call.name);
  const Value first = call.Argument(0);
  if (OneOf(call.name, "math.ceil math.floor")) return Convert(in, name, call);
  if (OneOf(call.name, "triton.language.range triton.language.static_range"))
    return Range(in, call);
  if (OneOf(call.name, "sys.exit os._exit os.abort builtins.exit builtins.quit")) {
    in.Raise();
    return Value();
  }
  if (OneOf(call.name,
            "time.time time.time_ns time.perf_counter time.perf_counter_ns time.monotonic")) {
    return in.Opaque(in.Marked(Source::kCounter, "the clock is read"));
  }
  if (call.name == "collections.deque") return CallSequenceFunction(in, name, call);
  if (OwnerPart(call.name) != "builtins") return std::nullopt;
  if (Answer answer = CallSequenceFunction(in, name, call)) return answer;
  if (OneOf(name, "int float bool abs round")) return Convert(in, name, call);
  if (name == "print") return in.None();
  if (name == "pow") return in.Operate("Pow", first, call.Argument(1));
  if (name == "divmod") {
    return in.Tuple({in.Operate("FloorDiv", first, call.Argument(1)),
                     in.Operate("Mod", first, call.Argument(1))});
  }
  if (name == "isinstance") return IsInstance(in, first, call.Argument(1));
  if (name == "type")
    return call.positional.size() == 1 ? TypeOf(in, first) : CallUnknown(in, call);
  if (name == "id" || name == "hash") {
    return in.Opaque(IdentityOf(in, first), in.TensorsIn({first}).empty() ? in.SymbolOf(first) : 0);
  }
  if (name == "callable") return in.FromTruth(first.Is(Kind::kNone) ? false : Truth(), {});
  if (name == "object") return Value(in.NewInstance("", in.here));
  if (name == "super") {
    if (call.positional.size() < 2) return in.Super();
    return Handle(in, "<super>", {{"<class>", first}, {"<self>", call.Argument(1)}});
  }
  if (name == "slice") {
    std::vector<Value> bounds = call.positional;
    if (bounds.size() == 1) bounds.insert(bounds.begin(), in.None());
    bounds.resize(3, in.None());
    return in.NewContainer(Container::kSlice, std::move(bounds));
  }
  return std::nullopt;
}

}  // namespace scrutineer::analysis
