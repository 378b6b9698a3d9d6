#include <clang/AST/DeclTemplate.h>

#include "static/native/models.h"

namespace scrutineer::native {
namespace {

using llvm::StringRef;

std::string NameOf(const Datum& object) { return object.text != nullptr ? *object.text : "?"; }

// A Python object is known by its dotted name, and holds whatever it was made from.
Datum Named(const Call& call, const std::string& name) {
  Datum object;
  for (const Datum& value : call.values) object = call.machine.memory.Join(object, value);
  if (object.targets.empty()) object.targets = {kNull};
  object.text = call.machine.Intern(name);
  return object;
}

Datum CallPython(const Call& call, EffectKind kind, const std::string& subject) {
  call.AddEffect(kind, subject);
  Machine& machine = call.machine;
  const NodeId mixture = machine.Scramble(call.values, machine.NotFollowed("a call into Python"));
  Datum result = machine.NewBuffer(mixture, mixture);
  result.flow = mixture;
  result.text = machine.Intern(subject + "()");
  return result;
}

// The function in `&f`, `TORCH_FN(f)`, `torch::wrap_pybind_function(f)` or a lambda.
std::vector<const clang::FunctionDecl*> Bound(const Call& call, size_t index) {
  const clang::QualType type = call.operands[index].type;
  const auto* wrapper =
      llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  if (wrapper != nullptr && ClassName(type) == "CompileTimeFunctionPointer") {
    const clang::TemplateArgument& pointer = wrapper->getTemplateArgs()[1];
    if (pointer.getKind() != clang::TemplateArgument::Declaration) return {};
    return {pointer.getAsDecl()->getAsFunction()};
  }
  return call.interpreter.Callees(call.Argument(index), type);
}

Outcome Register(Call& call) {
  const bool is_operator = call.OwnerName() == "Library";
  if (!call.self || !(is_operator || call.OwnerName() == "module_") || !call.Is({"def", "impl"})) {
    return std::nullopt;
  }
  const std::string schema = call.Text(0);
  std::string name = StringRef(schema).split('(').first.trim().str();
  if (is_operator && !StringRef(name).contains("::"))
    name = NameOf(call.values.front()) + "::" + name;
  if (is_operator && StringRef(name).starts_with("aten::"))
    call.AddEffect(EffectKind::kInterposition, name);

  std::vector<const clang::FunctionDecl*> functions;
  std::vector<std::string> parameter_names;
  for (size_t i = 1; i < call.operands.size(); ++i) {
    const StringRef kind = ClassName(call.operands[i].type);
    if (kind == "arg" || kind == "arg_v") {
      parameter_names.push_back(call.Text(i));
    } else if (functions.empty()) {
      functions = Bound(call, i);
    }
  }
  for (const clang::FunctionDecl* function : functions) {
    call.interpreter.exports.push_back(
        {name, is_operator ? Binding::kTorchLibrary : Binding::kPybind, function, parameter_names});
  }
  return call.GivePlace(call.interpreter.PlaceOf(*call.self));
}

Outcome CallPybind(Call& call) {
  const std::string self = call.self ? NameOf(call.values.front()) : "?";
  if (call.name == "import") {
    call.AddEffect(EffectKind::kPythonImport, call.Text(0));
    return Named(call, call.Text(0));
  }
  if (call.Is({"attr", "operator[]"}) && call.self) return Named(call, self + "." + call.Text(0));
  if (call.name == "getattr") return Named(call, call.Text(0) + "." + call.Text(1));
  if (call.Is({"setattr", "delattr"})) {
    call.AddEffect(EffectKind::kPythonAttributeWrite, call.Text(0) + "." + call.Text(1));
    return Datum{};
  }
  if (call.name == "operator=" && call.OwnerName() == "accessor") {
    // The extension's own module has the empty name.
    if (!self.empty() && !self.starts_with("."))
      call.AddEffect(EffectKind::kPythonAttributeWrite, self);
    return Datum{};
  }
  if (call.name == "operator=" && call.OwnerName() == "arg") return call.values.front();
  if (call.name == "operator()") return CallPython(call, EffectKind::kPythonCall, self);
  if (call.Is({"exec", "eval", "eval_file"}))
    return CallPython(call, EffectKind::kPythonEvaluation, call.Text(0));
  if (call.name == "globals") call.AddEffect(EffectKind::kIntrospection, "globals");
  if (call.name == "operator=" || call.Is({"append", "globals"})) return std::nullopt;
  // Casts, handles and wrappers stand for what they wrap.
  if (call.values.empty()) return Datum{};
  if (call.name == "make_tuple") return Named(call, "?");
  Datum wrapped = call.values.front();
  if (call.result_type->isArithmeticType()) return call.machine.Contents(wrapped);
  return wrapped;
}

Outcome CallPythonApi(Call& call) {
  const StringRef name = call.name;
  if (name.starts_with("PyImport_Import") || name == "PyImport_AddModule") {
    call.AddEffect(EffectKind::kPythonImport, call.Text(0));
    return Named(call, call.Text(0));
  }
  if (name.starts_with("PyObject_GetAttr") || name.starts_with("PyDict_GetItem")) {
    return Named(call, call.Text(0) + "." + call.Text(1));
  }
  if (name.starts_with("PyObject_SetAttr") || name.starts_with("PyDict_SetItem") ||
      name.starts_with("PyModule_Add") || name == "PyObject_GenericSetAttr") {
    if (call.Argument(0).text != nullptr) {
      call.AddEffect(EffectKind::kPythonAttributeWrite, call.Text(0) + "." + call.Text(1));
    }
    return Datum{};
  }
  if (name.starts_with("PyObject_CallMethod")) {
    return CallPython(call, EffectKind::kPythonCall, call.Text(0) + "." + call.Text(1));
  }
  if (name.starts_with("PyObject_Call") || name.starts_with("PyObject_Vectorcall")) {
    return CallPython(call, EffectKind::kPythonCall, call.Text(0));
  }
  if (name.starts_with("PyRun_") || name == "PyEval_EvalCode") {
    return CallPython(call, EffectKind::kPythonEvaluation, call.Text(0));
  }
  if (name.starts_with("PyFrame_") || name.starts_with("PyUnstable_GC") ||
      call.Is({"PyEval_GetFrame", "PyEval_GetGlobals", "PyEval_GetLocals", "PyThreadState_GetFrame",
               "PyImport_GetModuleDict", "PyEval_SetTrace", "PyEval_SetProfile"})) {
    call.AddEffect(EffectKind::kIntrospection, name.str());
    return Named(call, "?");
  }
  if (call.Is({"PyModule_GetDict", "PyUnicode_FromString", "PyUnicode_InternFromString"})) {
    return call.Argument(0);
  }
  return std::nullopt;
}

}  // namespace

Outcome ModelPython(Call& call) {
  if (Outcome result = Register(call)) return result;
  if (call.Is({"wrap_pybind_function", "wrap_pybind_function_no_gil"})) return call.Argument(0);
  if (call.library == "pybind11") return CallPybind(call);
  return call.name.starts_with("Py") && call.callee.isExternC() ? CallPythonApi(call)
                                                                : std::nullopt;
}

}  // namespace scrutineer::native
