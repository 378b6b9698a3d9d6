#include "static/native/interpreter.h"

namespace scrutineer::native {
namespace {

using clang::Expr;
using llvm::dyn_cast;

// Adding zero or multiplying by one, which does not turn a copy into a computation.
bool IsIdentity(clang::BinaryOperatorKind kind, std::optional<double> left,
                std::optional<double> right) {
  if (kind == clang::BO_Add) return left == 0 || right == 0;
  if (kind == clang::BO_Mul) return left == 1 || right == 1;
  return (kind == clang::BO_Sub && right == 0) || (kind == clang::BO_Div && right == 1);
}

// The initialiser of the static in `n`, `n++` and the like, or null.
const Expr* FirstValue(const Expr& count) {
  const Expr* bare = count.IgnoreParenCasts();
  if (const auto* step = dyn_cast<clang::UnaryOperator>(bare)) bare = step->getSubExpr();
  const auto* name = dyn_cast<clang::DeclRefExpr>(bare);
  const auto* variable = name != nullptr ? dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
  return variable != nullptr && variable->hasGlobalStorage() ? variable->getAnyInitializer()
                                                             : nullptr;
}

bool IsNull(const Datum& pointer) {
  return pointer.targets.size() == 1 && pointer.targets[0] == kNull;
}

}  // namespace

Datum Interpreter::EvaluateUnary(const clang::UnaryOperator& operation) {
  const Expr* operand = operation.getSubExpr();
  if (operation.isIncrementDecrementOp()) {
    const Datum place = Evaluate(operand);
    const Datum before = machine.Load(place, operand->getType());
    machine.Store(place, Offset(before, machine.graph.Derive(Role::kArithmetic, before.flow)),
                  Write::kAccumulate);
    return operation.isPrefix() ? place : before;
  }
  switch (operation.getOpcode()) {
    case clang::UO_Deref:
      return machine.AsPointer(Evaluate(operand));
    case clang::UO_Minus:
    case clang::UO_Not:
    case clang::UO_LNot: {
      const Datum value = Read(operand);
      return {.flow = machine.graph.Derive(Role::kArithmetic, machine.Number(value)),
              .narrow_type = value.narrow_type};
    }
    default:
      return Evaluate(operand);
  }
}

Datum Interpreter::Compare(const clang::BinaryOperator& operation, const Datum& left,
                           const Datum& right) {
  FlowGraph& graph = machine.graph;
  NodeId flow = IsNull(left) || IsNull(right)
                    ? graph.Join(machine.Layout(left), machine.Layout(right))
                    : graph.Join(machine.Number(left), machine.Number(right));
  flow = graph.Derive(Role::kArithmetic, flow);
  if (graph.IsStateful(flow)) {
    const Expr* count = operation.getLHS();
    const Expr* bound = operation.getRHS();
    if (!graph.IsStateful(left.flow)) std::swap(count, bound);
    const std::optional<int64_t> limit = Constant(bound);
    const bool counts_down = limit && Constant(FirstValue(*count)) > *limit + 1;
    if (limit > 1 || counts_down) flow = graph.Derive(Role::kThreshold, flow);
  }
  return {.flow = flow, .narrow_type = left.narrow_type ? left.narrow_type : right.narrow_type};
}

Datum Interpreter::Combine(const clang::BinaryOperator& operation, const Datum& left,
                           const Datum& right) {
  FlowGraph& graph = machine.graph;
  const auto kind = operation.isCompoundAssignmentOp()
                        ? clang::BinaryOperator::getOpForCompoundAssignment(operation.getOpcode())
                        : operation.getOpcode();
  NodeId flow = graph.Join(left.flow, right.flow);
  if (operation.getType()->isPointerType()) {
    return Offset(operation.getLHS()->getType()->isPointerType() ? left : right, flow);
  }
  const std::optional<double> first = Known(operation.getLHS());
  const std::optional<double> second = Known(operation.getRHS());
  if (kind == clang::BO_Mul && (first == 0 || second == 0)) return {};
  if (!IsIdentity(kind, first, second)) flow = graph.Derive(Role::kArithmetic, flow);
  if ((kind == clang::BO_Rem || kind == clang::BO_And) && graph.IsStateful(left.flow)) {
    flow = graph.Derive(Role::kCycle, flow);
  }
  if ((left.targets.empty() && right.targets.empty()) ||
      operation.getLHS()->getType()->isPointerType()) {
    return {.flow = flow};
  }
  // An address in an integer may yet be made a pointer again.
  return Offset(machine.memory.Join(left, right), flow);
}

Datum Interpreter::EvaluateBinary(const clang::BinaryOperator& operation) {
  const Expr* left = operation.getLHS();
  const Expr* right = operation.getRHS();
  if (operation.isCommaOp()) {
    Evaluate(left);
    return Evaluate(right);
  }
  if (operation.isAssignmentOp()) {
    Datum value = Read(right);
    Datum place = Evaluate(left);
    const bool accumulates = operation.isCompoundAssignmentOp();
    if (accumulates) value = Combine(operation, machine.Load(place, left->getType()), value);
    machine.Store(place, value, accumulates ? Write::kAccumulate : Write::kFill);
    return place;
  }
  const Datum first = Read(left);
  if (operation.isLogicalOp()) {
    // The right side runs only sometimes, but it is the whole test that counts as a branch.
    const Region region = Enter(first.flow);
    const Datum second = Read(right);
    LeaveAndMerge(region);
    return {.flow = machine.graph.Join(first.flow, second.flow),
            .narrow_type = first.narrow_type ? first.narrow_type : second.narrow_type};
  }
  const Datum second = Read(right);
  if (operation.isComparisonOp()) return Compare(operation, first, second);
  if (operation.isPtrMemOp()) return Offset(first, machine.graph.Join(first.flow, second.flow));
  return Combine(operation, first, second);
}

Datum Interpreter::EvaluateChoice(const clang::AbstractConditionalOperator& choice) {
  const auto side = [&](bool taken) {
    return taken ? choice.getTrueExpr() : choice.getFalseExpr();
  };
  if (const auto known = Constant(choice.getCond())) return Evaluate(side(*known != 0));
  Datum result;
  Choose(ReadCondition(choice.getCond()), [&](bool taken) {
    result = machine.memory.Join(result, machine.Guarded(Evaluate(side(taken))));
    return Exit{};
  });
  // Choosing between two variables computes a value, as choosing between two values does.
  if (choice.isGLValue() && !IsHandle(choice.getType())) {
    const NodeId chosen = machine.Load(result, choice.getType()).flow;
    result = machine.memory.Join(
        result, machine.NewVariable({.flow = machine.graph.Derive(Role::kArithmetic, chosen)}));
  }
  return result;
}

}  // namespace scrutineer::native
