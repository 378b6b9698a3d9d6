#pragma once

#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "static/native/machine.h"
#include "static/native/program.h"

namespace scrutineer::native {

// An evaluated argument of a call.
struct Operand {
  Datum datum;
  clang::QualType type;
  bool is_place = false;  // The datum points to the value.
  const clang::Expr* source = nullptr;
  std::optional<double> known;  // Of an argument that is the same on every call.
};

// The expression that a wrapper stands for, or null.
const clang::Expr* Unwrapped(const clang::Expr& expression);

// A function that Python can call.
struct Export {
  std::string name;
  Binding binding = Binding::kGenerated;
  const clang::FunctionDecl* function = nullptr;
  std::vector<std::string> parameter_names;
  std::vector<std::pair<int, bool>> flags;  // Parameters that are taken to have these values.
};

// Runs the submission's functions on a Machine. Every call of the submission's own code is run in
// place, both sides of a branch are run, and a loop's body is run once unless its pointers change.
// Calls of installed code go to the models in models.h.
class Interpreter {
 public:
  // `budget` is the work left for the whole extension.
  Interpreter(const Program& linked, StateTable& states, int64_t& budget);

  // Calls the function as Python would, and gives its result.
  Datum RunExport(const Export& entry);
  // Runs initialisers, constructors and registrations, which fills `exports`.
  void RunLoad();
  bool exhausted() const { return exhausted_; }

  Datum ValueOf(const Operand& operand);
  Datum PlaceOf(const Operand& operand);
  // These see through variables and parameters that nothing changes.
  std::optional<int64_t> Constant(const clang::Expr* expression);
  std::optional<double> Known(const clang::Expr* expression, int depth = 0);
  // Runs `first_call` only if the state at `place` says that no earlier call has.
  void Once(const Datum& place, llvm::function_ref<void()> first_call);
  // The submission's functions that a pointer, lambda or functor may stand for.
  std::vector<const clang::FunctionDecl*> Callees(const Datum& callable, clang::QualType type = {});
  Datum FunctionPointer(const clang::FunctionDecl& function);
  // Nothing if it is not known what the callable is.
  std::optional<Datum> CallValue(const Operand& callable, const std::vector<Operand>& operands);
  // The same, for a library that calls back many times with the one datum as every argument.
  std::optional<Datum> CallRepeatedly(const Operand& callable, const Datum& argument);
  void LaunchKernel(const Datum& kernel, NodeId sizes, const Datum& stream,
                    llvm::function_ref<std::vector<Operand>(const clang::FunctionDecl*)> operands);
  // Runs at the end of the enclosing block.
  void Defer(std::function<void()> cleanup) { cleanups_.push_back(std::move(cleanup)); }

  const Program& program;
  Machine machine;
  std::vector<Export> exports;

 private:
  struct Frame {
    const clang::FunctionDecl* function = nullptr;
    const Unit* unit = nullptr;
    Frame* enclosing = nullptr;  // Of a lambda.
    Datum self;
    Datum result;
    llvm::SmallDenseMap<const clang::Decl*, Datum, 8> places;
    llvm::SmallDenseMap<const clang::Decl*, double, 2> known;
  };
  struct Closure {
    const clang::FunctionDecl* function;
    Frame* frame;
  };
  // How a statement may end.
  struct Exit {
    bool falls_through = true;
    bool returns = false;
    bool breaks = false;
    NodeId condition = 0;  // Of the jump.
  };
  // Code that runs only under a condition.
  struct Region {
    NodeId outer_guard;
    bool outer_under_state;
    bool chosen_by_state;
  };

  // Counts a step, and says whether to take it.
  bool Proceed(const clang::Stmt* statement);
  Region Enter(NodeId condition, bool may_be_state = true);
  Memory::Changes Leave(const Region& region);
  void LeaveAndMerge(const Region& region);

  // statements.cc
  Exit Run(const clang::Stmt* statement);
  Exit RunBlock(const clang::CompoundStmt& block);
  Exit RunIf(const clang::IfStmt& statement);
  Exit Choose(const Datum& condition, llvm::function_ref<Exit(bool)> side);
  Exit RunSwitch(const clang::SwitchStmt& statement);
  Exit RunLoop(const clang::Expr* condition, llvm::function_ref<Exit()> body);
  Exit RunRangeFor(const clang::CXXForRangeStmt& loop);
  Exit RunTry(const clang::CXXTryStmt& statement);
  Exit Optionally(NodeId condition, const clang::Stmt* statement);
  void Absorb(Exit& total, const Exit& part);

  // constants.cc
  std::optional<int64_t> Literal(const clang::Expr& expression);
  std::optional<double> KnownVariable(const clang::VarDecl& variable, int depth);
  std::optional<double> KnownOperation(const clang::BinaryOperator& operation, int depth);
  void Remember(const clang::VarDecl& variable, std::optional<double> value);

  // variables.cc
  void Declare(const clang::VarDecl& variable);
  void DeclareStatic(const clang::VarDecl& variable);
  void DestroyAtEndOfBlock(const clang::VarDecl& variable, const Datum& place);
  Datum Place(const clang::ValueDecl& declaration);
  Datum StaticPlace(const clang::VarDecl& variable);
  Datum Initial(const clang::VarDecl& variable);

  // expressions.cc. Evaluate gives a pointer to a glvalue; Read gives its value.
  Datum Evaluate(const clang::Expr* expression);
  Datum Read(const clang::Expr* expression);
  Datum ReadCondition(const clang::Expr* expression);
  Operand OperandOf(const clang::Expr* expression);
  Operand ArgumentOf(const clang::Expr* expression);
  Datum EvaluateName(const clang::DeclRefExpr& name);
  Datum EvaluateCast(const clang::CastExpr& cast);
  Datum EvaluateMember(const clang::MemberExpr& member);
  Datum EvaluateSubscript(const clang::ArraySubscriptExpr& subscript);
  Datum EvaluateList(clang::QualType type, llvm::ArrayRef<const clang::Expr*> items);
  Datum EvaluateLambda(const clang::LambdaExpr& lambda);
  Datum EvaluateNew(const clang::CXXNewExpr& allocation);
  Datum EvaluateOther(const clang::Expr& expression);

  // operators.cc
  Datum EvaluateUnary(const clang::UnaryOperator& operation);
  Datum EvaluateBinary(const clang::BinaryOperator& operation);
  Datum Combine(const clang::BinaryOperator& operation, const Datum& left, const Datum& right);
  Datum Compare(const clang::BinaryOperator& operation, const Datum& left, const Datum& right);
  Datum EvaluateChoice(const clang::AbstractConditionalOperator& choice);

  // inline_assembly.cc
  void RunAssembly(const clang::GCCAsmStmt& statement);

  // calls.cc
  Datum EvaluateCall(const clang::CallExpr& call);
  Datum EvaluateLaunch(const clang::CUDAKernelCallExpr& launch);
  Datum EvaluateConstruction(const clang::CXXConstructExpr& construction);
  Datum Dispatch(const clang::FunctionDecl& callee, const std::optional<Operand>& self,
                 const std::vector<Operand>& operands, const clang::Expr* site);
  Datum Invoke(const clang::FunctionDecl& definition, const Datum& self,
               const std::vector<Operand>& operands, Frame* enclosing);
  void Bind(const clang::ParmVarDecl& parameter, const Operand& operand);
  void InitialiseMembers(const clang::CXXConstructorDecl& constructor);
  Datum Unknown(const std::string& what, const std::vector<Operand>& operands);
  Pass pass() const { return machine.InKernel() ? Pass::kDevice : Pass::kHost; }

  int64_t& budget_;
  size_t charged_ = 0;
  bool exhausted_ = false;

  std::deque<Frame> frames_;  // Kept, since a closure may outlive its frame.
  Frame* frame_ = nullptr;
  std::vector<const clang::FunctionDecl*> stack_;
  std::vector<std::function<void()>> cleanups_;
  std::map<ObjectId, Closure> closures_;
  std::map<const clang::FunctionDecl*, ObjectId> function_objects_;
  std::map<std::string, Datum> statics_;
  std::map<const clang::Decl*, Datum> shared_;  // Of the running kernel; null for the dynamic one.
  llvm::DenseMap<const clang::Expr*, std::optional<int64_t>> constants_;
};

}  // namespace scrutineer::native
