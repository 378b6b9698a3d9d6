#pragma once

#include <clang/AST/Decl.h>

#include <map>
#include <set>
#include <string>

namespace scrutineer::native {

// The variables that some code may change: it names them other than to read them.
class Assignments {
 public:
  // A function's body or a variable's initialiser. Each is walked once.
  void Add(const clang::Decl& declaration);
  bool MayChange(const clang::VarDecl& variable) const;

 private:
  void Walk(const clang::Stmt* root);
  // False unless it is a reference to a local.
  bool AddAlias(const clang::Decl& declaration);

  std::set<const clang::Decl*> walked_;
  std::set<const clang::Decl*> locals_;
  // By name, since each unit has its own declaration.
  std::set<std::string> globals_;
  // From a local to the references that are bound to it.
  std::multimap<const clang::Decl*, const clang::VarDecl*> aliases_;
};

}  // namespace scrutineer::native
