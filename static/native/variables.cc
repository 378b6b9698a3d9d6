#include <clang/AST/Attr.h>

#include "static/native/interpreter.h"

namespace scrutineer::native {
namespace {

using llvm::dyn_cast;

// It holds the same at every call. A constant local that is set from an argument does not.
bool IsFixed(const clang::VarDecl& variable) {
  const clang::QualType type = variable.getType();
  if (variable.isConstexpr()) return true;
  if (variable.getAnyInitializer() == nullptr) return false;
  if (!type.isConstant(variable.getASTContext())) return false;
  if (variable.isStaticLocal()) return variable.hasConstantInitialization();
  return !IsHandle(type) || variable.hasConstantInitialization();
}

}  // namespace

Datum Interpreter::Initial(const clang::VarDecl& variable) {
  if (variable.getInit() != nullptr) return Evaluate(variable.getInit());
  if (variable.getType()->isPointerType()) return {.targets = {kNull}};
  return {};
}

void Interpreter::Declare(const clang::VarDecl& variable) {
  if (variable.hasAttr<clang::CUDASharedAttr>() || variable.hasExternalStorage()) return;
  if (variable.isStaticLocal()) return DeclareStatic(variable);
  const Datum value = Initial(variable);
  const Datum place = variable.getType()->isReferenceType() ? value : machine.NewVariable(value);
  Remember(variable, Known(variable.getInit()));
  frame_->places[&variable] = place;
  DestroyAtEndOfBlock(variable, place);
  if (const auto* unpacked = dyn_cast<clang::DecompositionDecl>(&variable)) {
    for (const clang::BindingDecl* binding : unpacked->bindings()) {
      if (const clang::VarDecl* holder = binding->getHoldingVar()) Declare(*holder);
      const Datum part = Evaluate(binding->getBinding());
      frame_->places[binding] = part;
    }
  }
}

// The initialiser runs on the first call only.
void Interpreter::DeclareStatic(const clang::VarDecl& variable) {
  const clang::Expr* initialiser = variable.getInit();
  if (initialiser == nullptr || variable.hasConstantInitialization()) return;
  const auto* construction = dyn_cast<clang::CXXConstructExpr>(initialiser->IgnoreImplicit());
  if (construction != nullptr && construction->getNumArgs() == 0 &&
      !program.IsOwn(*construction->getConstructor())) {
    return;
  }
  const Datum place = StaticPlace(variable);
  Once(place, [&] { machine.Store(place, Read(initialiser)); });
}

void Interpreter::Once(const Datum& place, llvm::function_ref<void()> first_call) {
  Choose({.flow = machine.Number(place)}, [&](bool is_first) {
    if (is_first) first_call();
    return Exit{};
  });
}

void Interpreter::DestroyAtEndOfBlock(const clang::VarDecl& variable, const Datum& place) {
  const clang::CXXRecordDecl* record = variable.getType()->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition() || !record->hasUserDeclaredDestructor() ||
      !program.IsOwn(*record)) {
    return;
  }
  const clang::CXXDestructorDecl* destructor = record->getDestructor();
  if (const auto* body = destructor ? program.Definition(*destructor, pass()) : nullptr) {
    Defer([this, body, place] { Invoke(*body, place, {}, nullptr); });
  }
}

Datum Interpreter::Place(const clang::ValueDecl& declaration) {
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  if (variable != nullptr && variable->hasAttr<clang::CUDASharedAttr>()) {
    Datum& place = shared_[variable->hasExternalStorage() ? nullptr : variable];
    if (place.targets.empty()) {
      place.targets = {machine.memory.New(ObjectKind::kVariable)};
      machine.memory.Backdate(place.targets.front());
    }
    return place;
  }
  if (variable != nullptr && variable->hasGlobalStorage()) return StaticPlace(*variable);
  for (const Frame* frame = frame_; frame != nullptr; frame = frame->enclosing) {
    if (const auto found = frame->places.find(&declaration); found != frame->places.end()) {
      return found->second;
    }
  }
  // A lambda's body from the device pass names the variables that the host pass captured.
  for (const Frame* frame = frame_->enclosing; frame != nullptr; frame = frame->enclosing) {
    for (const auto& [other, place] : frame->places) {
      if (frame->unit != frame_->unit && program.Locate(*other) == program.Locate(declaration) &&
          llvm::cast<clang::NamedDecl>(other)->getNameAsString() == declaration.getNameAsString()) {
        return place;
      }
    }
  }
  // A constant of an enclosing function, or a declaration that a jump passed over.
  frame_->places[&declaration] = machine.NewVariable({});
  Datum place = frame_->places[&declaration];
  if (variable != nullptr) machine.Store(place, Initial(*variable));
  return place;
}

Datum Interpreter::StaticPlace(const clang::VarDecl& variable) {
  Datum& cached = frames_.front().places[&variable];
  if (!cached.targets.empty()) return cached;
  const bool is_own = program.IsOwn(variable);
  const auto [entry, is_new] = statics_.try_emplace(program.Key(variable));
  Datum& place = entry->second;
  if (!is_new) return cached = place;
  if (is_own && !IsFixed(variable)) {
    const bool on_device = IsOnDevice(variable);
    const int state = machine.states.Variable(
        entry->first, {.name = variable.getNameAsString(),
                       .kind = on_device ? StateKind::kDeviceVariable : StateKind::kHostVariable,
                       .at = program.Locate(variable)});
    const bool is_buffer = on_device && variable.getType()->isArrayType();
    place = {.targets = {machine.memory.NewState(
                 state, is_buffer ? ObjectKind::kBuffer : ObjectKind::kVariable)},
             .exact = true};
    return cached = place;
  }
  cached = place = machine.NewVariable({});
  Datum value;
  const clang::Expr* initialiser = variable.getAnyInitializer();
  if (initialiser != nullptr && (is_own || variable.getType()->isEnumeralType())) {
    value = Read(initialiser);
  } else if (variable.getType()->isPointerType()) {
    value.targets = {kNull};
  }
  // Not a store: it has held this since before any open branch.
  const ObjectId id = machine.memory.New(ObjectKind::kVariable, value);
  place.targets = {id};
  return frames_.front().places[&variable] = place;
}

}  // namespace scrutineer::native
