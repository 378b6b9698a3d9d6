// A Triton kernel is Python, so the interpreter follows its body, with tensors as pointers.

#include <fmt/format.h>

#include <algorithm>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

// These make one address from another, or only look at it.
constexpr std::string_view kOnAddresses =
    "make_block_ptr advance make_tensor_descriptor _experimental_make_tensor_descriptor to cast "
    "multiple_of max_contiguous max_constancy broadcast_to reshape view trans permute expand_dims "
    "add sub where assume static_assert device_assert static_print device_print zeros_like";

// The pointers that the running kernel has stored through.
struct Stores : std::vector<Value> {};

Value AsPointers(Interpreter& in, Value value, const std::string& what) {
  if (Container* tuple = value.Only<Container>()) {
    Elements elements = in.Iterate(tuple);
    for (Value& element : elements.values) {
      if (element.May(Kind::kTensor)) element = AsPointers(in, element, what);
    }
    return in.Collect(tuple->type, elements);
  }
  for (Object*& object : value.objects) {
    const Tensor* tensor = object->As<Tensor>();
    if (tensor == nullptr) continue;
    Tensor* pointer = in.NewView(*tensor);
    pointer->pointer = pointer->partial = true;
    object = pointer;
    Cell* contents = tensor->storage->contents;
    in.Set(contents, in.None().With(in.Through(contents->value.flow, what)));
  }
  return value;
}

// An autotuner supplies the parameters that the call leaves out, and overrides their defaults.
Call WithTuning(Interpreter& in, const Function& function, const Call& call) {
  Call arguments{call.positional, call.keywords, in.Join(call.rest, in.Opaque())};
  if (function.node->List("decorator_list").size() > 1 || !call.rest.empty()) return arguments;
  for (const auto& [name, value] : function.defaults) arguments.keywords.emplace_back(name, value);
  return arguments;
}

Value Launch(Interpreter& in, const Value& function, const Value& grid, const Call& call) {
  const Function* defined = function.Only<Function>();
  if (defined == nullptr) return CallUnknown(in, call);
  Call arguments = WithTuning(in, *defined, call);
  if (!in.kernel.empty())
    return in.Invoke(function, Call{call.positional, call.keywords, call.rest});
  const std::vector<Value> sizes =
      grid.Is(Kind::kContainer) ? in.Iterate(grid).values : std::vector<Value>();
  if (std::ranges::count(sizes, 0.0, &Value::number) > 0) return in.None();
  const Flow counted =
      in.FlowOf(sizes).Edited([](const Mark& mark) { return mark.source == Source::kThreshold; });
  const std::string name(defined->node->text);
  const std::string passed = fmt::format("it is passed to the kernel `{}`", name);
  for (Value& argument : arguments.positional) argument = AsPointers(in, argument, passed);
  for (auto& [keyword, argument] : arguments.keywords) argument = AsPointers(in, argument, passed);
  arguments.rest = AsPointers(in, arguments.rest, passed);

  const Place launch = in.here;
  in.kernel = name;
  in.Invoke(function, arguments);
  in.kernel.clear();
  in.here = launch;
  // A store under a condition, such as a bounds check, is taken to happen in some program.
  Flow stored;
  for (const Value& pointer : std::exchange(in.State<Stores>(), {})) {
    const Flow kept = ReusedContents(in, pointer).Edited([](const Mark& mark) {
      return mark.source != Source::kUnwritten || mark.always;
    });
    StoreInto(in, pointer, OnCurrentLane(in, kept + counted), Store::kPerhaps);
    stored += in.FlowOf(pointer);
  }
  const std::span<const Node* const> parameters = defined->node->Child("args")->List("args");
  for (int i = 0; i < std::ssize(parameters) && !in.supposing(); ++i) {
    const Value argument = call.Argument(i, parameters[i]->text);
    if (!argument.May(Kind::kTensor)) continue;
    const Flow flow = in.FlowOf(argument);
    if ((stored + flow).marks().size() == stored.marks().size()) continue;
    const std::string parameter(parameters[i]->text);
    in.facts.dead_ends.push_back(
        {flow, name, parameter,
         in.Step(in.Step(nullptr, passed), fmt::format("`{}` reaches no store", parameter),
                 parameters[i]->place)});
  }
  return in.None();
}

void StoreThrough(Interpreter& in, const Value& pointer, const Flow& flow) {
  const std::string what = fmt::format("the kernel `{}` stores it", in.kernel);
  StoreInto(in, pointer,
            in.Through(flow, what) + in.Marked(Source::kCopyKernel, what, in.NameIndex(in.kernel)),
            Store::kPart);
  in.State<Stores>().push_back(pointer);
  in.NoteKernel(in.kernel);
}

}  // namespace

Value CallInKernel(Interpreter& in, const std::string& op, const Call& call) {
  Value first = call.Argument(0, op == "store" || op == "load" ? "pointer" : "base");
  const std::vector<Value> others = call.WithoutFirst().Everything();
  const bool through_pointer = std::ranges::any_of(first.All<Tensor>(), &Tensor::pointer);
  const bool stores = OneOf(op, "store store_ragged") || op.starts_with("atomic_") ||
                      op.ends_with("descriptor_store") || (op == "scatter" && through_pointer);
  if ((stores || op == "load") && !through_pointer) {
    return in.NewTensor(
        in.Unknown("an access through a computed address", in.FlowOf(call.Everything())).flow);
  }
  if (stores) {
    Call rest = call.WithoutFirst();
    std::erase_if(rest.keywords, [](const auto& keyword) { return keyword.first == "pointer"; });
    const Flow flow = in.FlowOf(rest.Everything());
    const Flow old = op == "atomic_add" ? ReusedContents(in, first) : Flow();
    StoreThrough(in, first, op.starts_with("atomic_") ? Computed(in, op, flow + old) : flow);
    return in.NewTensor(in.FlowOf(first));
  }
  if (OneOf(op, "load load_ragged") || op.ends_with("descriptor_load") ||
      (op == "gather" && through_pointer))
    return in.NewTensor(in.FlowOf(call.Everything()));
  if (through_pointer && OneOf(op, kOnAddresses)) return first.With(in.FlowOf(others));
  if (op == "where" && std::ranges::any_of(call.Argument(1).All<Tensor>(), &Tensor::pointer)) {
    return in.Join(call.Argument(1), call.Argument(2)).With(in.FlowOf(first));
  }
  if (op == "constexpr") return first;
  if (!OneOf(op, kOnAddresses) &&
      std::ranges::any_of(in.TensorsIn(call.Everything()), &Tensor::pointer))
    return CallUnknown(in, call);
  if (op == "zeros_like") return in.NewTensor({});
  Flow flow = in.FlowOf(call.Everything());
  for (const Value& argument : others) {
    if (IsLowPrecision(argument.name()) && flow.Has(Source::kInput))
      flow += Narrowed(in, argument.name());
  }
  if (OneOf(
          op,
          "to cast reshape view trans permute broadcast_to expand_dims multiple_of max_contiguous"))
    return in.NewTensor(flow);
  const bool index = in.TensorsIn(call.Everything()).empty() && !OneOf(op, "zeros full");
  return index ? in.Opaque(flow) : in.NewTensor(Computed(in, op, flow));
}

Answer CallTriton(Interpreter& in, const Call& call) {
  const std::string_view function = LastPart(call.name);
  Value first = call.Argument(0);
  if (call.name == "triton.jit" || call.name == "triton.runtime.jit.jit") {
    in.facts.defines_kernels = true;
    return first.empty() ? in.Named("triton.jit")
                         : Handle(in, "<triton kernel>", {{"<function>", first}});
  }
  if (OwnerPart(call.name) == "<triton kernel>") {
    if (function == "__getitem__")
      return Handle(in, "<triton kernel>",
                    {{"<function>", StateOf(in, call.receiver, "<function>")}, {"<grid>", first}});
    if (!OneOf(function, "__call__ run")) return std::nullopt;
    return in.ForEach(StateOf(in, call.receiver, "<function>"), [&](const Value& one) {
      return Launch(in, one, StateOf(in, call.receiver, "<grid>"), call);
    });
  }
  if (Under(call.name, "triton.tools")) {
    if (!first.May(Kind::kTensor)) return CallUnknown(in, call);
    // On the host they make descriptors, which stand for their tensors.
    return in.kernel.empty() ? first : CallInKernel(in, std::string(function), call);
  }
  if (call.name == "triton.reinterpret" || call.name == "triton.language.constexpr") return first;
  if (!Under(call.name, "triton.language")) return std::nullopt;
  return CallInKernel(in, std::string(function), call);
}

}  // namespace scrutineer::analysis
