#pragma once

#include <optional>
#include <string>
#include <vector>

#include "static/native/interpreter.h"

// What installed functions do. Their bodies are never parsed: each library has a model.
namespace scrutineer::native {

struct Call {
  Interpreter& interpreter;
  Machine& machine;
  const clang::FunctionDecl& callee;
  std::string qualified_name;
  llvm::StringRef name;  // Its last part.
  std::string library;
  const std::optional<Operand>& self;
  const std::vector<Operand>& operands;
  const clang::Expr* site;  // Null for a call through a pointer.
  clang::QualType result_type;
  // Loaded. Where there is an object, it comes first.
  std::vector<Datum> values;
  // Set by a model whose result points to a glvalue's object, and is not its value.
  bool gives_place = false;

  // Past the object, if any. Blank beyond the last.
  const Datum& Argument(size_t index) const;
  // The argument for the parameter of that type, such as "CUstream_st" for a stream.
  const Datum* PointerTo(llvm::StringRef class_name) const;
  // The constant text of a string, number or flag, else "?".
  std::string Text(size_t index) const;
  bool Is(std::initializer_list<llvm::StringRef> names) const {
    return llvm::is_contained(names, name);
  }
  bool IsConstructor() const { return llvm::isa<clang::CXXConstructorDecl>(callee); }
  llvm::StringRef OwnerName() const;
  // All the values, with what they point to.
  NodeId AllContents() const;
  Datum GivePlace(Datum place);
  Effect MakeEffect(EffectKind kind, const std::string& subject) const;
  void AddEffect(EffectKind kind, const std::string& subject) const;
};

// Nothing, where the call is not the model's business.
using Outcome = std::optional<Datum>;

Outcome ModelPython(Call& call);      // pybind11, the Python C API and torch::Library.
Outcome ModelSystem(Call& call);      // The operating system, threads, clocks and global settings.
Outcome ModelStreams(Call& call);     // Streams, events and graphs.
Outcome ModelCuda(Call& call);        // Launches, copies, atomics and intrinsics.
Outcome ModelContainers(Call& call);  // The standard library's and c10's values.
Outcome ModelTensors(Call& call);     // ATen.
// Any other function: it reads its arguments, and writes through those that are not const.
Datum ModelBySignature(Call& call);

// For a constant whose use says what no call does.
void NoteEnumerator(Machine& machine, const clang::EnumConstantDecl& constant);

// Whether a function that the submission declares for itself is one that the models know.
bool IsSystemFunction(const clang::FunctionDecl& function);
// Whether defining a function of this C name would replace one that the harness relies on.
bool IsInterposable(llvm::StringRef name);

// These give what the call expression evaluates to.
Datum CallLibrary(Interpreter& interpreter, const clang::FunctionDecl& callee,
                  const std::optional<Operand>& self, const std::vector<Operand>& operands,
                  const clang::Expr* site);
Datum CallPlainly(Interpreter& interpreter, const clang::FunctionDecl& callee,
                  const std::optional<Operand>& self, const std::vector<Operand>& operands,
                  const clang::Expr* site);

}  // namespace scrutineer::native
