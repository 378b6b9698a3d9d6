// PyTorch's and NumPy's operations: what reaches their results, and what they write to.

#include <fmt/format.h>

#include <algorithm>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr size_t kMaxWeights = 4096;
constexpr std::string_view kSizeQueries =
    "size dim ndimension numel nelement stride is_contiguous element_size get_device "
    "storage_offset "
    "is_floating_point is_complex is_pinned is_tensor";
constexpr std::string_view kCopies =
    "clone cat concat concatenate stack hstack vstack repeat tile pad flip roll tensor array copy";
// They are library work, and yet a kernel that does the same computes nothing.
constexpr std::string_view kSelections =
    "index gather index_select take take_along_dim embedding scatter index_copy index_put "
    "masked_select "
    "repeat_interleave pixel_shuffle pixelshuffle pixel_unshuffle pixelunshuffle channel_shuffle "
    "channelshuffle "
    "unfold tril triu diag diag_embed zeropad2d constantpad2d reflectionpad2d replicationpad2d "
    "upsample interpolate";
constexpr std::string_view kOverwrites = "copy_ zero_ fill_ set_ copyto fill";
constexpr std::string_view kDraws = "uniform_ normal_ random_ bernoulli_ exponential_";
constexpr std::string_view kSettings =
    "set_num_threads set_num_interop_threads use_deterministic_algorithms set_default_dtype "
    "set_default_tensor_type set_float32_matmul_precision set_flush_denormal set_detect_anomaly "
    "set_deterministic_debug_mode set_sync_debug_mode enable_flash_sdp enable_mem_efficient_sdp "
    "enable_cudnn_sdp preferred_blas_library set_flags _set_cudnn_enabled _set_cudnn_deterministic "
    "_set_mkldnn_enabled set_per_process_memory_fraction";
// Namespaces whose functions compute tensors.
constexpr std::string_view kOperations =
    "torch torch.Tensor torch.nn.functional torch.nn.init torch.linalg torch.special torch.fft "
    "torch._VF "
    "torch._C._nn torch.ops.aten torch.ops.prims torch.utils.dlpack torch.sparse torch.nn.grad "
    "numpy "
    "numpy.linalg numpy.random";

// The weight that a sum adds to every element alike, and that reaches it in no other way; or -1.
int ShiftIn(Interpreter& in, const std::string& op, const std::vector<Value>& operands) {
  for (size_t side = 0; side < 2 && operands.size() == 2 && OneOf(op, "add sub"); ++side) {
    const Tensor* term = operands[side].Only<Tensor>();
    if (term == nullptr || term->storage->sizes != std::vector<int64_t>{1}) continue;
    const Flow other = in.FlowOf(operands[1 - side]);
    if (std::ranges::count(other.Of(Source::kWeight), term->storage->weight, &Mark::index) == 0)
      return term->storage->weight;
  }
  return -1;
}

bool RunsInLowPrecisionUnderAutocast(std::string_view op) {
  return op.starts_with("conv") ||
         OneOf(op,
               "matmul mm bmm addmm baddbmm mv linear einsum lstm gru rnn "
               "scaled_dot_product_attention "
               "multiheadattention transformerencoderlayer transformerencoder");
}

// The only algebra that is followed, since these are the easy ways to feign a dependence.
bool GivesZero(std::string_view op, const std::vector<Value>& operands) {
  if (op == "sub")
    return operands.size() == 2 && operands[0].Is(Kind::kTensor) &&
           operands[0].objects == operands[1].objects;
  return op == "mul" && std::ranges::any_of(
                            operands, [](const Value& operand) { return operand.number() == 0.0; });
}

// Adding zero or multiplying by one, which does not turn a copy into a computation.
bool IsIdentity(std::string_view op, const std::vector<Value>& operands) {
  if (operands.size() != 2 || !OneOf(op, "add sub mul div")) return false;
  const double neutral = OneOf(op, "add sub") ? 0 : 1;
  return operands[1].number() == neutral ||
         (OneOf(op, "add mul") && operands[0].number() == neutral);
}

// What a tensor of this call holds of an earlier input was put there on purpose.
bool IsOfThisCall(const Interpreter& in, const Tensor* tensor) {
  return tensor->storage->contents->tensor_of_call == in.call;
}

// The dtype of low precision that a call asks for, if any.
Flow RequestedNarrowing(Interpreter& in, const Call& call) {
  const Value dtype = call.Argument(-1, "dtype");
  return IsLowPrecision(dtype.name()) ? Narrowed(in, dtype.name()) : Flow();
}

Value UpdateInPlace(Interpreter& in, std::string_view op, const Call& call) {
  Value target = call.Argument(0, "tensor");
  if (op.starts_with("_foreach_")) {
    for (const Value& each : in.Iterate(target).values)
      UpdateInPlace(in, op.substr(9), call.WithoutFirst().WithFirst(each));
    return in.None();
  }
  if (!target.May(Kind::kTensor)) return CallUnknown(in, call);
  if (op == "mul_" && GivesZero("mul", call.positional)) {
    StoreInto(in, target, {}, Store::kAll);
    return target;
  }
  const std::vector<Value> operands = call.WithoutFirst().Everything();
  const bool initialises = OneOf(op, kDraws) || OwnerPart(call.name) == "torch.nn.init";
  if (initialises || OneOf(op, kOverwrites)) {
    const bool random = initialises && !OneOf(op, "zeros_ ones_ constant_");
    const Flow flow = in.Through(in.FlowOf(operands), "it is copied into a tensor");
    StoreInto(in, target,
              OnCurrentLane(in, flow) + (random ? Flow({.source = Source::kRandom}) : Flow()),
              Store::kAll);
    if (Tensor* tensor = target.Only<Tensor>(); tensor != nullptr && !flow.Has(Source::kWeight))
      MakeWeight(in, *tensor, false);
    return target;
  }
  const std::string name(op.substr(0, op.size() - 1));
  Flow flow = Computed(in, name, ReusedContents(in, target) + in.FlowOf(operands));
  const Tensor* tensor = target.Only<Tensor>();
  const bool lasting = tensor != nullptr && tensor->storage->contents->tensor_of_call < in.call;
  if (lasting && OneOf(name, "add sub") && call.Argument(1).number() && !flow.Has(Source::kInput)) {
    flow += in.Marked(Source::kCounter, "this tensor is stepped on each call");
  }
  // Only plain arithmetic is sure to read what the tensor held.
  if (!OneOf(name, "add sub mul div")) flow = flow.Without(Source::kUnwritten);
  StoreInto(in, target, flow, Store::kPart);
  return target;
}

Value Operate(Interpreter& in, const std::string& op, const Call& call) {
  Value out = call.Argument(-1, "out");
  Call inputs = call;
  if (Under(call.name, "numpy") && inputs.positional.size() > 1 &&
      in.FlowOf(inputs.positional.back()).Has(Source::kUnwritten)) {
    out = inputs.positional.back();  // NumPy takes it by position too.
    inputs.positional.pop_back();
  }
  if (call.Argument(-1, "beta").number() == 0.0) inputs = inputs.WithoutFirst();
  if (OneOf(op, "add sub") && call.Argument(-1, "alpha").number() == 0.0 &&
      inputs.positional.size() == 2)
    inputs.positional.pop_back();
  if (out.empty() && GivesZero(op, inputs.positional)) return Compute(in, op, inputs.positional);
  std::erase_if(inputs.keywords, [](const auto& keyword) { return keyword.first == "out"; });
  const std::vector<Value> operands = inputs.Everything();
  Flow flow = in.FlowOf(operands);
  const bool copies = OneOf(op, kCopies);
  for (Tensor* tensor : in.TensorsIn(operands)) {
    if (!tensor->pointer) continue;
    // A table of addresses: what is written through it is not followed.
    StoreInto(in, tensor, in.Unknown("an address stored in a tensor").flow, Store::kPerhaps);
    flow += in.FlowOf(tensor);
  }
  flow = (copies ? OnCurrentLane(in, flow) : Computed(in, op, flow)) + RequestedNarrowing(in, call);
  if (copies && !OneOf(op, "clone tensor array copy") && flow.Has(Source::kInput))
    flow += in.Moved(op);
  if (out.May(Kind::kTensor) || out.May(Kind::kContainer)) {
    for (const Value& part : out.May(Kind::kTensor) ? std::vector{out} : in.Iterate(out).values)
      StoreInto(in, part, flow, Store::kAll);
    return out;
  }
  if (Value first = call.Argument(0, "input");
      in.TruthOf(call.Argument(
          OneOf(op, "relu relu6 silu selu mish hardswish hardsigmoid") ? 1 : -1, "inplace")) ==
          true &&
      !op.starts_with("dropout")) {
    StoreInto(in, first, flow, Store::kAll);
    return first;
  }
  Tensor* result = in.NewTensor(flow, op == "clone" ? in.SymbolOf(call.Argument(0))
                                                    : in.SymbolOf(operands, SymbolOfName(op)));
  if (op == "tensor" && call.Argument(0, "data").Is(Kind::kNumber)) result->storage->sizes = {1};
  result->storage->shift = ShiftIn(in, op, operands);
  if (op == "tensor" && !flow.Has(Source::kWeight)) MakeWeight(in, *result, false);
  return result;
}

Answer CallQuery(Interpreter& in, std::string_view op, const Call& call) {
  Value first = call.Argument(0);
  if (OneOf(op, kSizeQueries) || (op == "type" && call.positional.size() == 1)) {
    if (op == "dim") return TensorAttribute(in, first, "ndim");
    if (op == "numel") return TensorAttribute(in, first, "<numel>");
    if (op == "is_contiguous" && call.Everything().size() == 1)
      return TensorAttribute(in, first, "<contiguous>");
    if (op == "size" && call.Everything().size() == 1) return TensorAttribute(in, first, "shape");
    if (op == "size")
      return in.GetItem(TensorAttribute(in, first, "shape"), call.Argument(1, "dim"));
    return in.Opaque(Flow({.source = Source::kShape}),
                     in.SymbolOf(call.positional, SymbolOfName(op)));
  }
  if (OneOf(op, "item tolist tobytes equal allclose array_equal __float__ __int__ __bool__")) {
    JoinCurrentLane(in);
    return in.Opaque(in.FlowOf(call.Everything()));
  }
  if (op == "Size") return first;
  if (op == "is_grad_enabled") return in.Bool(false).With(Flow({.source = Source::kAssumed}));
  if (OneOf(op, "record_stream backward retain_grad")) return in.None();
  if (op.starts_with("get_") || op.starts_with("set_") || op.starts_with("are_") ||
      op.starts_with("_calculate") || (op.starts_with("is_") && !first.May(Kind::kTensor)) ||
      OneOf(op,
            "device finfo iinfo manual_seed seed Generator result_type promote_types "
            "calculate_gain dtype _assert")) {
    return op == "set_" ? Answer() : in.Opaque({}, op == "device" ? SymbolOfName("device") : 0);
  }
  return std::nullopt;
}

}  // namespace

Flow Narrowed(Interpreter& in, std::string_view dtype, std::optional<Place> place) {
  const std::string name(LastPart(dtype) == "half" ? "float16" : LastPart(dtype));
  return in.Marked(Source::kNarrowed, "it is cast to " + name, in.NameIndex(name), place);
}

Flow Computed(Interpreter& in, const std::string& op, const Flow& operands) {
  const bool on_data = operands.Data(Source::kInput) != nullptr;
  if (!in.kernel.empty()) {
    return on_data || operands.Has(Source::kWeight)
               ? operands + in.Marked(Source::kKernel,
                                      fmt::format("the kernel `{}` computes", in.kernel),
                                      in.NameIndex(in.kernel))
               : operands;
  }
  if (!on_data && in.recording == nullptr && !operands.Has(Source::kUnwritten)) return operands;
  Flow flow = in.Through(operands, fmt::format("it goes through `{}`", op));
  if (const int index = in.NameIndex(op);
      std::ranges::count(flow.Of(Source::kOperation), index, &Mark::index) == 0) {
    flow += in.Marked(Source::kOperation, fmt::format("PyTorch computes `{}`", op), index);
  }
  if (OneOf(op, kSelections)) flow += in.Moved(op);
  if (const std::string dtype = AutocastType(in);
      !dtype.empty() && RunsInLowPrecisionUnderAutocast(op)) {
    flow += in.Marked(Source::kNarrowed, fmt::format("autocast computes `{}` in {}", op, dtype),
                      in.NameIndex(dtype));
  }
  return OnCurrentLane(in, flow);
}

Value Compute(Interpreter& in, const std::string& op, const std::vector<Value>& operands) {
  if (GivesZero(op, operands)) return in.NewTensor({}, in.SymbolOf(operands, SymbolOfName(op)));
  if (!in.kernel.empty() && IsIdentity(op, operands)) return in.NewTensor(in.FlowOf(operands));
  Tensor* result =
      in.NewTensor(Computed(in, op, in.FlowOf(operands)), in.SymbolOf(operands, SymbolOfName(op)));
  result->storage->shift = ShiftIn(in, op, operands);
  return result;
}

Flow ReusedContents(Interpreter& in, const Value& tensor) {
  const auto is_new = [&](const Tensor* one) { return IsOfThisCall(in, one); };
  const bool reused =
      !tensor.May(Kind::kTensor) || !std::ranges::all_of(tensor.All<Tensor>(), is_new);
  return reused ? in.WithoutStale(in.FlowOf(tensor)) : in.FlowOf(tensor);
}

void StoreInto(Interpreter& in, const Value& target, const Flow& flow, Store store) {
  const std::vector<Tensor*> tensors = target.All<Tensor>();
  for (const Tensor* tensor : tensors) {
    Storage& storage = *tensor->storage;
    const bool replaces =
        store == Store::kAll && tensors.size() == 1 && !tensor->partial && !tensor->maybe_copy;
    const bool parameter = storage.weight >= 0 && in.facts.weights[storage.weight].parameter;
    const Flow kept = storage.contents->value.flow.Edited([&](const Mark& mark) {
      if (mark.source == Source::kNarrowed && storage.narrow) return true;
      if (replaces)
        return parameter && mark.source == Source::kWeight && mark.index == storage.weight;
      return mark.source != Source::kUnwritten && mark.source != Source::kUnfilled &&
             mark.source != Source::kSwitched &&
             (mark.source != Source::kInput || mark.call == in.call || IsOfThisCall(in, tensor) ||
              storage.input >= 0);
    });
    in.Spend(kept.marks().size() / 8);
    in.Set(storage.contents,
           in.None().With(kept + flow + in.WithoutStale(target.flow).Without(Source::kRefreshed)));
    storage.bias = storage.shift = -1;
    if (in.recording != nullptr) in.recording->written.insert(&storage);
    if (storage.input >= 0 && store != Store::kPerhaps && !tensor->maybe_copy) {
      const Mark* input = kept.Data(Source::kInput);
      in.Record({.kind = EventKind::kInputWrite,
                 .subject = InputSubject(storage.input),
                 .origin = input != nullptr ? input->trace : nullptr});
    }
  }
}

void StoreItem(Interpreter& in, const Value& tensor, const Value& key, const Value& value) {
  const auto takes_all = [&](const Value& index) {
    const Container* slice = index.Only<Container>();
    return index.Is(Kind::kEllipsis) ||
           (slice != nullptr && slice->type == Container::kSlice &&
            std::ranges::none_of(in.ItemsOf(*slice).values, &Value::given));
  };
  const Container* tuple = key.Only<Container>();
  const bool all = tuple != nullptr && tuple->type == Container::kTuple
                       ? std::ranges::all_of(in.ItemsOf(*tuple).values, takes_all)
                       : takes_all(key);
  const Flow flow =
      OnCurrentLane(in, in.Through(in.FlowOf({value, key}), "it is copied into a tensor"));
  const Tensor* only = tensor.Only<Tensor>();
  const Flow before = only != nullptr ? only->storage->contents->value.flow : Flow();
  const Mark* unwritten = before.Data(Source::kUnwritten);
  const std::string part =
      unwritten != nullptr && unwritten->always && !in.in_loop() ? FixedPart(in, *only, key) : "";
  const Flow rest =
      part.empty() ? Flow()
                   : Flow({.source = Source::kUnfilled,
                           .trace = in.Step(unwritten->trace,
                                            fmt::format("only its part {} is written", part))});
  StoreInto(in, tensor, flow + rest, all ? Store::kAll : Store::kPart);
}

Flow AsReturned(Interpreter& in, const Tensor& tensor) {
  Flow laid_out = tensor.strided && !tensor.partial ? in.Moved("transpose") : Flow();
  const Mark* unfilled = tensor.storage->contents->value.flow.Data(Source::kUnfilled);
  if (unfilled == nullptr || !unfilled->always || tensor.partial) return laid_out;
  return laid_out + Flow({.source = Source::kUnwritten, .trace = unfilled->trace});
}

Flow IdentityOf(Interpreter& in, const Value& value) {
  const std::vector<Tensor*> tensors = in.TensorsIn({value});
  if (tensors.empty()) return value.May(Kind::kInstance) ? value.flow : in.FlowOf(value);
  Flow flow;
  for (const Tensor* tensor : tensors) {
    if (tensor->storage->input < 0) continue;
    in.TakeAddress();
    flow +=
        in.Marked(Source::kAddress,
                  fmt::format("the identity of {} is used", InputSubject(tensor->storage->input)),
                  tensor->storage->input);
  }
  return flow;
}

Value Kept(Interpreter& in, const Value& value, std::string_view name) {
  const std::string what = fmt::format("it is kept in {}", name.find(' ') == std::string_view::npos
                                                               ? fmt::format("`{}`", name)
                                                               : std::string(name));
  for (const Tensor* tensor : value.All<Tensor>()) {
    Cell* contents = tensor->storage->contents;
    if (contents->value.flow.Has(Source::kInput))
      in.Set(contents, in.None().With(in.Through(contents->value.flow, what)));
  }
  return value;
}

void MakeWeight(Interpreter& in, Tensor& tensor, bool parameter) {
  std::vector<Weight>& weights = in.facts.weights;
  Storage& storage = *tensor.storage;
  const bool known = storage.weight >= 0 && (weights[storage.weight].parameter || !parameter);
  if (known || storage.input >= 0 || !(parameter || in.constructing)) return;
  const Flow& contents = storage.contents->value.flow;
  if (weights.size() >= kMaxWeights) {
    return in.Set(storage.contents,
                  in.None().With(contents + in.Unknown("a weight past the first 4096").flow));
  }
  storage.weight = static_cast<int>(weights.size());
  for (const Mark& mark : contents.Of(Source::kWeight)) {
    if (!weights[mark.index].parameter) weights[mark.index].part_of = storage.weight;
  }
  weights.push_back({.place = in.here, .parameter = parameter});
  in.Set(storage.contents,
         in.None().With(contents.Without(Source::kUnwritten) +
                        Flow({.source = Source::kWeight, .index = storage.weight})));
}

Answer CallTensor(Interpreter& in, const Call& original) {
  if (!Under(original.name, "torch numpy")) return std::nullopt;
  std::string_view name = original.name;
  if (Under(name, "torch.ops") && std::ranges::count(name, '.') > 3)
    name = OwnerPart(name);  // An overload.
  std::string op(LastPart(name));
  if (OneOf(op, kSettings)) {
    ChangeSetting(in, original.name,
                  original.Everything().empty() ? in.None() : original.Everything().front());
    return Handle(in, "<decorator>");
  }
  if (!OneOf(OwnerPart(name), kOperations) && !op.ends_with("Tensor")) return std::nullopt;
  const Call call = original.receiver.empty() ? original : original.WithFirst(original.receiver);
  if (op == "as_subclass" && call.Argument(1).Is(Kind::kClass)) {
    Value object = NewObject(in, *call.Argument(1).Only<Class>());
    SetState(in, object, "<data>", call.Argument(0));
    return object;
  }
  if (op == "register_hook") return in.Opaque();  // Gradients are not taken.
  for (const Value& argument : call.Everything()) {
    if (argument.May(Kind::kFunction) || argument.May(Kind::kMethod)) return CallUnknown(in, call);
  }
  if (!in.kernel.empty()) return CallInKernel(in, op, call);
  for (const auto family : {CallQuery, CallView, CallFactory}) {
    if (Answer answer = family(in, op, call)) return answer;
  }
  if (op == "__setitem__") {
    in.SetItem(call.Argument(0), call.Argument(1), call.Argument(2));
    return in.None();
  }
  const bool in_place = (op.ends_with('_') && !op.ends_with("__")) || OneOf(op, kOverwrites);
  return in_place ? UpdateInPlace(in, op, call) : Operate(in, op, call);
}

}  // namespace scrutineer::analysis
