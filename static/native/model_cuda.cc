#include "static/native/models.h"

namespace scrutineer::native {
namespace {

using clang::QualType;
using llvm::StringRef;

// A symbol is passed by reference, and stands for its own address.
Datum AddressOf(const Call& call, size_t index) {
  const Operand& operand = call.operands[index];
  const bool is_symbol = call.name.contains("Symbol") && operand.is_place;
  return is_symbol ? operand.datum : call.machine.AsPointer(call.Argument(index));
}

void NoteStream(const Call& call) {
  if (const Datum* stream = call.PointerTo("CUstream_st")) {
    call.machine.journal.launches[call.machine.AddLaunch(call.qualified_name, *stream)].by_library =
        true;
  }
}

Outcome MoveMemory(Call& call) {
  Machine& machine = call.machine;
  StringRef name = call.name;
  name.consume_front("__builtin_");
  const bool copies = name.starts_with("cudaMemcpy") || name.starts_with("cuMemcpy") ||
                      name == "memcpy" || name == "memmove" || name == "__pipeline_memcpy_async";
  if (copies && call.operands.size() >= 3) {
    const bool is_pitched = name.contains("2D");
    Datum source = AddressOf(call, is_pitched ? 2 : 1);
    source.exact = source.whole = false;
    Datum bytes =
        machine.memory.AnyElement(machine.Load(source, call.callee.getASTContext().getSizeType()));
    bytes.flow = machine.graph.Join(bytes.flow,
                                    machine.graph.Derive(Role::kSelector, call.Argument(2).flow));
    machine.Fill(AddressOf(call, 0), bytes);
    NoteStream(call);
    return call.Argument(0);
  }
  if (name.starts_with("cudaMemset") || name.starts_with("cuMemset") || name == "memset") {
    machine.Fill(machine.AsPointer(call.Argument(0)), {.flow = call.Argument(1).flow});
    return Datum{};
  }
  if (llvm::is_contained({"malloc", "aligned_alloc", "_mm_malloc", "raw_alloc"}, name)) {
    return machine.NewUnwrittenBuffer(call.qualified_name);
  }
  if (name == "calloc" || name == "alloca") return machine.NewBuffer(0);
  if (call.operands.empty()) return std::nullopt;
  Datum slot = call.Argument(0);
  if (name.starts_with("cudaMalloc") || name.starts_with("cuMemAlloc") || name == "cudaHostAlloc" ||
      name == "posix_memalign") {
    // Casting &p to void** does not make it any less the whole of p.
    const auto* address = llvm::dyn_cast_or_null<clang::UnaryOperator>(
        call.operands[0].source != nullptr ? call.operands[0].source->IgnoreParenCasts() : nullptr);
    slot.exact |= address != nullptr && llvm::isa<clang::DeclRefExpr>(address->getSubExpr());
    machine.Store(slot, machine.NewUnwrittenBuffer(call.qualified_name));
    return Datum{};
  }
  if (call.Is({"cudaGetSymbolAddress", "cudaGetFuncBySymbol", "cudaGetKernel",
               "cudaHostGetDevicePointer"})) {
    machine.Store(slot, AddressOf(call, 1));
    return Datum{};
  }
  if (name == "free" || name.starts_with("cudaFree") || name.starts_with("cuMemFree") ||
      name.starts_with("cudaFunc") || name.contains("refetch") || name == "cudaHostRegister") {
    return Datum{};
  }
  return std::nullopt;
}

// The elements of a `void* arguments[]`, read as the kernel's parameters.
std::vector<Operand> Unpack(const Call& call, const Datum& table,
                            const clang::FunctionDecl* kernel) {
  const QualType pointer = call.callee.getASTContext().VoidPtrTy;
  if (kernel == nullptr) return {{table, pointer}};
  Datum whole = table;
  whole.exact = true;
  std::vector<Operand> operands;
  for (const clang::ParmVarDecl* parameter : kernel->parameters()) {
    const Datum slot = call.machine.Element(whole, operands.size());
    const QualType type = parameter->getType();
    operands.push_back({call.machine.Load(call.machine.Load(slot, pointer), type), type});
  }
  return operands;
}

Outcome LaunchByCall(Call& call) {
  const bool takes_configuration = call.name.contains("LaunchKernelEx");
  if (call.operands.size() < 2 ||
      !(takes_configuration || call.Is({"cudaLaunchKernel", "cudaLaunchCooperativeKernel",
                                        "cuLaunchKernel", "cuLaunchCooperativeKernel"}))) {
    return std::nullopt;
  }
  Machine& machine = call.machine;
  const Datum* given_stream = call.PointerTo("CUstream_st");
  Datum stream = given_stream != nullptr ? *given_stream : Datum{};
  NodeId sizes = 0;
  const Datum* table = nullptr;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const QualType type = call.operands[i].type;
    if (!type->isPointerType()) sizes = machine.graph.Join(sizes, call.Argument(i).flow);
    const bool is_table = type->isPointerType() && type->getPointeeType()->isVoidPointerType();
    if (is_table && table == nullptr) table = &call.Argument(i);
  }
  if (takes_configuration) {
    stream = machine.memory.Flatten(machine.Load(call.Argument(0), call.operands[0].type));
    sizes = stream.flow;
  }
  call.interpreter.LaunchKernel(call.Argument(takes_configuration ? 1 : 0), sizes, stream,
                                [&](const clang::FunctionDecl* kernel) {
                                  if (call.name != "cudaLaunchKernelEx" && table != nullptr)
                                    return Unpack(call, *table, kernel);
                                  return std::vector<Operand>(call.operands.begin() + 2,
                                                              call.operands.end());
                                });
  return Datum{};
}

Outcome Atomic(Call& call) {
  const bool is_atomic = call.name.starts_with("atomic") || call.name.starts_with("gpuAtomic") ||
                         call.name.starts_with("fastAtomic") || call.name.starts_with("__sync_") ||
                         call.name == "unsafeAtomicAdd";
  if (!is_atomic || call.self || call.operands.size() < 2 ||
      !call.operands[0].type->isPointerType()) {
    return std::nullopt;
  }
  Machine& machine = call.machine;
  Datum place = call.Argument(0);
  place.exact = false;
  const QualType type = call.operands[0].type->getPointeeType();
  NodeId flow = 0;
  for (const Datum& value : llvm::drop_begin(call.values))
    flow = machine.graph.Join(flow, value.flow);
  // Tickets and barriers keep an integer between calls, and put it back as they found it.
  const bool is_ticket =
      type->isIntegerType() && std::ranges::any_of(place.targets, [&](ObjectId id) {
        return machine.memory[id].state >= 0;
      });
  const NodeId before = is_ticket ? machine.Contents(place, View::kWithoutHistory).flow
                                  : machine.Load(place, type).flow;
  const bool replaces = call.name.contains("Exch");
  if (!replaces) flow = machine.graph.Derive(Role::kArithmetic, machine.graph.Join(flow, before));
  machine.Store(place, {.flow = flow}, replaces ? Write::kFill : Write::kAccumulate);
  return Datum{.flow = before};
}

// Intrinsics that move or relabel a value, and so do not make a copy a computation.
Outcome Intrinsic(Call& call) {
  Machine& machine = call.machine;
  const bool takes_pointer = !call.operands.empty() && call.operands[0].type->isPointerType();
  if (takes_pointer && call.Is({"__ldg", "__ldca", "__ldcg", "__ldcs", "__ldcv", "__ldlu"})) {
    return machine.Load(call.Argument(0), call.result_type);
  }
  if (takes_pointer && call.Is({"__stcg", "__stcs", "__stwb", "__stwt"})) {
    machine.Store(call.Argument(0), call.Argument(1));
    return Datum{};
  }
  if (call.Is({"fma", "fmaf", "__fmaf_rn"}) && call.operands.size() == 3 &&
      call.operands[1].known == 1 && call.operands[2].known == 0) {
    return call.Argument(0);
  }
  if (call.name.starts_with("__cvta_") || call.Is({"__builtin_assume_aligned", "__builtin_expect",
                                                   "__builtin_addressof", "map_shared_rank"})) {
    return call.Argument(0);
  }
  if (call.operands.empty()) {
    return llvm::isa<clang::CXXConversionDecl>(call.callee) && call.self &&
                   NarrowType(call.self->type) != nullptr
               ? Outcome(call.values.front())
               : std::nullopt;
  }
  const char* narrow = call.name == "__float_to_tf32" ? "tf32" : NarrowType(call.result_type);
  if (call.name.starts_with("__nv_cvt_float"))
    narrow = call.name.contains("fp4") ? "float4" : "float8";
  const bool converts = !call.name.starts_with("operator") || call.name == "operator=";
  if (narrow != nullptr && converts && IsFullWidth(call.operands[0].type)) {
    Datum narrowed{
        .flow = machine.Narrow(
            narrow, machine.graph.Join(call.Argument(0).flow, call.Argument(1).flow), true)};
    if (call.self) machine.Store(call.interpreter.PlaceOf(*call.self), narrowed);
    return narrowed;
  }
  const bool packs = call.name.starts_with("make_") && call.qualified_name == call.name;
  if (packs || call.name.contains("2float") || call.name.contains("_as_")) {
    return call.library.empty() ? Outcome({.flow = call.AllContents()}) : std::nullopt;
  }
  return std::nullopt;
}

// PTX in a string can be read, and so can what NVRTC is given.
Outcome LoadModule(Call& call) {
  if (!call.name.starts_with("cu") || call.operands.size() < 2 ||
      !(call.name.contains("LoadData") || call.name.contains("LoadFatBinary")))
    return std::nullopt;
  const clang::Expr* image = call.operands[1].source;
  const auto* name = llvm::dyn_cast_or_null<clang::DeclRefExpr>(
      image != nullptr ? image->IgnoreParenCasts() : nullptr);
  const auto* variable =
      name != nullptr ? llvm::dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
  const auto* list = llvm::dyn_cast_or_null<clang::InitListExpr>(
      variable != nullptr ? variable->getAnyInitializer() : nullptr);
  if (list != nullptr && list->getNumInits() > 1)
    call.AddEffect(EffectKind::kEmbeddedBinary, variable->getNameAsString());
  return std::nullopt;
}

// Descriptors that hold pointers, which a later call follows.
Outcome Descriptor(Call& call) {
  Machine& machine = call.machine;
  if (call.name.starts_with("cudnnBackend")) {
    if (call.name == "cudnnBackendExecute") machine.Lose("a cuDNN graph");
    return Datum{};
  }
  const bool holds_pointers =
      call.name.starts_with("cuTensorMapEncode") || call.name == "cudaCreateTextureObject" ||
      call.name == "cudaCreateSurfaceObject" || call.name == "cublasLtMatmulDescSetAttribute";
  if (holds_pointers) {
    Datum held;
    for (const Datum& value : llvm::drop_begin(call.values)) {
      held = machine.memory.Join(held, machine.memory.Flatten(value));
    }
    machine.Fill(call.Argument(0), held, Write::kAccumulate);
    return Datum{};
  }
  if (call.name == "cuModuleGetFunction") {
    for (const clang::FunctionDecl* function : call.interpreter.program.functions()) {
      if (function->getNameAsString() != call.Text(2)) continue;
      machine.Store(call.Argument(0), call.interpreter.FunctionPointer(*function));
    }
    return Datum{};
  }
  const bool creates = call.name.contains("Create") && !call.operands.empty() &&
                       call.operands[0].type->isPointerType() &&
                       call.operands[0].type->getPointeeType()->isPointerType();
  if (!creates) return std::nullopt;
  machine.Store(call.Argument(0), machine.Element(machine.NewVariable({}), std::nullopt));
  return Datum{};
}

}  // namespace

Outcome ModelCuda(Call& call) {
  for (const auto model : {MoveMemory, LaunchByCall, Atomic, Intrinsic, LoadModule, Descriptor}) {
    if (Outcome result = model(call)) return result;
  }
  return std::nullopt;
}

}  // namespace scrutineer::native
