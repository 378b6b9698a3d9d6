#include "static/native/models.h"

namespace scrutineer::native {
namespace {

using llvm::StringRef;

bool AsksLayout(const Call& call) {
  return call.name.starts_with("is_")
             ? !call.Is({"is_nonzero", "is_same", "is_alias_of", "is_set_to"})
             : call.name.starts_with("sym_") || call.name.starts_with("check") ||
                   call.Is({"size",
                            "sizes",
                            "stride",
                            "strides",
                            "dim",
                            "ndimension",
                            "numel",
                            "nbytes",
                            "itemsize",
                            "element_size",
                            "dtype",
                            "scalar_type",
                            "type",
                            "options",
                            "device",
                            "device_of",
                            "get_device",
                            "layout",
                            "defined",
                            "storage_offset",
                            "requires_grad",
                            "suggest_memory_format",
                            "has_storage",
                            "toString",
                            "result_type",
                            "record_stream",
                            "set_requires_grad",
                            "str"});
}

bool Reorders(const Call& call) {
  return call.Is({"t", "transpose", "permute", "expand", "expand_as", "broadcast_to", "movedim",
                  "swapaxes", "mT", "diagonal", "as_strided", "unfold"});
}

bool IsView(const Call& call) {
  return Reorders(call) || call.Is({"view",
                                    "view_as",
                                    "reshape",
                                    "reshape_as",
                                    "flatten",
                                    "unflatten",
                                    "squeeze",
                                    "unsqueeze",
                                    "squeeze_",
                                    "unsqueeze_",
                                    "t_",
                                    "transpose_",
                                    "resize_",
                                    "resize_as_",
                                    "slice",
                                    "narrow",
                                    "select",
                                    "operator[]",
                                    "chunk",
                                    "split",
                                    "split_with_sizes",
                                    "unbind",
                                    "detach",
                                    "alias",
                                    "data",
                                    "contiguous",
                                    "expect_contiguous",
                                    "cuda",
                                    "to",
                                    "toType",
                                    "type_as",
                                    "requires_grad_",
                                    "view_as_real",
                                    "view_as_complex"});
}

// It moves elements about and computes nothing.
bool IsCopy(const Call& call) {
  return call.Is({"clone",  "cpu",        "pin_memory", "cat",    "concat",        "stack",
                  "repeat", "flip",       "index",      "tensor", "scalar_tensor", "full",
                  "zeros",  "ones",       "arange",     "eye",    "copy_",         "fill_",
                  "zero_",  "index_put_", "operator="});
}

const char* NarrowTarget(const Call& call) {
  for (const Datum& value : llvm::drop_begin(call.values)) {
    if (value.narrow_type != nullptr) return value.narrow_type;
  }
  return nullptr;
}

NodeId AllLayouts(const Call& call) {
  NodeId all = 0;
  for (const Datum& value : call.values)
    all = call.machine.graph.Join(all, call.machine.Layout(value));
  return all;
}

Datum Copy(const Call& call, const char* narrow_type) {
  Machine& machine = call.machine;
  const Datum& source = call.values.front();
  NodeId contents = machine.Contents(source).flow;
  if (narrow_type != nullptr) contents = machine.Narrow(narrow_type, contents, false);
  Datum copy = machine.NewBuffer(contents, AllLayouts(call));
  copy.narrow_type = narrow_type != nullptr ? narrow_type : source.narrow_type;
  Object& buffer = machine.memory[copy.targets.front()];
  for (const ObjectId id : source.targets) {
    llvm::append_range(buffer.copy_of, machine.memory[id].copy_of);
    // Copying memory that holds nothing yet is only another way to allocate.
    if (source.targets.size() == 1 && machine.memory[id].unwritten) {
      buffer.unwritten = machine.memory[id].unwritten;
      buffer.cell.value = {};
    }
  }
  return copy;
}

Datum ViewOf(const Call& call) {
  Machine& machine = call.machine;
  Datum view = machine.memory.Flatten(call.values.front());
  const bool converts = call.Is({"to", "toType", "type_as"});
  if (converts && NarrowTarget(call) != nullptr) return Copy(call, NarrowTarget(call));
  if (view.strided && call.Is({"contiguous", "reshape", "flatten"})) return Copy(call, nullptr);
  if (converts) view.narrow_type = nullptr;
  view.shape = AllLayouts(call);
  if (call.Is({"slice", "narrow", "select", "operator[]", "as_strided"})) {
    for (const Datum& index : llvm::drop_begin(call.values)) {
      view.flow = machine.graph.Join(view.flow, machine.Contents(index).flow);
    }
  }
  view.strided |= Reorders(call);
  view.whole &=
      !call.Is({"slice", "narrow", "select", "operator[]", "as_strided", "diagonal", "unfold",
                "chunk", "split", "split_with_sizes", "unbind", "resize_", "resize_as_"});
  return view;
}

Outcome Create(const Call& call) {
  Machine& machine = call.machine;
  StringRef name = call.name;
  name.consume_front("new_");
  name.consume_back("_like");
  const NodeId shape = AllLayouts(call);
  Datum tensor;
  if (name.starts_with("empty")) {
    tensor = machine.NewUnwrittenBuffer(call.qualified_name, shape);
  } else if (name == "zeros" || name == "ones" || name == "full") {
    NodeId fill = 0;
    for (size_t i = 0; i < call.operands.size(); ++i) {
      if (ClassName(call.operands[i].type) == "Scalar") fill = call.Argument(i).flow;
    }
    tensor = machine.NewBuffer(fill, shape);
  } else if (name == "rand" || name == "randn" || name == "randint") {
    const Note random{
        .at = machine.here, .name = call.qualified_name, .origin = Origin::kEnvironment};
    tensor = machine.NewBuffer(machine.graph.Record(Role::kOrigin, random), shape);
  } else if (name == "from_blob") {
    tensor = call.values.front();
    tensor.shape = shape;
    tensor.exact = tensor.whole = false;
  } else {
    return std::nullopt;
  }
  tensor.narrow_type = NarrowTarget(call);
  return tensor;
}

// ATen works on the current stream, which a guard may have changed.
NodeId Compute(const Call& call, NodeId inputs) {
  Machine& machine = call.machine;
  const int launch = machine.AddLaunch(call.qualified_name, machine.current_stream);
  machine.journal.launches[launch].by_library = true;
  return IsCopy(call) ? inputs : machine.Library(call.qualified_name, inputs, launch);
}

Outcome WriteInPlace(const Call& call) {
  Machine& machine = call.machine;
  const bool is_out = call.name.ends_with("_out") || call.name.ends_with("_outf");
  const bool assigns = call.name.starts_with("operator") && call.name.ends_with("=") &&
                       !call.Is({"operator==", "operator!=", "operator<=", "operator>="});
  if (!is_out && !assigns && !call.name.ends_with("_")) return std::nullopt;

  std::vector<bool> written(call.values.size());
  for (size_t i = 0; is_out && i < std::min<size_t>(call.callee.getNumParams(), written.size());
       ++i) {
    const clang::QualType type = call.callee.getParamDecl(i)->getType();
    written[i] = IsTensor(type) && !type.getNonReferenceType().isConstQualified();
  }
  if (!llvm::is_contained(written, true)) {
    written[call.name.ends_with("_outf") ? written.size() - 1 : 0] = true;
  }
  const bool overwrites = is_out || IsCopy(call) || call.Is({"normal_", "uniform_"});
  NodeId inputs = 0;
  Datum result;
  for (size_t i = 0; i < written.size(); ++i) {
    // What a product adds to may be scaled by zero, so it need not have been written.
    const bool may_ignore = written[i] && call.name.contains("mm");
    if (written[i]) result = machine.memory.Join(result, call.values[i]);
    if (written[i] && overwrites) continue;
    inputs = machine.graph.Join(
        inputs,
        machine.Contents(call.values[i], may_ignore ? View::kWithoutHistory : View::kContents)
            .flow);
  }
  if (result.narrow_type != nullptr && call.name == "copy_") {
    inputs = machine.Narrow(result.narrow_type, inputs, false);
  }
  const bool replaces = result.whole && result.targets.size() == 1 &&
                        (is_out || call.Is({"copy_", "fill_", "zero_"}));
  machine.Fill(result, {.flow = Compute(call, inputs)},
               replaces     ? Write::kReplace
               : overwrites ? Write::kFill
                            : Write::kAccumulate);
  return result;
}

// torch::autograd::Function<T>::apply calls T::forward.
Outcome ApplyFunction(Call& call) {
  const auto* owner =
      llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(call.callee.getDeclContext());
  if (owner == nullptr || call.qualified_name != "torch::autograd::Function::apply")
    return std::nullopt;
  const clang::CXXRecordDecl* record =
      owner->getTemplateArgs()[0].getAsType()->getAsCXXRecordDecl();
  if (record == nullptr) return std::nullopt;
  for (const clang::CXXMethodDecl* method : record->methods()) {
    if (method->getNameAsString() != "forward" || method->param_empty()) continue;
    std::vector<Operand> operands = {
        {call.machine.NewVariable({}), method->getParamDecl(0)->getType()}};
    llvm::append_range(operands, call.operands);
    return call.interpreter.CallValue(
        {call.interpreter.FunctionPointer(*method), method->getType()}, operands);
  }
  return std::nullopt;
}

// at::parallel_for and its kin call a function on ranges of indices.
Outcome RunInParallel(Call& call) {
  if (!call.Is({"parallel_for", "parallel_reduce"})) return std::nullopt;
  Datum range;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const auto result = call.interpreter.CallRepeatedly(call.operands[i], range);
    range.flow = call.machine.graph.Join(range.flow, result.value_or(call.Argument(i)).flow);
  }
  return range;
}

}  // namespace

Outcome ModelTensors(Call& call) {
  if (call.library != "aten") return std::nullopt;
  if (Outcome result = ApplyFunction(call)) return result;
  if (Outcome result = RunInParallel(call)) return result;
  Machine& machine = call.machine;
  const bool gives_tensor = HoldsTensor(call.result_type);
  const bool takes_tensor = (call.self && HoldsTensor(call.self->type)) ||
                            std::ranges::any_of(call.operands, HoldsTensor, &Operand::type);
  if (call.name == "allocate") return machine.NewUnwrittenBuffer(call.qualified_name);
  if (call.values.empty()) return std::nullopt;
  if (!gives_tensor && !takes_tensor) {
    // A storage or implementation object stands for its tensor.
    const bool is_innards =
        call.OwnerName().starts_with("Storage") || call.OwnerName() == "TensorImpl";
    return is_innards ? Outcome(call.values.front()) : std::nullopt;
  }

  const Datum& first = call.values.front();
  const bool rebinds = call.name == "operator=" && call.self && call.self->source != nullptr &&
                       call.self->source->isLValue();
  if (rebinds || call.name == "reset") {
    machine.Store(call.self->datum, call.Argument(0));
    return call.GivePlace(call.self->datum);
  }
  if (call.name.ends_with("data_ptr") || call.name.contains("accessor") ||
      call.Is({"storage", "unsafeGetTensorImpl", "getIntrusivePtr"}) ||
      (call.name == "data" && !gives_tensor)) {
    return Datum{.flow = first.flow,
                 .shape = first.shape,
                 .targets = first.targets,
                 .whole = first.whole && call.name.ends_with("data_ptr")};
  }
  if (call.Is({"is_same", "is_alias_of", "is_set_to", "_version", "use_count"})) {
    return Datum{.flow =
                     machine.graph.Join(machine.Number(first), machine.Number(call.Argument(0)))};
  }
  if (AsksLayout(call) && !gives_tensor) {
    const bool gives_dtype = call.Is({"dtype", "scalar_type", "options"});
    return Datum{.flow = AllLayouts(call),
                 .narrow_type = gives_dtype ? first.narrow_type : nullptr};
  }
  if (call.Is({"set_", "set_data"})) {
    machine.Store(call.interpreter.PlaceOf(*call.self),
                  machine.memory.Join(first, call.Argument(0)));
    machine.Fill(first, machine.Contents(call.Argument(0)));
    return first;
  }
  if (IsView(call)) return ViewOf(call);
  if (call.Is({"clone", "cpu"})) return Copy(call, nullptr);
  if (Outcome tensor = Create(call)) return tensor;
  if (Outcome tensor = WriteInPlace(call)) return tensor;

  if (call.Is({"mul", "operator*"}) &&
      std::ranges::any_of(call.operands, [](const Operand& each) { return each.known == 0; }))
    return machine.NewBuffer(0, AllLayouts(call));
  const NodeId contents = call.AllContents();
  if (!gives_tensor) return Datum{.flow = contents};
  const bool sized_by_data = call.name.starts_with("nonzero") || call.name.contains("unique") ||
                             call.Is({"masked_select", "index", "where", "bincount"});
  const NodeId shape = machine.graph.Join(AllLayouts(call), sized_by_data ? contents : 0);
  Datum result = machine.NewBuffer(Compute(call, contents), shape);
  // Indexing with slices gives a view, through which the original can be written.
  if (call.name == "index") result = Offset(machine.memory.Join(result, first), first.flow);
  return result;
}

}  // namespace scrutineer::native
