// The methods and attributes of torch.nn.Module and its library subclasses.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr std::string_view kMethods =
    "__init__ __call__ __iter__ __len__ __getitem__ __setitem__ forward _conv_forward to cuda cpu "
    "float double "
    "half bfloat16 type eval train requires_grad_ zero_grad parameters named_parameters buffers "
    "named_buffers "
    "children named_children modules named_modules state_dict load_state_dict apply _apply "
    "register_buffer "
    "register_parameter register_module add_module register_forward_hook register_forward_pre_hook "
    "flatten_parameters reset_parameters compile";
constexpr std::string_view kContainerMethods = "append extend insert items keys values";
constexpr std::string_view kOptions =
    "in_features out_features in_channels out_channels kernel_size stride padding dilation groups "
    "output_padding padding_mode eps momentum affine elementwise_affine track_running_stats "
    "num_features "
    "num_groups num_channels normalized_shape input_size hidden_size batch_first dropout proj_size "
    "p dim "
    "negative_slope min_val max_val output_size ceil_mode count_include_pad return_indices "
    "embed_dim "
    "num_heads head_dim num_embeddings embedding_dim approximate alpha num_layers norm_first";
constexpr int kMaxNesting = 32;

using Named = std::vector<std::pair<std::string, Value>>;

struct Contents {
  Named tensors;
  Named modules;
  bool exact = true;
};

void Walk(Interpreter& in, const std::string& name, const Value& value, int depth,
          std::set<const Object*>& seen, Contents& found) {
  const auto below = [&](std::string_view part) {
    return name.empty() ? std::string(part) : fmt::format("{}.{}", name, part);
  };
  found.exact &= value.Except(Kind::kNone).Except(Kind::kUnbound).objects.size() <= 1;
  for (Object* object : value.objects) {
    if (object->kind < Kind::kTensor || depth > kMaxNesting || !seen.insert(object).second)
      continue;
    in.Spend(1);
    if (object->kind == Kind::kTensor) found.tensors.emplace_back(name, Value(object, value.flow));
    if (const Container* container = object->As<Container>()) {
      const Items& items = in.ItemsOf(*container);
      found.exact &= items.exact;
      for (size_t i = 0; i < items.values.size(); ++i) {
        Walk(in, below(items.keys.empty() ? std::to_string(i) : in.Describe(items.keys[i])),
             items.values[i], depth + 1, seen, found);
      }
    }
    const Instance* instance = object->As<Instance>();
    if (instance == nullptr || (instance->type.starts_with('<') && instance->of == nullptr))
      continue;
    if (!LayerType(*instance).empty()) found.modules.emplace_back(name, object);
    for (const std::string_view key : instance->attributes->order) {
      if (key != "<children>")
        Walk(in, below(key), in.Get(instance->attributes, key), depth + 1, seen, found);
    }
    Walk(in, name, in.Get(instance->attributes, "<children>"), depth + 1, seen, found);
  }
}

Contents ContentsOf(Interpreter& in, const Value& module) {
  Contents found;
  std::set<const Object*> seen;
  Walk(in, "", module, 0, seen, found);
  return found;
}

Value List(Interpreter& in, std::string_view method, const Value& module) {
  Contents found = ContentsOf(in, module);
  Named& chosen =
      method.ends_with("modules") || method.ends_with("children") ? found.modules : found.tensors;
  std::erase_if(chosen, [&](const auto& entry) {
    const auto& [name, value] = entry;
    if (method.ends_with("children")) return name.empty() || name.find('.') != std::string::npos;
    const Tensor* tensor = value.template Only<Tensor>();
    if (tensor == nullptr || method == "state_dict") return false;
    const int weight = tensor->storage->weight;
    return (weight >= 0 && in.facts.weights[weight].parameter) != method.ends_with("parameters");
  });
  Elements elements{.exact = found.exact};
  const bool with_names = method.starts_with("named") || method == "state_dict";
  for (const auto& [name, value] : chosen)
    elements.values.push_back(with_names ? in.Tuple({PlainString(in, name), value}) : value);
  const Value list = in.Collect(Container::kList, elements);
  return method == "state_dict" ? in.Invoke(in.Named("builtins.dict"), std::vector{list}) : list;
}

// A recurrent module's weights, in one list for each layer and direction.
Value WeightsByLayer(Interpreter& in, const Value& module) {
  Elements layers{.exact = StateOf(in, module, "num_layers").integer().has_value()};
  for (const auto& [name, tensor] : ContentsOf(in, module).tensors) {
    if (name.starts_with("weight_ih"))
      layers.values.push_back(in.NewContainer(Container::kList, {}));
    if (!layers.values.empty()) in.Append(*layers.values.back().Only<Container>(), {{tensor}});
  }
  return in.Collect(Container::kList, layers);
}

Truth Training(Interpreter& in, const Value& module) {
  const Value own = StateOf(in, module, "training");
  return own.empty() ? in.training : in.TruthOf(own);
}

// A norm takes away what was added to all of the elements that it centres.
int CancelledBias(Interpreter& in, const Value& layer, const std::string& type,
                  const Value& input) {
  const bool centres = type.starts_with("InstanceNorm") ||
                       (type.starts_with("BatchNorm") && Training(in, layer) == true);
  const Tensor* tensor = input.Only<Tensor>();
  if (tensor == nullptr || !in.workspace.InTask(in.here)) return -1;
  if (tensor->storage->shift >= 0 && (centres || OneOf(type, "LayerNorm GroupNorm")))
    return tensor->storage->shift;
  return centres && !tensor->reshaped ? tensor->storage->bias : -1;
}

Value Forward(Interpreter& in, const Value& layer, const std::string& type, const Call& call) {
  Value input = call.Argument(0, "input");
  if (type == "Identity") return input;
  if (type == "Module") return in.Fail("a module with no `forward`");
  if (type == "Sequential") {
    const Elements children = in.Iterate(StateOf(in, layer, "<children>"));
    for (const Value& child : children.values) {
      const Value output = in.Invoke(child, std::vector{input});
      input = children.exact ? output : in.Join(output, in.Invoke(child, std::vector{output}));
    }
    return input;
  }
  if (type == "Flatten") return in.InvokeMethod(input, "flatten", {});
  std::vector<Value> operands = Call{call.positional, call.keywords, call.rest}.Everything();
  if (LastPart(call.name) != "_conv_forward") {
    for (const auto& [name, tensor] : ContentsOf(in, layer).tensors) {
      const bool statistic =
          LastPart(name).starts_with("running_") || name == "num_batches_tracked";
      if (!statistic || Training(in, layer) != true) operands.push_back(tensor);
    }
  }
  std::string op = type;
  for (char& c : op) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const int cancelled = CancelledBias(in, layer, type, input);
  const Flow flow = Computed(in, op, in.FlowOf(operands).Edited([&](const Mark& mark) {
    return mark.source != Source::kWeight || cancelled < 0 ||
           (mark.index != cancelled && in.facts.weights[mark.index].part_of != cancelled);
  }));
  if (in.TruthOf(StateOf(in, layer, "inplace")) == true && input.May(Kind::kTensor)) {
    StoreInto(in, input, flow, Store::kAll);
    return input;
  }
  Tensor* output = in.NewTensor(flow, Mix(in.SymbolOf(input), in.SymbolOf(layer)));
  const Tensor* bias = StateOf(in, layer, "bias").Only<Tensor>();
  if (bias != nullptr && (type == "Linear" || type.starts_with("Conv")))
    output->storage->bias = bias->storage->weight;
  return output;
}

Value CallWithHooks(Interpreter& in, const Value& module, Call call) {
  call.receiver = {};
  for (const Value& hook : in.Iterate(StateOf(in, module, "<register_forward_pre_hook>")).values) {
    const Value changed = in.Invoke(hook, std::vector{module, in.Tuple(call.positional)});
    if (changed.given())
      call.positional =
          changed.Is(Kind::kContainer) ? in.Iterate(changed).values : std::vector{changed};
  }
  Value output = in.Invoke(in.GetAttribute(module, "forward"), call);
  for (const Value& hook : in.Iterate(StateOf(in, module, "<register_forward_hook>")).values) {
    const Value changed = in.Invoke(hook, std::vector{module, in.Tuple(call.positional), output});
    if (changed.given())
      output = changed.May(Kind::kNone) ? in.Join(output, changed.Except(Kind::kNone)) : changed;
  }
  return output;
}

Answer CallContainerMethod(Interpreter& in, const Value& module, std::string_view method,
                           const Call& call) {
  Value children = StateOf(in, module, "<children>");
  if (children.empty()) return std::nullopt;
  const Value key = call.Argument(0);
  if (method == "__len__") return in.Invoke(in.Named("builtins.len"), std::vector{children});
  if (method == "__iter__" || method == "values") return children;
  if (method == "items") return List(in, "named_children", module);
  if (method == "keys") return in.NewContainer(Container::kList, {in.Opaque()}, false);
  if (key.May(Kind::kString) && OneOf(method, "__getitem__ __setitem__ add_module")) {
    if (method != "__getitem__") in.InvokeMethod(children, "append", {call.Argument(1)});
    return in.Invoke(in.Named(method == "__getitem__" ? "builtins.getattr" : "builtins.setattr"),
                     call.WithFirst(module).positional);
  }
  if (method == "__getitem__" && key.Is(Kind::kContainer)) {
    return Handle(in, module.Only<Instance>()->type, {{"<children>", in.GetItem(children, key)}});
  }
  if (!OneOf(method, "__getitem__ __setitem__ append extend insert")) return std::nullopt;
  return in.InvokeMethod(children, std::string(method), call.positional);
}

// A change to every tensor or submodule. Gives the module.
Value Transform(Interpreter& in, const Value& module, std::string_view method, const Call& call) {
  const Value first = call.Argument(0, "dtype");
  Flow added;
  if (IsLowPrecision(method) || IsLowPrecision(first.name()))
    added = Narrowed(in, first.empty() ? method : first.name());
  if (method == "load_state_dict") added = in.FlowOf(first);
  if (added.marks().empty() && !OneOf(method, "eval train apply")) return module;
  const Contents found = ContentsOf(in, module);
  for (const auto& [name, tensor] : found.tensors) {
    if (!added.marks().empty()) StoreInto(in, tensor, added, Store::kPerhaps);
  }
  for (const auto& [name, child] : found.modules) {
    if (method == "apply") in.Invoke(first, std::vector{child});
    if (OneOf(method, "eval train"))
      SetState(in, child, "training", first.empty() ? in.Bool(method == "train") : first);
  }
  return module;
}

Value CallMethod(Interpreter& in, const Value& module, std::string_view method, const Call& call) {
  const std::string type = LayerType(*module.Only<Instance>());
  if (method == "__call__") return CallWithHooks(in, module, call);
  if (method == "forward" || method == "_conv_forward") return Forward(in, module, type, call);
  if (Answer answer = CallContainerMethod(in, module, method, call)) return *std::move(answer);
  if (method == "__init__") {
    if (type != "Module") InitialiseLayer(in, module, type, call);
    return in.None();
  }
  if (OneOf(method, "register_buffer register_parameter register_module add_module")) {
    const std::vector<Value> arguments = call.Everything();
    if (arguments.size() < 2) return in.None();
    Tensor* buffer = arguments[1].Only<Tensor>();
    if (method == "register_buffer" && buffer != nullptr && in.may_load_weights &&
        (arguments.size() == 2 || in.TruthOf(arguments[2]) != false))
      MakeWeight(in, *buffer, false);
    return in.Invoke(in.Named("builtins.setattr"), std::vector{module, arguments[0], arguments[1]});
  }
  if (method.ends_with("_hook")) {
    const std::string key = fmt::format("<{}>", method);
    Elements hooks = in.Iterate(StateOf(in, module, key));
    hooks.values.push_back(call.Argument(0, "hook"));
    SetState(in, module, key, in.Collect(Container::kList, hooks));
    return in.Opaque();
  }
  const bool lists = method == "state_dict" || method.ends_with("buffers") ||
                     method.ends_with("children") || method.ends_with("modules") ||
                     OneOf(method, "parameters named_parameters");
  if (lists) return List(in, method, module);
  return method.starts_with("__") ? CallUnknown(in, call) : Transform(in, module, method, call);
}

}  // namespace

std::vector<std::pair<std::string, Value>> NamedTensors(Interpreter& in, const Value& module) {
  return ContentsOf(in, module).tensors;
}

Value ModuleAttribute(Interpreter& in, const Value& module, const std::string& name) {
  const std::string type = LayerType(*module.Only<Instance>());
  if (name == "training") return in.FromTruth(in.training, Flow({.source = Source::kAssumed}));
  if (OneOf(name, kMethods) || name == "__setattr__" ||
      (OneOf(name, kContainerMethods) && !StateOf(in, module, "<children>").empty())) {
    return in.Named(fmt::format("torch.nn.{}.{}", type, name), module);
  }
  if (OneOf(name, "_modules _parameters _buffers"))
    return Handle(in, "<namespace>", {{"<owner>", module}});
  if (type == "Module") return {};
  if (name == "_flat_weights") return List(in, "parameters", module);
  if (name == "all_weights") return WeightsByLayer(in, module);
  if (name == "_all_weights" || (type.starts_with("Transformer") && !OneOf(name, kOptions))) {
    return in.Unknown(fmt::format("`{}` of `{}`", name, type), in.FlowOf(module));
  }
  return OneOf(name, kOptions) ? in.Opaque({}, Mix(in.SymbolOf(module), SymbolOfName(name)))
                               : Value();
}

Answer CallModuleMethod(Interpreter& in, const Call& call) {
  const std::string_view method = LastPart(call.name);
  if (!Under(call.name, "torch.nn torch.jit.ScriptModule <layer> <class>") ||
      !(OneOf(method, kMethods) || OneOf(method, kContainerMethods))) {
    return std::nullopt;
  }
  // Called through its class, a method has the module as its first argument.
  const bool bound = call.receiver.May(Kind::kInstance);
  const Value modules = bound ? call.receiver : call.Argument(0);
  const auto is_module = [](Object* object) {
    return object->kind == Kind::kInstance && !LayerType(*object->As<Instance>()).empty();
  };
  if (modules.empty() || !std::ranges::all_of(modules.objects, is_module)) return std::nullopt;
  Call arguments = bound ? call : call.WithoutFirst();
  arguments.receiver = {};
  return in.ForEach(modules,
                    [&](const Value& module) { return CallMethod(in, module, method, arguments); });
}

}  // namespace scrutineer::analysis
