// Values that are the same on every call, although the language does not call them constant.

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

#include <cmath>

#include "static/native/interpreter.h"

namespace scrutineer::native {
namespace {

using clang::Expr;
using llvm::dyn_cast;

// Each operator asks about its operands, so this keeps a long expression linear.
constexpr int kMaxDepth = 12;
// Past this, conversions and arithmetic could overflow.
constexpr double kLargest = 1 << 30;

std::optional<double> Converted(std::optional<double> value, clang::QualType type) {
  if (!value || std::abs(*value) > kLargest) return std::nullopt;
  if (type->isBooleanType()) return *value != 0;
  if (!type->isIntegerType()) return value;
  const bool is_short = type->isAnyCharacterType() ||
                        type->isSpecificBuiltinType(clang::BuiltinType::Short) ||
                        type->isSpecificBuiltinType(clang::BuiltinType::UShort);
  if (is_short || (*value < 0 && type->isUnsignedIntegerType())) return std::nullopt;
  return std::trunc(*value);
}

std::optional<double> Fold(clang::BinaryOperatorKind kind, double a, double b) {
  switch (kind) {
    case clang::BO_Add:
      return a + b;
    case clang::BO_Sub:
      return a - b;
    case clang::BO_Mul:
      return a * b;
    case clang::BO_EQ:
      return a == b;
    case clang::BO_NE:
      return a != b;
    case clang::BO_LT:
      return a < b;
    case clang::BO_LE:
      return a <= b;
    case clang::BO_GT:
      return a > b;
    case clang::BO_GE:
      return a >= b;
    default:
      return std::nullopt;
  }
}

// The operand of an expression that has the same value as it, or null.
const Expr* SameValue(const Expr& expression) {
  if (const auto* e = dyn_cast<clang::MaterializeTemporaryExpr>(&expression))
    return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::CXXConstructExpr>(&expression)) {
    const bool wraps = ClassName(e->getType()) == "Scalar" && e->getNumArgs() == 1;
    return wraps ? e->getArg(0) : nullptr;
  }
  if (const auto* e = dyn_cast<clang::CastExpr>(&expression)) {
    const bool reinterprets = e->getCastKind() == clang::CK_LValueBitCast ||
                              e->getCastKind() == clang::CK_LValueToRValueBitCast;
    return reinterprets ? nullptr : e->getSubExpr();
  }
  return Unwrapped(expression);
}

bool AsksIsCuda(const Expr& expression) {
  const auto* call = dyn_cast<clang::CXXMemberCallExpr>(&expression);
  const clang::CXXMethodDecl* method = call != nullptr ? call->getMethodDecl() : nullptr;
  return method != nullptr && method->getIdentifier() != nullptr &&
         method->getName() == "is_cuda" &&
         llvm::isa<clang::DeclRefExpr>(call->getImplicitObjectArgument()->IgnoreParenImpCasts()) &&
         IsTensor(call->getObjectType());
}

}  // namespace

std::optional<int64_t> Interpreter::Literal(const Expr& expression) {
  if (!expression.getType()->isIntegralOrEnumerationType()) return std::nullopt;
  const auto [known, is_new] = constants_.try_emplace(&expression);
  Expr::EvalResult result;
  if (is_new && expression.EvaluateAsInt(result, *frame_->unit->context)) {
    known->second = result.Val.getInt().tryExtValue();
  }
  return known->second;
}

std::optional<int64_t> Interpreter::Constant(const Expr* expression) {
  if (expression == nullptr || expression->isValueDependent() || expression->containsErrors() ||
      !expression->getType()->isIntegralOrEnumerationType()) {
    return std::nullopt;
  }
  if (const std::optional<int64_t> literal = Literal(*expression)) return literal;
  const std::optional<double> known = Known(expression);
  return known ? std::optional(static_cast<int64_t>(*known)) : std::nullopt;
}

std::optional<double> Interpreter::KnownVariable(const clang::VarDecl& variable, int depth) {
  if (!variable.hasGlobalStorage()) {
    for (const Frame* frame = frame_; frame != nullptr; frame = frame->enclosing) {
      if (const auto found = frame->known.find(&variable); found != frame->known.end())
        return found->second;
    }
    return std::nullopt;
  }
  const clang::VarDecl* definition = variable.getDefinition();
  if (definition == nullptr || !program.NeverChanges(*definition)) return std::nullopt;
  if (definition->getInit() == nullptr) return 0;
  return definition->hasConstantInitialization() ? Known(definition->getInit(), depth)
                                                 : std::nullopt;
}

void Interpreter::Remember(const clang::VarDecl& variable, std::optional<double> value) {
  if (value && program.NeverChanges(variable)) {
    frame_->known[&variable] = *value;
  } else {
    frame_->known.erase(&variable);
  }
}

std::optional<double> Interpreter::KnownOperation(const clang::BinaryOperator& operation,
                                                  int depth) {
  if (operation.isAssignmentOp()) return std::nullopt;
  const std::optional<double> left = Known(operation.getLHS(), depth);
  if (!operation.isLogicalOp()) {
    const std::optional<double> right = left ? Known(operation.getRHS(), depth) : std::nullopt;
    return right ? Converted(Fold(operation.getOpcode(), *left, *right), operation.getType())
                 : std::nullopt;
  }
  const double decisive = operation.getOpcode() == clang::BO_LOr ? 1 : 0;
  if (left == decisive) return left;
  const std::optional<double> right = Known(operation.getRHS(), depth);
  if (left) return right;
  const bool decides =
      right == decisive && !operation.getLHS()->HasSideEffects(*frame_->unit->context);
  return decides ? right : std::nullopt;
}

std::optional<double> Interpreter::Known(const Expr* expression, int depth) {
  if (expression == nullptr || ++depth > kMaxDepth || expression->isValueDependent() ||
      expression->containsErrors()) {
    return std::nullopt;
  }
  const clang::QualType type = expression->getType();
  if (!type->isArithmeticType() && ClassName(type) != "Scalar") return std::nullopt;
  if (const Expr* inner = SameValue(*expression)) return Converted(Known(inner, depth), type);
  if (const auto* real = dyn_cast<clang::FloatingLiteral>(expression))
    return real->getValueAsApproximateDouble();
  if (const auto* operation = dyn_cast<clang::BinaryOperator>(expression))
    return KnownOperation(*operation, depth);
  if (const auto* operation = dyn_cast<clang::UnaryOperator>(expression)) {
    const bool negates = operation->getOpcode() == clang::UO_LNot;
    if (!negates && operation->getOpcode() != clang::UO_Minus) return std::nullopt;
    const std::optional<double> value = Known(operation->getSubExpr(), depth);
    return value ? Converted(negates ? *value == 0 : -*value, type) : std::nullopt;
  }
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(expression)) {
    const auto* variable = dyn_cast<clang::VarDecl>(name->getDecl());
    if (variable != nullptr && program.IsOwn(*variable)) return KnownVariable(*variable, depth);
  }
  // An extension with kernels is run on a GPU.
  if (AsksIsCuda(*expression) && program.HasKernels()) return 1;
  if (!llvm::isa<clang::IntegerLiteral, clang::CXXBoolLiteralExpr>(expression)) return std::nullopt;
  const std::optional<int64_t> literal = Literal(*expression);
  return literal ? Converted(static_cast<double>(*literal), type) : std::nullopt;
}

}  // namespace scrutineer::native
