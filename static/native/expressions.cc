#include <clang/AST/Attr.h>
#include <llvm/ADT/StringSwitch.h>

#include "static/native/interpreter.h"
#include "static/native/models.h"

namespace scrutineer::native {
namespace {

using clang::Expr;
using clang::Stmt;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;

// Longer lists are tables, whose elements are not told apart.
constexpr size_t kMaxDistinctElements = 64;

const char* NarrowDtype(const clang::EnumConstantDecl& constant) {
  const auto* type = cast<clang::EnumDecl>(constant.getDeclContext());
  if (constant.getName() == "CUBLAS_COMPUTE_32F_FAST_16F") return "float16";
  if (constant.getName() == "CUBLAS_COMPUTE_32F_FAST_16BF") return "bfloat16";
  if (type->getIdentifier() == nullptr || type->getName() != "ScalarType") return nullptr;
  return llvm::StringSwitch<const char*>(constant.getName())
      .Case("Half", "float16")
      .Case("BFloat16", "bfloat16")
      .StartsWith("Float8", "float8")
      .StartsWith("Float4", "float4")
      .Case("Char", "int8")
      .Default(nullptr);
}

}  // namespace

const Expr* Unwrapped(const Expr& expression) {
  if (const auto* e = dyn_cast<clang::ParenExpr>(&expression)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::FullExpr>(&expression)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::CXXBindTemporaryExpr>(&expression)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::CXXDefaultArgExpr>(&expression)) return e->getExpr();
  if (const auto* e = dyn_cast<clang::CXXDefaultInitExpr>(&expression)) return e->getExpr();
  if (const auto* e = dyn_cast<clang::CXXRewrittenBinaryOperator>(&expression)) {
    return e->getSemanticForm();
  }
  if (const auto* e = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(&expression)) {
    return e->getReplacement();
  }
  if (const auto* e = dyn_cast<clang::ArrayInitLoopExpr>(&expression)) {
    return e->getCommonExpr()->getSourceExpr();
  }
  if (const auto* e = dyn_cast<clang::ChooseExpr>(&expression)) return e->getChosenSubExpr();
  const auto* list = dyn_cast<clang::InitListExpr>(&expression);
  return list != nullptr && list->isSemanticForm() && list->isTransparent() ? list->getInit(0)
                                                                            : nullptr;
}

Operand Interpreter::OperandOf(const Expr* expression) {
  return {Evaluate(expression), expression->getType(), expression->isGLValue(), expression};
}

Operand Interpreter::ArgumentOf(const Expr* expression) {
  Operand operand = OperandOf(expression);
  operand.known = Known(expression);
  return operand;
}

Datum Interpreter::Read(const Expr* expression) {
  return expression == nullptr ? Datum{} : ValueOf(OperandOf(expression));
}

Datum Interpreter::ReadCondition(const Expr* expression) {
  const Location at = machine.here;
  const Datum value = Read(expression);
  machine.here = at;
  return {.flow = value.targets.empty() ? value.flow : machine.Layout(value),
          .narrow_type = value.narrow_type};
}

Datum Interpreter::Evaluate(const Expr* expression) {
  if (!Proceed(expression)) return {};
  if (const Expr* inner = Unwrapped(*expression)) {
    return expression->isGLValue() ? PlaceOf(OperandOf(inner)) : Read(inner);
  }
  if (const auto* e = dyn_cast<clang::CastExpr>(expression)) return EvaluateCast(*e);
  if (const auto* e = dyn_cast<clang::DeclRefExpr>(expression)) return EvaluateName(*e);
  if (const auto* e = dyn_cast<clang::BinaryOperator>(expression)) return EvaluateBinary(*e);
  if (const auto* e = dyn_cast<clang::UnaryOperator>(expression)) return EvaluateUnary(*e);
  if (const auto* e = dyn_cast<clang::MemberExpr>(expression)) return EvaluateMember(*e);
  if (const auto* e = dyn_cast<clang::ArraySubscriptExpr>(expression)) return EvaluateSubscript(*e);
  if (const auto* e = dyn_cast<clang::CUDAKernelCallExpr>(expression)) return EvaluateLaunch(*e);
  if (const auto* e = dyn_cast<clang::CallExpr>(expression)) return EvaluateCall(*e);
  if (const auto* e = dyn_cast<clang::CXXConstructExpr>(expression))
    return EvaluateConstruction(*e);
  if (const auto* e = dyn_cast<clang::AbstractConditionalOperator>(expression)) {
    return EvaluateChoice(*e);
  }
  return EvaluateOther(*expression);
}

Datum Interpreter::EvaluateOther(const Expr& expression) {
  switch (expression.getStmtClass()) {
    case Stmt::IntegerLiteralClass:
    case Stmt::FloatingLiteralClass:
    case Stmt::CharacterLiteralClass:
    case Stmt::CXXBoolLiteralExprClass:
    case Stmt::UnaryExprOrTypeTraitExprClass:
    case Stmt::SizeOfPackExprClass:
    case Stmt::TypeTraitExprClass:
    case Stmt::CXXNoexceptExprClass:
    case Stmt::OffsetOfExprClass:
    case Stmt::ConceptSpecializationExprClass:
    case Stmt::RequiresExprClass:
    case Stmt::SourceLocExprClass:
    case Stmt::CXXDeleteExprClass:
    case Stmt::PseudoObjectExprClass:  // threadIdx.x and its kin.
      return {};
    case Stmt::CXXNullPtrLiteralExprClass:
    case Stmt::GNUNullExprClass:
      return {.targets = {kNull}};
    case Stmt::ImplicitValueInitExprClass:
    case Stmt::CXXScalarValueInitExprClass:
      return expression.getType()->isPointerType() ? Datum{.targets = {kNull}} : Datum{};
    case Stmt::StringLiteralClass: {
      Datum characters{.text =
                           machine.Intern(cast<clang::StringLiteral>(expression).getBytes().str())};
      if (!expression.isGLValue()) return characters;
      return {.targets = {kNull}, .text = characters.text};
    }
    case Stmt::PredefinedExprClass:
    case Stmt::CXXTypeidExprClass:
      return {.targets = {kNull}};
    case Stmt::CXXThisExprClass:
      return frame_->self;
    case Stmt::MaterializeTemporaryExprClass:
      return machine.NewVariable(
          Read(cast<clang::MaterializeTemporaryExpr>(expression).getSubExpr()));
    case Stmt::CompoundLiteralExprClass: {
      const Datum value = Read(cast<clang::CompoundLiteralExpr>(expression).getInitializer());
      return expression.isGLValue() ? machine.NewVariable(value) : value;
    }
    case Stmt::CXXStdInitializerListExprClass:
      return Read(cast<clang::CXXStdInitializerListExpr>(expression).getSubExpr());
    case Stmt::InitListExprClass:
      return EvaluateList(expression.getType(), cast<clang::InitListExpr>(expression).inits());
    case Stmt::CXXParenListInitExprClass:
      return EvaluateList(expression.getType(),
                          cast<clang::CXXParenListInitExpr>(expression).getInitExprs());
    case Stmt::LambdaExprClass:
      return EvaluateLambda(cast<clang::LambdaExpr>(expression));
    case Stmt::CXXNewExprClass:
      return EvaluateNew(cast<clang::CXXNewExpr>(expression));
    case Stmt::CXXThrowExprClass:
      Evaluate(cast<clang::CXXThrowExpr>(expression).getSubExpr());
      return {};
    case Stmt::OpaqueValueExprClass:
      return Evaluate(cast<clang::OpaqueValueExpr>(expression).getSourceExpr());
    case Stmt::ExtVectorElementExprClass:
      return Offset(Evaluate(cast<clang::ExtVectorElementExpr>(expression).getBase()), 0);
    case Stmt::StmtExprClass: {
      const clang::CompoundStmt& block = *cast<clang::StmtExpr>(expression).getSubStmt();
      Datum last;
      for (const Stmt* statement : block.body()) {
        const auto* value = dyn_cast<Expr>(statement);
        last = Read(value);
        if (value == nullptr) Run(statement);
      }
      return last;
    }
    default:
      break;
  }
  std::vector<Operand> operands;
  for (const Stmt* child : expression.children()) {
    if (const auto* inner = llvm::dyn_cast_or_null<Expr>(child))
      operands.push_back(OperandOf(inner));
  }
  const Datum result = Unknown(isa<clang::RecoveryExpr>(expression)
                                   ? "code that Clang could not read"
                                   : std::string("a ") + expression.getStmtClassName(),
                               operands);
  return expression.isGLValue() ? machine.NewVariable(result) : result;
}

Datum Interpreter::EvaluateName(const clang::DeclRefExpr& name) {
  const clang::ValueDecl& declaration = *name.getDecl();
  if (const auto* constant = dyn_cast<clang::EnumConstantDecl>(&declaration)) {
    NoteEnumerator(machine, *constant);
    return {.narrow_type = NarrowDtype(*constant)};
  }
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
    return FunctionPointer(*function);
  }
  return Place(declaration);
}

Datum Interpreter::EvaluateCast(const clang::CastExpr& conversion) {
  const Expr* source = conversion.getSubExpr();
  const clang::QualType type = conversion.getType();
  switch (conversion.getCastKind()) {
    case clang::CK_LValueToRValue:
    case clang::CK_LValueToRValueBitCast:
      return Read(source);
    case clang::CK_NullToPointer:
      return {.targets = {kNull}};
    case clang::CK_IntegralToPointer:
      return machine.AsPointer(Read(source));
    case clang::CK_PointerToBoolean:
      return {.flow = machine.Layout(Read(source))};
    case clang::CK_IntegralToFloating:
      return {.flow = machine.Number(Read(source))};
    case clang::CK_FloatingCast:
    case clang::CK_FloatingToIntegral: {
      const NodeId flow = Read(source).flow;
      const char* narrow = type->isCharType() ? "int8" : NarrowType(type);
      const bool narrows = narrow != nullptr && IsFullWidth(source->getType());
      return {.flow = narrows ? machine.Narrow(narrow, flow, true) : flow};
    }
    case clang::CK_ArrayToPointerDecay:
    case clang::CK_BitCast:
    case clang::CK_LValueBitCast: {
      Datum pointer = Evaluate(source);
      pointer.exact = pointer.whole = false;
      return pointer;
    }
    default:
      return conversion.isGLValue() ? PlaceOf(OperandOf(source)) : Evaluate(source);
  }
}

Datum Interpreter::EvaluateMember(const clang::MemberExpr& member) {
  const Operand base = OperandOf(member.getBase());
  const auto* field = dyn_cast<clang::FieldDecl>(member.getMemberDecl());
  if (field == nullptr) {
    if (const auto* variable = dyn_cast<clang::VarDecl>(member.getMemberDecl())) {
      return Place(*variable);
    }
    return {};
  }
  Datum place = member.isArrow() ? machine.AsPointer(base.datum) : PlaceOf(base);
  const clang::RecordDecl& record = *field->getParent();
  const bool held_apart = !record.isUnion() && !field->getName().empty() &&
                          (program.IsOwn(record) || record.getName().contains("pair"));
  if (held_apart) {
    place = machine.Field(place, field->getNameAsString());
  } else {
    place.exact = place.whole = false;
  }
  const bool is_reference = field->getType()->isReferenceType();
  return is_reference || !member.isGLValue() ? machine.Load(place, field->getType()) : place;
}

Datum Interpreter::EvaluateSubscript(const clang::ArraySubscriptExpr& subscript) {
  const Expr* base = subscript.getBase()->IgnoreParens();
  const auto* decay = dyn_cast<clang::ImplicitCastExpr>(base);
  const bool is_array = decay != nullptr && decay->getCastKind() == clang::CK_ArrayToPointerDecay;
  Datum pointer;
  if (base->getType()->isVectorType()) {
    pointer = PlaceOf(OperandOf(base));
  } else {
    pointer = machine.AsPointer(Evaluate(is_array ? decay->getSubExpr() : base));
  }
  const NodeId index = machine.Number(Read(subscript.getIdx()));
  // Arrays of pointers are kept apart by index, as kernels' argument lists need.
  if (is_array && pointer.exact && subscript.getType()->isPointerType()) {
    const auto known = Constant(subscript.getIdx());
    if (known && *known >= 0 && *known < static_cast<int64_t>(kMaxDistinctElements)) {
      return machine.Field(pointer, std::to_string(*known));
    }
  }
  Datum element = Offset(pointer, machine.graph.Join(pointer.flow, index));
  element.whole = pointer.whole && Known(subscript.getIdx()) == 0;
  return subscript.isGLValue() ? element : machine.Load(element, subscript.getType());
}

Datum Interpreter::EvaluateList(clang::QualType type, llvm::ArrayRef<const Expr*> items) {
  std::vector<std::string> keys;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record != nullptr && program.IsOwn(*record) && !record->isUnion()) {
    keys.resize(record->getNumBases());
    for (const clang::FieldDecl* field : record->fields()) keys.push_back(field->getNameAsString());
  } else if (type->isArrayType() && items.size() <= kMaxDistinctElements && IsHandle(type)) {
    for (size_t i = 0; i < items.size(); ++i) keys.push_back(std::to_string(i));
  }
  Datum whole;
  Datum::Parts parts;
  for (size_t i = 0; i < items.size(); ++i) {
    const Datum item = Evaluate(items[i]);
    if (i < keys.size() && !keys[i].empty()) {
      parts[keys[i]] = item;
    } else {
      whole = machine.memory.Join(whole, item);
    }
  }
  if (parts.empty()) return whole;
  return machine.memory.Join(whole, {.parts = std::make_shared<Datum::Parts>(std::move(parts))});
}

// Captures are read from the enclosing frame when the body runs.
Datum Interpreter::EvaluateLambda(const clang::LambdaExpr& lambda) {
  for (const clang::LambdaCapture& capture : lambda.captures()) {
    if (!lambda.isInitCapture(&capture)) continue;
    if (const auto* variable = dyn_cast<clang::VarDecl>(capture.getCapturedVar())) {
      Declare(*variable);
    }
  }
  const ObjectId id = machine.memory.New(ObjectKind::kVariable);
  closures_[id] = {lambda.getCallOperator(), frame_};
  return {.targets = {id}};
}

Datum Interpreter::EvaluateNew(const clang::CXXNewExpr& allocation) {
  const Datum value = Read(allocation.getInitializer());
  if (allocation.getNumPlacementArgs() > 0 &&
      allocation.getPlacementArg(0)->getType()->isPointerType()) {
    Datum place = Read(allocation.getPlacementArg(0));
    machine.Store(place, value);
    return place;
  }
  if (allocation.isArray() && !allocation.hasInitializer() &&
      allocation.getAllocatedType()->isArithmeticType()) {
    return machine.NewUnwrittenBuffer("new");
  }
  return Offset(machine.NewVariable(value), 0);
}

}  // namespace scrutineer::native
