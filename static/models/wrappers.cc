// Decorators, and other functions that take a function and give back what behaves like it.

#include <algorithm>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr std::string_view kTransparent =
    "torch.compile torch.jit.script torch.jit.script_method torch.jit.trace torch.jit.trace_module "
    "torch.jit.freeze torch.jit.optimize_for_inference torch.jit.export torch.jit.ignore "
    "torch.jit.unused "
    "torch.jit.script_if_tracing torch.cuda.make_graphed_callables "
    "torch.cuda.graphs.make_graphed_callables "
    "torch._dynamo.disable torch._dynamo.allow_in_graph torch.compiler.disable "
    "torch.compiler.allow_in_graph "
    "torch.fx.symbolic_trace torch.amp.custom_fwd torch.amp.custom_bwd torch.cuda.amp.custom_fwd "
    "torch.cuda.amp.custom_bwd torch.autograd.function.once_differentiable torch.nn.DataParallel "
    "dataclasses.dataclass abc.abstractmethod typing.final "
    "typing.no_type_check "
    "functools.update_wrapper types.FunctionType weakref.proxy";
constexpr std::string_view kDecoratorFactories =
    "functools.wraps torch._dynamo.optimize triton.autotune triton.heuristics "
    "torch.library.register_fake "
    "torch.library.impl_abstract";
constexpr std::string_view kInertContexts =
    "torch.no_grad torch.enable_grad torch.inference_mode torch.set_grad_enabled "
    "torch.autograd.no_grad "
    "torch.cuda.device torch.backends.cuda.sdp_kernel torch.jit.fuser "
    "torch.nn.attention.sdpa_kernel torch.jit.optimized_execution torch.cuda.nvtx.range "
    "torch.profiler.record_function torch.autograd.profiler.record_function contextlib.nullcontext "
    "warnings.catch_warnings threading.Lock threading.RLock";

bool IsCallable(const Value& value) {
  return value.May(Kind::kFunction) || value.May(Kind::kMethod) || value.May(Kind::kClass) ||
         value.May(Kind::kInstance) || value.May(Kind::kExternal) || value.May(Kind::kContainer);
}

// A traced, scripted or copied module keeps its attributes as they are now. So a model that holds
// its own trace does not call itself.
Value Snapshot(Interpreter& in, const Value& value) {
  const Instance* original = value.Only<Instance>();
  if (original == nullptr || (original->of == nullptr && LayerType(*original).empty()))
    return value;
  Instance* copy = in.NewInstance(original->type, original->place);
  copy->of = original->of;
  for (const std::string_view name : original->attributes->order) {
    in.Set(copy->attributes, name, original->attributes->cells.find(name)->second->value);
  }
  in.Spend(original->attributes->order.size());
  return copy;
}

Value Memoise(Interpreter& in, const Value& function) {
  return Handle(in, "<memoised>",
                {{"<function>", function}, {"<results>", in.NewContainer(Container::kDict, {})}});
}

Value CallMemoised(Interpreter& in, Call call) {
  const Value results = StateOf(in, call.receiver, "<results>");
  const Value function = StateOf(in, std::exchange(call.receiver, {}), "<function>");
  const Value key = in.Tuple(call.Everything());
  Value known = in.LookUp(*results.All<Container>().front(), key);
  if (!known.May(Kind::kUnbound)) return known;
  const Value result = in.Invoke(function, call);
  in.SetItem(results, key, Kept(in, result, "the function's cache"));
  return in.Join(known.Except(Kind::kUnbound), result);
}

Value CallPartial(Interpreter& in, const Call& call) {
  Call whole{.positional = in.Iterate(StateOf(in, call.receiver, "<arguments>")).values,
             .keywords = call.keywords,
             .rest = in.Join(call.rest, StateOf(in, call.receiver, "<rest>"))};
  whole.positional.insert(whole.positional.end(), call.positional.begin(), call.positional.end());
  const Items keywords = EntriesOf(in, StateOf(in, call.receiver, "<keywords>"));
  for (size_t i = 0; i < keywords.keys.size(); ++i)
    whole.keywords.emplace_back(in.Describe(keywords.keys[i]), keywords.values[i]);
  return in.Invoke(StateOf(in, call.receiver, "<function>"), whole);
}

Value Reduce(Interpreter& in, const Call& call) {
  const Elements elements = in.Iterate(call.Argument(1));
  Value total = call.Argument(2);
  for (const Value& element : elements.values) {
    total =
        total.empty() && elements.exact
            ? element
            : in.Invoke(call.Argument(0), std::vector{total.empty() ? element : total, element});
  }
  return total.empty() || (!elements.exact && total.Is(Kind::kNumber)) ? in.Opaque(total.flow)
                                                                       : total;
}

Answer CallOperator(Interpreter& in, const Call& call) {
  static const std::map<std::string_view, std::string_view> kOperators = {
      {"add", "Add"}, {"sub", "Sub"}, {"mul", "Mult"}, {"truediv", "Div"}, {"matmul", "MatMult"}};
  const std::string_view name = LastPart(call.name);
  if (const auto op = kOperators.find(name); op != kOperators.end()) {
    return in.Operate(op->second, call.Argument(0), call.Argument(1));
  }
  if (name == "getitem") return in.GetItem(call.Argument(0), call.Argument(1));
  if (name == "attrgetter") return Handle(in, "<attribute getter>", {{"<name>", call.Argument(0)}});
  if (name == "methodcaller")
    return Handle(
        in, "<method caller>",
        {{"<name>", call.Argument(0)}, {"<arguments>", in.Tuple(call.WithoutFirst().positional)}});
  if (name != "setitem") return std::nullopt;
  in.SetItem(call.Argument(0), call.Argument(1), call.Argument(2));
  return in.None();
}

// A method that one of the program's classes has from a library's base class.
Answer CallClassMethod(Interpreter& in, const Call& call) {
  const std::string_view method = LastPart(call.name);
  if (Class* of = call.Argument(0).Only<Class>();
      of != nullptr && OneOf(method, "__new__ _make_subclass _make_wrapper_subclass")) {
    Value object = NewObject(in, *of);
    SetState(in, object, "<data>", in.Tuple(call.WithoutFirst().Everything()));
    return object;
  }
  if (call.name != "<class>.apply") return std::nullopt;
  const bool has_context =
      in.FindInClass(call.receiver.Only<Class>(), "setup_context").Is(Kind::kUnbound);
  Call arguments = call;
  arguments.receiver = {};
  return in.Invoke(in.GetAttribute(call.receiver, "forward"),
                   has_context ? arguments.WithFirst(Handle(in, "<quiet>")) : arguments);
}

Answer CallWrapped(Interpreter& in, const Call& call) {
  const std::string& name = call.name;
  Value first = call.Argument(0);
  if (name == "<decorator>.__call__") return first;
  if (name == "<memoiser>.__call__") return Memoise(in, first);
  if (name == "<memoised>.__call__") return CallMemoised(in, call);
  if (name == "<partial>.__call__") return CallPartial(in, call);
  if (name == "<reference>.__call__")
    return in.Join(StateOf(in, call.receiver, "<target>"), in.None());
  if (name == "<attribute getter>.__call__") {
    Value value = first;
    const std::string path = in.Describe(StateOf(in, call.receiver, "<name>")) + ".";
    for (size_t from = 0; from < path.size(); from = path.find('.', from) + 1) {
      value = in.GetAttribute(value, path.substr(from, path.find('.', from) - from));
    }
    return value;
  }
  if (name == "<method caller>.__call__") {
    return in.InvokeMethod(first, in.Describe(StateOf(in, call.receiver, "<name>")),
                           in.Iterate(StateOf(in, call.receiver, "<arguments>")).values);
  }
  if (name == "builtins.property.setter") SetState(in, call.receiver, "<setter>", first);
  if (name.starts_with("builtins.property.")) return call.receiver;
  if (name == "builtins.staticmethod.__call__")
    return in.Invoke(StateOf(in, call.receiver, "<function>"), call.positional);
  if (name.starts_with("<decorator>.") || name.starts_with("<memoised>.")) return in.None();
  return std::nullopt;
}

}  // namespace

Value Partial(Interpreter& in, const Value& function, const Call& arguments) {
  const Value keywords = in.NewContainer(Container::kDict, {});
  for (const auto& [name, value] : arguments.keywords)
    in.SetItem(keywords, PlainString(in, name), value);
  return Handle(in, "<partial>",
                {{"<function>", function},
                 {"<arguments>", in.Tuple(arguments.positional)},
                 {"<keywords>", keywords},
                 {"<rest>", arguments.rest}});
}

Answer CallWrapper(Interpreter& in, const Call& call) {
  const std::string& name = call.name;
  Value first = call.Argument(0);
  if (Answer answer = CallWrapped(in, call)) return answer;
  if (Answer answer = CallClassMethod(in, call)) return answer;
  if (OwnerPart(name) == "operator") return CallOperator(in, call);
  if (OneOf(name, "torch.jit.trace torch.jit.script torch.fx.symbolic_trace") &&
      first.Is(Kind::kInstance))
    return Snapshot(in, first);
  if (OneOf(name, kTransparent)) return IsCallable(first) ? first : Handle(in, "<decorator>");
  if (OneOf(name, kDecoratorFactories)) return Handle(in, "<decorator>");
  if (OneOf(name, kInertContexts))
    return first.Is(Kind::kFunction) ? first : Handle(in, "<decorator>");
  if (OneOf(name, "builtins.staticmethod builtins.classmethod builtins.property"))
    return Handle(in, name, {{"<function>", first}});
  if (name == "functools.cached_property")
    return Handle(in, "builtins.property", {{"<function>", Memoise(in, first)}});
  if (name == "functools.lru_cache" || name == "functools.cache") {
    return first.May(Kind::kFunction) || first.May(Kind::kMethod) || first.May(Kind::kInstance)
               ? Memoise(in, first)
               : Handle(in, "<memoiser>");
  }
  if (name == "functools.partial") return Partial(in, first, call.WithoutFirst());
  if (name == "functools.reduce") return Reduce(in, call);
  if (name == "types.MethodType") return in.Bind(first, call.Argument(1));
  if (name == "weakref.ref") return Handle(in, "<reference>", {{"<target>", first}});
  if (name == "typing.cast") return call.Argument(1);
  if (OneOf(name, "copy.copy copy.deepcopy"))
    return first.May(Kind::kTensor) ? in.InvokeMethod(first, "clone", {}) : Snapshot(in, first);
  if (OneOf(name, "torch.utils.checkpoint.checkpoint torch.jit.fork"))
    return in.Invoke(first, call.WithoutFirst().positional);
  if (name == "torch.jit.wait") return first;
  if (name == "torch.jit.annotate") return call.Argument(1);
  return std::nullopt;
}

}  // namespace scrutineer::analysis
