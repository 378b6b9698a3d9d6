#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <fmt/format.h>
#include <llvm/Support/SaveAndRestore.h>

#include "static/native/interpreter.h"
#include "static/native/models.h"

namespace scrutineer::native {
namespace {

using clang::FunctionDecl;
using llvm::dyn_cast;
using llvm::dyn_cast_or_null;
using llvm::isa;
using llvm::SaveAndRestore;

// The operator(), or every instance of it, that makes a class callable.
void AddCallOperators(const clang::Decl& member, std::vector<const FunctionDecl*>& callees) {
  const FunctionDecl* function = member.getAsFunction();
  if (function == nullptr || function->getOverloadedOperator() != clang::OO_Call) return;
  if (const auto* pattern = function->getDescribedFunctionTemplate()) {
    callees.insert(callees.end(), pattern->spec_begin(), pattern->spec_end());
  } else {
    callees.push_back(function);
  }
}

bool CopiesMembers(const FunctionDecl& function) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  if (method == nullptr || method->isUserProvided()) return false;
  const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(method);
  return method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator() ||
         (constructor != nullptr && constructor->isCopyOrMoveConstructor());
}

}  // namespace

Datum Interpreter::FunctionPointer(const FunctionDecl& function) {
  ObjectId& id = function_objects_[function.getCanonicalDecl()];
  if (id == kNull) {
    id = machine.memory.New(ObjectKind::kVariable);
    closures_[id] = {&function, nullptr};
  }
  return {.targets = {id}};
}

std::vector<const FunctionDecl*> Interpreter::Callees(const Datum& callable, clang::QualType type) {
  std::vector<const FunctionDecl*> callees;
  const clang::CXXRecordDecl* functor = type.isNull() ? nullptr : type->getAsCXXRecordDecl();
  if (functor != nullptr && program.IsOwn(*functor)) {
    for (const clang::Decl* member : functor->decls()) AddCallOperators(*member, callees);
    return callees;
  }
  for (const ObjectId id : callable.targets) {
    const auto closure = closures_.find(id);
    if (closure == closures_.end()) continue;
    if (closure->second.frame != nullptr) {
      AddCallOperators(*closure->second.function, callees);
    } else {
      callees.push_back(closure->second.function);
    }
  }
  return callees;
}

std::optional<Datum> Interpreter::CallValue(const Operand& callable,
                                            const std::vector<Operand>& operands) {
  const Datum value = ValueOf(callable);
  std::optional<Datum> result;
  for (const FunctionDecl* callee : Callees(value, callable.type)) {
    const Region region = Enter(value.flow);
    const auto self = isa<clang::CXXMethodDecl>(callee) ? std::optional(callable) : std::nullopt;
    const Datum each = machine.Guarded(Dispatch(*callee, self, operands, nullptr));
    result = machine.memory.Join(result.value_or(Datum{}), each);
    LeaveAndMerge(region);
  }
  return result;
}

std::optional<Datum> Interpreter::CallRepeatedly(const Operand& callable, const Datum& argument) {
  const std::vector<const FunctionDecl*> callees = Callees(ValueOf(callable), callable.type);
  if (callees.empty()) {
    // Only the library's body, which is not parsed, would have instantiated it.
    const clang::CXXRecordDecl* record = callable.type->getAsCXXRecordDecl();
    if (record != nullptr && record->isGenericLambda()) machine.Lose("a generic lambda");
    return std::nullopt;
  }
  // A kernel is named to ask about it, as for its occupancy.
  if (callees.front()->hasAttr<clang::CUDAGlobalAttr>()) return std::nullopt;
  std::vector<Operand> operands;
  for (const clang::ParmVarDecl* parameter : callees.front()->parameters()) {
    operands.push_back({argument, parameter->getType().getNonReferenceType()});
  }
  std::optional<Datum> result;
  RunLoop(nullptr, [&] {
    result = CallValue(callable, operands);
    return Exit{.condition = argument.flow};
  });
  return result;
}

Datum Interpreter::EvaluateCall(const clang::CallExpr& call) {
  const FunctionDecl* callee = call.getDirectCallee();
  const auto* method = dyn_cast_or_null<clang::CXXMethodDecl>(callee);
  std::optional<Operand> self;
  unsigned first = 0;
  if (const auto* member = dyn_cast<clang::CXXMemberCallExpr>(&call); member && method) {
    self = OperandOf(member->getImplicitObjectArgument());
    if (self->type->isPointerType()) {
      self = {machine.AsPointer(self->datum), self->type->getPointeeType(), true, self->source};
    }
  } else if (isa<clang::CXXOperatorCallExpr>(call) && method != nullptr) {
    self = OperandOf(call.getArg(first++));
  }
  std::vector<Operand> operands;
  for (unsigned i = first; i < call.getNumArgs(); ++i)
    operands.push_back(ArgumentOf(call.getArg(i)));

  const Location at = frame_->unit->Locate(call.getExprLoc());
  const SaveAndRestore here(machine.here, at.file >= 0 ? at : machine.here);
  if (callee != nullptr) return Dispatch(*callee, self, operands, &call);
  if (isa<clang::CXXPseudoDestructorExpr>(call.getCallee()->IgnoreParens())) return {};
  if (auto result = CallValue(OperandOf(call.getCallee()), operands)) return *result;
  const Datum result = Unknown("a call through a pointer", operands);
  return call.isGLValue() ? machine.NewVariable(result) : result;
}

Datum Interpreter::EvaluateConstruction(const clang::CXXConstructExpr& construction) {
  std::vector<Operand> operands;
  for (const clang::Expr* argument : construction.arguments())
    operands.push_back(ArgumentOf(argument));
  const clang::CXXConstructorDecl& constructor = *construction.getConstructor();
  if (!program.IsOwn(*constructor.getParent())) {
    return CallLibrary(*this, constructor, std::nullopt, operands, &construction);
  }
  if (CopiesMembers(constructor)) return ValueOf(operands.front());
  if (constructor.isTrivial()) return {};
  const Operand object{machine.NewVariable({}), construction.getType(), true};
  Dispatch(constructor, object, operands, nullptr);
  return ValueOf(object);
}

Datum Interpreter::Dispatch(const FunctionDecl& callee, const std::optional<Operand>& self,
                            const std::vector<Operand>& operands, const clang::Expr* site) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&callee);
  const bool of_lambda = method != nullptr && self && method->getParent()->isLambda();
  if (of_lambda && isa<clang::CXXConversionDecl>(method)) return ValueOf(*self);
  if (self && CopiesMembers(callee)) {
    machine.Store(PlaceOf(*self), ValueOf(operands.front()));
    return PlaceOf(*self);
  }
  const FunctionDecl* definition =
      of_lambda && callee.hasBody() ? &callee : program.Definition(callee, pass());
  if (definition == nullptr &&
      (callee.getBuiltinID() != 0 || !program.IsOwn(*callee.getFirstDecl()) ||
       IsSystemFunction(callee))) {
    return CallLibrary(*this, callee, self, operands, site);
  }

  // A second level of recursion has every dependence that deeper ones would add.
  const bool too_deep = std::ranges::count(stack_, definition) >= 2;
  if (too_deep) return CallPlainly(*this, callee, self, operands, site);
  if (definition == nullptr || (method != nullptr && method->isVirtual())) {
    std::vector<Operand> all = operands;
    if (self) all.push_back(*self);
    Datum result = Unknown(fmt::format("the call of `{}`", QualifiedName(callee)), all);
    if (definition != nullptr) Invoke(*definition, PlaceOf(*self), operands, nullptr);
    return callee.getReturnType()->isReferenceType() ? machine.NewVariable(result) : result;
  }
  if (!of_lambda) return Invoke(*definition, self ? PlaceOf(*self) : Datum{}, operands, nullptr);

  Frame* enclosing = nullptr;
  for (const ObjectId id : ValueOf(*self).targets) {
    if (const auto found = closures_.find(id); found != closures_.end()) {
      enclosing = found->second.frame;
    }
  }
  if (enclosing == nullptr && method->getParent()->capture_size() > 0) {
    machine.Lose("a lambda that was kept from an earlier call");
  }
  return Invoke(*definition, enclosing ? enclosing->self : Datum{}, operands, enclosing);
}

void Interpreter::Bind(const clang::ParmVarDecl& parameter, const Operand& operand) {
  Remember(parameter, operand.known);
  const Datum value = ValueOf(operand);
  frame_->places[&parameter] =
      parameter.getType()->isReferenceType() ? PlaceOf(operand) : machine.NewVariable(value);
  for (const ObjectId id : machine.memory.Flatten(value).targets) {
    for (const int argument : machine.memory[id].copy_of) {
      Handover& last = machine.journal.last_handover[argument];
      if (stack_.size() > 1 - machine.InKernel() && (machine.InKernel() || !last.in_kernel)) {
        last = {frame_->function->getNameAsString(), parameter.getNameAsString(),
                program.Locate(parameter), machine.InKernel()};
      }
    }
  }
}

void Interpreter::InitialiseMembers(const clang::CXXConstructorDecl& constructor) {
  for (const clang::CXXCtorInitializer* initialiser : constructor.inits()) {
    const Datum value = Evaluate(initialiser->getInit());
    Datum place = frame_->self;
    if (initialiser->isMemberInitializer() && !initialiser->getMember()->getName().empty()) {
      place = machine.Field(place, initialiser->getMember()->getNameAsString());
    } else {
      place.exact = false;
    }
    machine.Store(place, value);
  }
}

Datum Interpreter::Invoke(const FunctionDecl& definition, const Datum& self,
                          const std::vector<Operand>& operands, Frame* enclosing) {
  if (!Proceed(definition.getBody())) return {};
  Frame& frame = frames_.emplace_back();
  frame.function = &definition;
  frame.unit = &program.UnitOf(definition);
  frame.enclosing = enclosing;
  frame.self = self;
  const SaveAndRestore outer_frame(frame_, &frame);
  const SaveAndRestore here(machine.here);
  const bool names_work = !machine.InKernel() && definition.getIdentifier() != nullptr;
  const SaveAndRestore name(machine.function,
                            names_work ? definition.getNameAsString() : machine.function);
  stack_.push_back(&definition);
  for (size_t i = 0; i < std::min<size_t>(definition.getNumParams(), operands.size()); ++i) {
    Bind(*definition.getParamDecl(i), operands[i]);
  }
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&definition)) {
    InitialiseMembers(*constructor);
  }
  const size_t first_branch = machine.journal.branches.size();
  Run(definition.getBody());
  for (BranchRecord& branch : llvm::drop_begin(machine.journal.branches, first_branch)) {
    if (branch.function_end == 0) branch.function_end = ++machine.now;
  }
  stack_.pop_back();
  return frame.result;
}

Datum Interpreter::Unknown(const std::string& what, const std::vector<Operand>& operands) {
  std::vector<Datum> values;
  values.reserve(operands.size());
  for (const Operand& operand : operands) values.push_back(operand.datum);
  const NodeId mixture = machine.Scramble(values, machine.NotFollowed(what));
  Datum result = machine.NewBuffer(mixture, mixture);
  result.flow = mixture;
  return result;
}

Datum Interpreter::EvaluateLaunch(const clang::CUDAKernelCallExpr& launch) {
  NodeId sizes = 0;
  Datum stream{.targets = {kNull}};
  if (const clang::CallExpr* configuration = launch.getConfig()) {
    for (const clang::Expr* setting : configuration->arguments()) {
      const auto* size = dyn_cast<clang::CXXConstructExpr>(setting->IgnoreImplicit());
      if (size != nullptr && size->getNumArgs() > 0 && Known(size->getArg(0)) == 0) return {};
      const Datum value = Read(setting);
      if (setting->getType()->isPointerType()) {
        stream = value;
      } else {
        sizes = machine.graph.Join(sizes, machine.memory.Flatten(value).flow);
      }
    }
  }
  std::vector<Operand> operands;
  for (const clang::Expr* argument : launch.arguments()) operands.push_back(ArgumentOf(argument));
  const Location at = frame_->unit->Locate(launch.getBeginLoc());
  const SaveAndRestore here(machine.here, at.file >= 0 ? at : machine.here);
  LaunchKernel(Read(launch.getCallee()), sizes, stream, [&](const auto*) { return operands; });
  return {};
}

void Interpreter::LaunchKernel(
    const Datum& kernel, NodeId sizes, const Datum& stream,
    llvm::function_ref<std::vector<Operand>(const FunctionDecl*)> make_operands) {
  std::vector<const FunctionDecl*> kernels = Callees(kernel);
  if (kernels.empty()) kernels.push_back(nullptr);
  for (const FunctionDecl* declared : kernels) {
    const std::string name = declared != nullptr ? declared->getNameAsString() : "a loaded kernel";
    std::vector<Operand> operands = make_operands(declared);
    for (Operand& operand : operands) {
      // Sizes remembered on the host are not what makes a kernel skip its work; a flag may be.
      const clang::QualType written =
          operand.source != nullptr ? operand.source->IgnoreParenCasts()->getType() : operand.type;
      if (operand.is_place || operand.type->isBooleanType() || written->isBooleanType()) continue;
      operand.datum.shape = machine.graph.Derive(Role::kSelector, operand.datum.shape);
      if (!operand.type->isIntegerType()) continue;
      if (machine.graph.IsPastLimit(operand.datum.flow) &&
          !machine.graph.IsPastLimit(machine.guard)) {
        machine.journal.branches.push_back(
            {.at = machine.here, .condition = operand.datum.flow, .sizes_work = true});
      }
      operand.datum.flow = machine.graph.Derive(Role::kSelector, operand.datum.flow);
    }
    machine.NoteWork(name);
    const SaveAndRestore launch(machine.launch, machine.AddLaunch(name, stream));
    const SaveAndRestore function(machine.function, name);
    const SaveAndRestore shared(shared_, {});
    const Region region =
        Enter(machine.graph.Derive(Role::kSelector, machine.graph.Join(sizes, kernel.flow)));
    if (const FunctionDecl* body =
            declared ? program.Definition(*declared, Pass::kDevice) : nullptr) {
      machine.memory.BeginLoop(/*is_kernel=*/true);
      do {
        Invoke(*body, {}, operands, nullptr);
      } while (machine.memory.NextPass());
      machine.memory.EndLoop();
    } else {
      machine.journal.launches.back().launch.body_read = false;
      std::vector<Datum> values;
      values.reserve(operands.size());
      for (const Operand& operand : operands) values.push_back(operand.datum);
      machine.Scramble(
          values, machine.graph.Record(
                      Role::kStore,
                      {.at = machine.here, .name = name, .index = machine.launch, .computes = true},
                      machine.NotFollowed(fmt::format("the body of {}", name))));
    }
    LeaveAndMerge(region);
  }
}

}  // namespace scrutineer::native
