#pragma once

#include <clang/AST/Decl.h>
#include <clang/AST/DeclCXX.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "static/native/assignments.h"
#include "static/native/parser.h"

namespace scrutineer::native {

// An extension's units, linked by name.
class Program {
 public:
  void Add(std::unique_ptr<Unit> unit);

  const std::vector<std::unique_ptr<Unit>>& units() const { return units_; }
  // Those of the host passes, in source order.
  const std::vector<const clang::FunctionDecl*>& functions() const { return functions_; }
  const std::vector<const clang::VarDecl*>& globals() const { return globals_; }
  const std::vector<const clang::FileScopeAsmDecl*>& assembly() const { return assembly_; }

  const Unit& UnitOf(const clang::Decl& declaration) const;
  // Invalid for what an installed header declares.
  Location Locate(const clang::Decl& declaration) const;
  bool IsOwn(const clang::Decl& declaration) const { return Locate(declaration).file >= 0; }

  // The submission's body for a function, as that pass compiles it. Null if it has none.
  const clang::FunctionDecl* Definition(const clang::FunctionDecl& function, Pass pass) const;
  // The same for one variable in every unit and pass.
  std::string Key(const clang::NamedDecl& declaration) const;

  // Whether it is a number that keeps its first value.
  bool NeverChanges(const clang::VarDecl& variable) const;
  bool HasKernels() const { return has_kernels_; }

 private:
  void Index(const clang::Decl& declaration, Pass pass);

  std::vector<std::unique_ptr<Unit>> units_;
  std::vector<const clang::FunctionDecl*> functions_;
  std::vector<const clang::VarDecl*> globals_;
  std::vector<const clang::FileScopeAsmDecl*> assembly_;
  std::map<std::pair<Pass, std::string>, const clang::FunctionDecl*> definitions_;
  bool has_kernels_ = false;
  // Filled as they are asked about.
  mutable Assignments assignments_;
  mutable bool walked_all_ = false;
};

// Without template arguments or inline namespaces.
std::string QualifiedName(const clang::NamedDecl& declaration);
// The name of a class type, through references and aliases. Empty for other types.
llvm::StringRef ClassName(clang::QualType type);
bool IsTensor(clang::QualType type);
// A tensor, or a list, tuple or optional of them.
bool HoldsTensor(clang::QualType type);
// Its values point to memory, and are not data themselves.
bool IsHandle(clang::QualType type);
// A class that acts as a pointer: an iterator, smart pointer, span or accessor.
bool IsPointerLike(clang::QualType type);
bool IsOnDevice(const clang::VarDecl& variable);
// "float16" and so on for a narrow floating-point type, else null.
const char* NarrowType(clang::QualType type);
// float, double, or CUDA's short vectors of them.
bool IsFullWidth(clang::QualType type);

}  // namespace scrutineer::native
