#include "static/native/assignments.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>

#include "static/large_stack.h"

namespace scrutineer::native {
namespace {

using llvm::dyn_cast;

bool OnlyReadsName(const clang::Stmt& statement) {
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(&statement);
  return cast != nullptr && llvm::isa<clang::DeclRefExpr>(cast->getSubExpr()->IgnoreParens()) &&
         (cast->getCastKind() == clang::CK_LValueToRValue ||
          (cast->getCastKind() == clang::CK_NoOp && cast->getType().isConstQualified()));
}

}  // namespace

void Assignments::Add(const clang::Decl& declaration) {
  if (!walked_.insert(&declaration).second) return;
  Walk(declaration.getBody());
  if (const auto* variable = dyn_cast<clang::VarDecl>(&declaration)) Walk(variable->getInit());
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&declaration)) {
    for (const clang::CXXCtorInitializer* each : constructor->inits()) Walk(each->getInit());
  }
  if (const auto* local_class = dyn_cast<clang::CXXRecordDecl>(&declaration)) {
    for (const clang::CXXMethodDecl* method : local_class->methods()) Add(*method);
  }
}

bool Assignments::AddAlias(const clang::Decl& declaration) {
  const auto* reference = dyn_cast<clang::VarDecl>(&declaration);
  if (reference == nullptr || !reference->getType()->isReferenceType()) return false;
  const auto* name = llvm::dyn_cast_or_null<clang::DeclRefExpr>(reference->getInit());
  const auto* target = name != nullptr ? dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
  if (target == nullptr || target == reference || !target->hasLocalStorage()) return false;
  aliases_.emplace(target, reference);
  return true;
}

void Assignments::Walk(const clang::Stmt* root) {
  for (std::vector<const clang::Stmt*> pending = {root}; !pending.empty();) {
    const clang::Stmt* statement = pending.back();
    pending.pop_back();
    if (statement == nullptr || OnlyReadsName(*statement)) continue;
    if (const auto* name = dyn_cast<clang::DeclRefExpr>(statement)) {
      const auto* variable = dyn_cast<clang::VarDecl>(name->getDecl());
      if (variable != nullptr && variable->isFileVarDecl())
        globals_.insert(variable->getNameAsString());
      locals_.insert(name->getDecl());
    } else if (const auto* lambda = dyn_cast<clang::LambdaExpr>(statement)) {
      // Capturing a variable changes nothing; what the body does with it may.
      pending.push_back(lambda->getBody());
      for (const clang::LambdaCapture& capture : lambda->captures()) {
        if (lambda->isInitCapture(&capture)) Add(*capture.getCapturedVar());
      }
      continue;
    } else if (const auto* declarations = dyn_cast<clang::DeclStmt>(statement)) {
      if (declarations->isSingleDecl() && AddAlias(*declarations->getSingleDecl())) continue;
      for (const clang::Decl* each : declarations->decls()) {
        if (llvm::isa<clang::CXXRecordDecl>(each)) Add(*each);
      }
    }
    pending.insert(pending.end(), statement->child_begin(), statement->child_end());
  }
}

bool Assignments::MayChange(const clang::VarDecl& variable) const {
  if (variable.isFileVarDecl()) return globals_.contains(variable.getNameAsString());
  const auto [first, last] = aliases_.equal_range(&variable);
  return locals_.contains(&variable) || std::any_of(first, last, [&](const auto& alias) {
           return StackIsDeep() || MayChange(*alias.second);
         });
}

}  // namespace scrutineer::native
