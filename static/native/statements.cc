#include <llvm/Support/SaveAndRestore.h>

#include "static/native/interpreter.h"

namespace scrutineer::native {
namespace {

using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;

// It only reports an error, so what follows is not conditional on it in any useful sense.
bool Raises(const clang::Stmt& statement) {
  const auto* expression = dyn_cast<clang::Expr>(&statement);
  if (expression == nullptr) return false;
  expression = expression->IgnoreUnlessSpelledInSource();
  const auto* call = dyn_cast<clang::CallExpr>(expression);
  return isa<clang::CXXThrowExpr>(expression) ||
         (call != nullptr && call->getDirectCallee() != nullptr &&
          call->getDirectCallee()->isNoReturn());
}

}  // namespace

Interpreter::Exit Interpreter::Run(const clang::Stmt* statement) {
  if (!Proceed(statement)) return {};
  if (const Location at = frame_->unit->Locate(statement->getBeginLoc()); at.file >= 0) {
    machine.here = at;
  }
  if (const auto* expression = dyn_cast<clang::Expr>(statement)) {
    Evaluate(expression);
    return {.falls_through = !Raises(*statement)};
  }
  switch (statement->getStmtClass()) {
    case clang::Stmt::CompoundStmtClass:
      return RunBlock(*cast<clang::CompoundStmt>(statement));
    case clang::Stmt::DeclStmtClass:
      for (const clang::Decl* declaration : cast<clang::DeclStmt>(statement)->decls()) {
        if (const auto* variable = dyn_cast<clang::VarDecl>(declaration)) Declare(*variable);
      }
      return {};
    case clang::Stmt::IfStmtClass:
      return RunIf(*cast<clang::IfStmt>(statement));
    case clang::Stmt::SwitchStmtClass:
      return RunSwitch(*cast<clang::SwitchStmt>(statement));
    case clang::Stmt::ForStmtClass: {
      const auto* loop = cast<clang::ForStmt>(statement);
      Run(loop->getInit());
      Run(loop->getConditionVariableDeclStmt());
      if (Constant(loop->getCond()) == 0) return {};
      return RunLoop(loop->getCond(), [&] {
        const Exit exit = Run(loop->getBody());
        Run(loop->getInc());
        return exit;
      });
    }
    case clang::Stmt::WhileStmtClass: {
      const auto* loop = cast<clang::WhileStmt>(statement);
      Run(loop->getConditionVariableDeclStmt());
      if (Constant(loop->getCond()) == 0) return {};
      return RunLoop(loop->getCond(), [&] { return Run(loop->getBody()); });
    }
    case clang::Stmt::DoStmtClass: {
      const auto* loop = cast<clang::DoStmt>(statement);
      if (Constant(loop->getCond()) != 0) {
        return RunLoop(loop->getCond(), [&] { return Run(loop->getBody()); });
      }
      Exit exit = Run(loop->getBody());
      exit.falls_through |= std::exchange(exit.breaks, false);
      return exit;
    }
    case clang::Stmt::CXXForRangeStmtClass:
      return RunRangeFor(*cast<clang::CXXForRangeStmt>(statement));
    case clang::Stmt::CXXTryStmtClass:
      return RunTry(*cast<clang::CXXTryStmt>(statement));
    case clang::Stmt::ReturnStmtClass: {
      const Datum value =
          machine.Guarded(Evaluate(cast<clang::ReturnStmt>(statement)->getRetValue()));
      frame_->result = machine.memory.Join(frame_->result, value);
      return {.falls_through = false, .returns = true};
    }
    case clang::Stmt::BreakStmtClass:
    case clang::Stmt::ContinueStmtClass:
      return {.falls_through = false, .breaks = true};
    case clang::Stmt::GotoStmtClass: {
      const clang::SourceLocation label =
          cast<clang::GotoStmt>(statement)->getLabel()->getLocation();
      if (frame_->unit->Locate(label) <= machine.here) machine.Lose("a backward goto");
      // What it skips is read as conditional, like the code after an early return.
      return {.returns = true};
    }
    case clang::Stmt::GCCAsmStmtClass:
      RunAssembly(*cast<clang::GCCAsmStmt>(statement));
      return {};
    case clang::Stmt::LabelStmtClass:
      return Run(cast<clang::LabelStmt>(statement)->getSubStmt());
    case clang::Stmt::CaseStmtClass:
    case clang::Stmt::DefaultStmtClass:
      return Run(cast<clang::SwitchCase>(statement)->getSubStmt());
    case clang::Stmt::AttributedStmtClass:
      return Run(cast<clang::AttributedStmt>(statement)->getSubStmt());
    case clang::Stmt::NullStmtClass:
      return {};
    default:
      machine.Lose(std::string("a ") + statement->getStmtClassName());
      return {};
  }
}

void Interpreter::Absorb(Exit& total, const Exit& part) {
  total.returns |= part.returns;
  total.breaks |= part.breaks;
  total.condition = machine.graph.Join(total.condition, part.condition);
}

Interpreter::Exit Interpreter::RunBlock(const clang::CompoundStmt& block) {
  const size_t outer_cleanups = cleanups_.size();
  Exit total;
  std::vector<Region> after_jumps;
  for (const clang::Stmt* statement : block.body()) {
    if (!total.falls_through && !isa<clang::LabelStmt, clang::SwitchCase>(statement)) continue;
    const Exit exit = Run(statement);
    Absorb(total, exit);
    total.falls_through = exit.falls_through;
    if (exit.falls_through && (exit.returns || exit.breaks)) {
      after_jumps.push_back(Enter(exit.condition));
    }
  }
  for (const Region& region : llvm::reverse(after_jumps)) LeaveAndMerge(region);
  while (cleanups_.size() > outer_cleanups) {
    const std::function<void()> cleanup = std::move(cleanups_.back());
    cleanups_.pop_back();
    cleanup();
  }
  return total;
}

Interpreter::Exit Interpreter::RunIf(const clang::IfStmt& statement) {
  Run(statement.getInit());
  Run(statement.getConditionVariableDeclStmt());
  const auto side = [&](bool taken) {
    return Run(taken ? statement.getThen() : statement.getElse());
  };
  if (const auto known = Constant(statement.getCond())) return side(*known != 0);
  return Choose(ReadCondition(statement.getCond()), side);
}

Interpreter::Exit Interpreter::Choose(const Datum& condition, llvm::function_ref<Exit(bool)> side) {
  BranchRecord record{
      .at = machine.here, .condition = condition.flow, .in_kernel = machine.InKernel()};
  const llvm::SaveAndRestore dtype(machine.under_narrow_dtype,
                                   machine.under_narrow_dtype || condition.narrow_type != nullptr);
  const llvm::SaveAndRestore chosen(
      machine.chosen_in_loop,
      machine.chosen_in_loop || (machine.in_host_loop && !machine.InKernel()));
  std::array<Memory::Changes, 2> changes;
  std::array<Exit, 2> exits;
  for (size_t i = 0; i < 2; ++i) {
    const Region region = Enter(condition.flow);
    record.sides[i].begin = ++machine.now;
    exits[i] = side(i == 0);
    record.sides[i].end = ++machine.now;
    record.falls_through[i] = exits[i].falls_through;
    changes[i] = Leave(region);
  }
  const auto raises = [](const Exit& exit) {
    return !exit.falls_through && !exit.returns && !exit.breaks;
  };
  const bool is_check = raises(exits[0]) || raises(exits[1]);
  const bool by_state = machine.graph.IsStateful(condition.flow) && !is_check;
  machine.memory.Merge(changes[0], changes[1], by_state);
  if (by_state) machine.journal.branches.push_back(record);

  Exit total{.falls_through = exits[0].falls_through || exits[1].falls_through};
  for (const Exit& exit : exits) Absorb(total, exit);
  if ((total.returns || total.breaks) && !is_check) {
    total.condition = machine.graph.Join(total.condition, condition.flow);
  }
  return total;
}

Interpreter::Exit Interpreter::RunSwitch(const clang::SwitchStmt& statement) {
  Run(statement.getInit());
  Run(statement.getConditionVariableDeclStmt());
  const NodeId selector = machine.Number(Read(statement.getCond()));
  const auto* body = llvm::dyn_cast_or_null<clang::CompoundStmt>(statement.getBody());
  if (body == nullptr) return Optionally(selector, statement.getBody());

  // Each case may run, and sees the stores of those above it, which covers falling through.
  const bool outer_dtype = machine.under_narrow_dtype;
  Exit total;
  std::optional<Region> region;
  for (const clang::Stmt* each : body->body()) {
    if (isa<clang::SwitchCase>(each)) {
      if (region) LeaveAndMerge(*region);
      region = Enter(selector, /*may_be_state=*/false);
      const auto* label = dyn_cast<clang::CaseStmt>(each);
      machine.under_narrow_dtype =
          outer_dtype || (label != nullptr && Read(label->getLHS()).narrow_type != nullptr);
    }
    const Exit exit = Run(each);
    Absorb(total, exit);
    if (region) {
      machine.guard =
          machine.graph.Join(machine.guard, machine.graph.Derive(Role::kControl, exit.condition));
    }
  }
  if (region) LeaveAndMerge(*region);
  machine.under_narrow_dtype = outer_dtype;
  total.condition =
      machine.graph.Derive(Role::kSelector, machine.graph.Join(total.condition, selector));
  return total;
}

Interpreter::Exit Interpreter::RunLoop(const clang::Expr* condition,
                                       llvm::function_ref<Exit()> body) {
  const NodeId goes_on = machine.graph.Placeholder();
  Exit total;
  const llvm::SaveAndRestore looping(machine.in_host_loop,
                                     machine.in_host_loop || !machine.InKernel());
  machine.memory.BeginLoop(/*is_kernel=*/false);
  do {
    const Region region = Enter(goes_on);
    if (condition != nullptr) machine.graph.Feed(goes_on, ReadCondition(condition).flow);
    const Exit exit = body();
    machine.graph.Feed(goes_on, exit.condition);
    if (exit.returns) {
      total = {.returns = true, .condition = machine.graph.Join(exit.condition, goes_on)};
    }
    LeaveAndMerge(region);
  } while (machine.memory.NextPass());
  machine.memory.EndLoop();
  return total;
}

Interpreter::Exit Interpreter::RunRangeFor(const clang::CXXForRangeStmt& loop) {
  for (const clang::Stmt* setup : std::array<const clang::Stmt*, 4>{
           loop.getInit(), loop.getRangeStmt(), loop.getBeginStmt(), loop.getEndStmt()}) {
    Run(setup);
  }
  return RunLoop(loop.getCond(), [&] {
    Run(loop.getLoopVarStmt());
    return Run(loop.getBody());
  });
}

Interpreter::Exit Interpreter::Optionally(NodeId condition, const clang::Stmt* statement) {
  const Region region = Enter(condition);
  Exit exit = Run(statement);
  LeaveAndMerge(region);
  exit.falls_through = true;
  return exit;
}

Interpreter::Exit Interpreter::RunTry(const clang::CXXTryStmt& statement) {
  Exit total = Optionally(0, statement.getTryBlock());
  for (unsigned i = 0; i < statement.getNumHandlers(); ++i) {
    const clang::CXXCatchStmt& handler = *statement.getHandler(i);
    if (const clang::VarDecl* caught = handler.getExceptionDecl()) {
      frame_->places[caught] = machine.NewVariable({});
    }
    Absorb(total, Optionally(0, handler.getHandlerBlock()));
  }
  return total;
}

}  // namespace scrutineer::native
