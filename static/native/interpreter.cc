#include "static/native/interpreter.h"

#include <clang/AST/Attr.h>

#include "static/large_stack.h"

namespace scrutineer::native {
namespace {

// Nodes and objects take memory as well as time.
constexpr size_t kObjectCost = 4;

// The operator namespace of a registration that prelude.h has marked; empty for a Python module.
std::optional<std::string> RegisteredNamespace(const clang::FunctionDecl& function) {
  for (const auto* mark : function.specific_attrs<clang::AnnotateAttr>()) {
    if (llvm::StringRef text = mark->getAnnotation(); text.consume_front("registers:")) {
      return text.str();
    }
  }
  return std::nullopt;
}

}  // namespace

Interpreter::Interpreter(const Program& linked, StateTable& states, int64_t& budget)
    : program(linked), machine(states), budget_(budget) {
  frame_ = &frames_.emplace_back();
  machine.current_stream.targets = {kNull};
}

Datum Interpreter::RunExport(const Export& entry) {
  const clang::FunctionDecl& function = *entry.function;
  machine.here = program.Locate(function);
  std::vector<Operand> operands;
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    const clang::QualType type = parameter->getType().getNonReferenceType();
    const bool is_handle = IsHandle(type) || ClassName(type) == "object";
    operands.push_back({machine.NewArgument(entry.parameter_names[operands.size()],
                                            program.Locate(*parameter), is_handle),
                        type});
  }
  for (const auto& [index, value] : entry.flags) operands[index].known = value;
  if (entry.binding == Binding::kKernel) {
    LaunchKernel(FunctionPointer(function), 0, machine.current_stream,
                 [&](const auto*) { return operands; });
    return {};
  }
  const Datum result = Invoke(function, machine.NewVariable({}), operands, nullptr);
  const clang::QualType type = function.getReturnType();
  return type->isReferenceType() ? machine.Load(result, type.getNonReferenceType()) : result;
}

void Interpreter::RunLoad() {
  for (const clang::VarDecl* variable : program.globals()) {
    if (variable->getInit() == nullptr) continue;
    frame_->unit = &program.UnitOf(*variable);
    machine.here = program.Locate(*variable);
    machine.Store(Place(*variable), Evaluate(variable->getInit()));
  }
  for (const clang::FunctionDecl* function : program.functions()) {
    if (const auto space = RegisteredNamespace(*function); space && function->param_size() == 1) {
      const clang::QualType type = function->getParamDecl(0)->getType().getNonReferenceType();
      Invoke(*function, {}, {{{.text = machine.Intern(*space)}, type}}, nullptr);
    } else if (function->hasAttr<clang::ConstructorAttr>() ||
               function->hasAttr<clang::DestructorAttr>() ||
               (function->isExternC() && function->getName().starts_with("PyInit_"))) {
      Invoke(*function, {}, {}, nullptr);
    }
  }
}

bool Interpreter::Proceed(const clang::Stmt* statement) {
  if (statement == nullptr || exhausted_) return false;
  const size_t work = machine.graph.size() + machine.graph.visits() + machine.memory.work() +
                      kObjectCost * (machine.memory.size() + frames_.size());
  budget_ -= static_cast<int64_t>(1 + work - std::exchange(charged_, work));
  exhausted_ = budget_ < 0 || StackIsDeep();
  return !exhausted_;
}

Interpreter::Region Interpreter::Enter(NodeId condition, bool may_be_state) {
  const Region region{machine.guard, machine.under_state,
                      may_be_state && machine.graph.IsStateful(condition)};
  machine.guard =
      machine.graph.Join(machine.guard, machine.graph.Derive(Role::kControl, condition));
  machine.under_state |= region.chosen_by_state;
  machine.memory.BeginBranch();
  return region;
}

Memory::Changes Interpreter::Leave(const Region& region) {
  machine.guard = region.outer_guard;
  machine.under_state = region.outer_under_state;
  return machine.memory.EndBranch();
}

void Interpreter::LeaveAndMerge(const Region& region) {
  machine.memory.Merge(Leave(region), {}, region.chosen_by_state);
}

Datum Interpreter::ValueOf(const Operand& operand) {
  const bool is_stored = operand.is_place && !operand.type->isFunctionType();
  return is_stored ? machine.Load(operand.datum, operand.type) : operand.datum;
}

Datum Interpreter::PlaceOf(const Operand& operand) {
  return operand.is_place ? operand.datum : machine.NewVariable(operand.datum);
}

}  // namespace scrutineer::native
