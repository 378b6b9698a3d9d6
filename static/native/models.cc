#include "static/native/models.h"

#include <llvm/ADT/StringSwitch.h>

namespace scrutineer::native {
namespace {

using clang::QualType;
using llvm::StringRef;

std::string LibraryOf(StringRef name) {
  const StringRef space = name.contains("::") ? name.split("::").first : "";
  if (llvm::is_contained({"at", "c10", "torch", "caffe2"}, space)) return "aten";
  if (llvm::is_contained({"cub", "thrust", "cutlass", "cute", "pybind11"}, space))
    return space.str();
  return llvm::StringSwitch<std::string>(name)
      .StartsWith("cublas", "cublas")
      .StartsWith("cudnn", "cudnn")
      .StartsWith("cufft", "cufft")
      .StartsWith("cusparse", "cusparse")
      .StartsWith("cusolver", "cusolver")
      .StartsWith("curand", "curand")
      .StartsWith("cblas_", "blas")
      .Default("");
}

Call MakeCall(Interpreter& interpreter, const clang::FunctionDecl& callee,
              const std::optional<Operand>& self, const std::vector<Operand>& operands,
              const clang::Expr* site) {
  Call call{.interpreter = interpreter,
            .machine = interpreter.machine,
            .callee = callee,
            .qualified_name = QualifiedName(callee),
            .self = self,
            .operands = operands,
            .site = site,
            .result_type =
                site != nullptr ? site->getType() : callee.getReturnType().getNonReferenceType()};
  call.name = *call.machine.Intern(callee.getNameAsString());
  call.library = LibraryOf(call.qualified_name);
  if (self) call.values.push_back(interpreter.ValueOf(*self));
  for (const Operand& operand : operands) call.values.push_back(interpreter.ValueOf(operand));
  return call;
}

Datum Finish(const Call& call, const Datum& result) {
  const bool wants_place = call.site != nullptr ? call.site->isGLValue()
                                                : call.callee.getReturnType()->isReferenceType();
  if (wants_place == call.gives_place) return result;
  return wants_place ? call.machine.NewVariable(result)
                     : call.machine.Load(result, call.result_type);
}

// A pointer to a library's context or descriptor, which holds no tensor's data.
bool IsOpaquePointer(QualType type) {
  const clang::CXXRecordDecl* record = type->getPointeeCXXRecordDecl();
  return type->isPointerType() && record != nullptr && !record->hasDefinition();
}

// A template takes its input as it comes, const or not, so only the names tell.
bool IsOnlyRead(const Call& call, const clang::ParmVarDecl& parameter) {
  if (!call.callee.isTemplateInstantiation() && call.library != "cub") return false;
  if (call.Is({"sort", "stable_sort", "partial_sort", "sort_by_key", "nth_element", "fill",
               "fill_n", "iota", "sequence", "generate", "for_each", "reverse", "rotate",
               "replace"})) {
    return false;
  }
  const StringRef name = parameter.getName().ltrim('_');
  if (parameter.getType()->isRValueReferenceType()) return true;
  if (call.name.starts_with("Load")) return parameter.getType()->isPointerType();
  return name.ends_with("_in") || name.contains("input") || name.contains("src") ||
         name.contains("offsets") || name.starts_with("first") || name.starts_with("last");
}

// What a call may write through one argument. It has no targets if there is nothing.
Datum Destination(const Call& call, size_t index) {
  if (index >= call.callee.getNumParams()) return {};
  const clang::ParmVarDecl& parameter = *call.callee.getParamDecl(index);
  if (IsOnlyRead(call, parameter)) return {};
  QualType type = parameter.getType();
  const bool by_reference = type->isLValueReferenceType();
  if (by_reference && !type->getPointeeType().isConstQualified()) {
    return call.interpreter.PlaceOf(call.operands[index]);
  }
  type = type.getNonReferenceType();
  Datum pointer = call.Argument(index);
  if (IsPointerLike(type)) return pointer;
  if (!type->isPointerType() || IsOpaquePointer(type)) return {};
  // A constant table of pointers to what is written, as batched products take.
  while (type->getPointeeType()->isPointerType() && type->getPointeeType().isConstQualified()) {
    type = type->getPointeeType();
    pointer = call.machine.Load(pointer, type);
  }
  return type->getPointeeType().isConstQualified() ? Datum{} : pointer;
}

// The stream that is passed, or that was set on the library's handle.
Datum StreamOf(const Call& call) {
  if (const Datum* stream = call.PointerTo("CUstream_st")) return *stream;
  const bool has_handle = !call.operands.empty() && IsOpaquePointer(call.operands.front().type) &&
                          !call.Argument(0).targets.empty();
  return has_handle ? call.machine.Load(call.Argument(0), call.operands.front().type) : Datum{};
}

}  // namespace

const Datum& Call::Argument(size_t index) const {
  static const auto* const blank = new Datum;
  return index < operands.size() ? values[index + (self ? 1 : 0)] : *blank;
}

const Datum* Call::PointerTo(StringRef class_name) const {
  for (size_t i = 0; i < operands.size(); ++i) {
    const QualType type = operands[i].type;
    if (type->isPointerType() && ClassName(type->getPointeeType()) == class_name) {
      return &Argument(i);
    }
  }
  return nullptr;
}

std::string Call::Text(size_t index) const {
  if (const std::string* text = Argument(index).text) return *text;
  if (index >= operands.size()) return "?";
  // A literal that is passed by reference to its array.
  if (const std::string* text = operands[index].datum.text) return *text;
  const auto number = interpreter.Constant(operands[index].source);
  if (!number) return "?";
  if (operands[index].type->isBooleanType()) return *number != 0 ? "true" : "false";
  return std::to_string(*number);
}

StringRef Call::OwnerName() const {
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&callee);
  return method != nullptr ? method->getParent()->getName() : "";
}

NodeId Call::AllContents() const {
  NodeId all = 0;
  for (const Datum& value : values) all = machine.graph.Join(all, machine.Contents(value).flow);
  return all;
}

Datum Call::GivePlace(Datum place) {
  gives_place = true;
  return place;
}

Effect Call::MakeEffect(EffectKind kind, const std::string& subject) const {
  Effect effect = machine.MakeEffect(kind, qualified_name, subject);
  for (size_t i = 0; i < operands.size(); ++i) effect.arguments.push_back(Text(i));
  return effect;
}

void Call::AddEffect(EffectKind kind, const std::string& subject) const {
  machine.journal.effects.push_back(MakeEffect(kind, subject));
}

Datum ModelBySignature(Call& call) {
  Machine& machine = call.machine;
  NodeId inputs = call.self ? machine.Contents(call.values.front()).flow : 0;
  std::vector<Datum> destinations;
  bool writes_buffer = false;
  Datum passed_on;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const Datum& value = call.Argument(i);
    if (IsOpaquePointer(call.operands[i].type)) continue;
    const Datum destination = Destination(call, i);
    const bool is_written = !destination.targets.empty();
    if (is_written) destinations.push_back(destination);
    for (const ObjectId id : destination.targets) {
      writes_buffer |= machine.memory[id].kind == ObjectKind::kBuffer;
    }
    // An output may be an input too, but is not taken to be read before it is written.
    inputs = machine.graph.Join(
        inputs, machine.Contents(value, is_written ? View::kWithoutHistory : View::kContents).flow);
    passed_on = machine.memory.Join(passed_on, machine.memory.Flatten(value));
  }
  for (const Operand& operand : call.operands) {
    if (const auto result = call.interpreter.CallRepeatedly(operand, {.flow = inputs})) {
      inputs = machine.graph.Join(inputs, result->flow);
    }
  }

  const bool is_library_work = !machine.InKernel() && !call.library.empty() && writes_buffer;
  if (is_library_work) {
    const int launch = machine.AddLaunch(call.qualified_name, StreamOf(call));
    machine.journal.launches[launch].by_library = true;
    // cuBLAS can be asked to round its operands.
    if (call.library == "cublas" && passed_on.narrow_type != nullptr)
      inputs = machine.Narrow(passed_on.narrow_type, inputs, false);
    inputs = machine.Library(call.qualified_name, inputs, launch);
  } else {
    if (!machine.InKernel() && writes_buffer) {
      inputs =
          machine.graph.Record(Role::kLoad, {.at = machine.here, .name = machine.function}, inputs);
    }
    inputs = machine.graph.Derive(Role::kArithmetic, inputs);
  }
  for (const Datum& destination : destinations) machine.Fill(destination, {.flow = inputs});

  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&call.callee);
  if (call.self && call.self->is_place && !method->isConst() && !method->isStatic() &&
      !call.operands.empty()) {
    Datum updated = passed_on;
    updated.flow = inputs;
    machine.Fill(call.self->datum, updated, Write::kAccumulate);
    if (call.callee.getReturnType()->isLValueReferenceType())
      return call.GivePlace(call.self->datum);
  }
  if (call.self) passed_on = machine.memory.Join(passed_on, machine.memory.Flatten(call.values[0]));
  Datum result{.flow = inputs, .narrow_type = passed_on.narrow_type};
  if (IsHandle(call.result_type)) {
    result.targets = passed_on.targets;
    if (result.targets.empty()) result.targets = machine.NewVariable({.flow = inputs}).targets;
  }
  return result;
}

Datum CallLibrary(Interpreter& interpreter, const clang::FunctionDecl& callee,
                  const std::optional<Operand>& self, const std::vector<Operand>& operands,
                  const clang::Expr* site) {
  Call call = MakeCall(interpreter, callee, self, operands, site);
  Machine& machine = call.machine;
  machine.journal.calls.try_emplace(call.qualified_name,
                                    ExternalCall{call.qualified_name, call.library, machine.here});
  for (const auto model :
       {ModelPython, ModelSystem, ModelStreams, ModelCuda, ModelContainers, ModelTensors}) {
    if (const Outcome result = model(call)) return Finish(call, *result);
  }
  return Finish(call, ModelBySignature(call));
}

Datum CallPlainly(Interpreter& interpreter, const clang::FunctionDecl& callee,
                  const std::optional<Operand>& self, const std::vector<Operand>& operands,
                  const clang::Expr* site) {
  Call call = MakeCall(interpreter, callee, self, operands, site);
  return Finish(call, ModelBySignature(call));
}

}  // namespace scrutineer::native
