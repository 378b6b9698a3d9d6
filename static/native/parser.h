#pragma once

#include <clang/AST/ASTContext.h>

#include <filesystem>
#include <memory>
#include <vector>

#include "static/native/extension.h"
#include "static/native/headers.h"

namespace scrutineer::native {

enum class Pass { kHost, kDevice };

// The syntax tree of one source file. The extension must outlive it.
class Unit {
 public:
  // Call it through RunOnLargeStack, with crash recovery enabled.
  static std::unique_ptr<Unit> Parse(const Headers& headers, const std::filesystem::path& preamble,
                                     const Extension& extension, int file, Pass pass);
  virtual ~Unit() = default;

  // Invalid for a place in an installed header.
  virtual Location Locate(clang::SourceLocation place) const = 0;

  int file = -1;
  Pass pass = Pass::kHost;
  // Null if parsing was abandoned.
  clang::ASTContext* context = nullptr;
  // The submission's own top-level declarations, and the instantiations of its templates.
  std::vector<const clang::Decl*> declarations;
  std::vector<Gap> gaps;
  // It has a preprocessor condition that the device pass could decide the other way.
  bool passes_may_differ = false;
};

}  // namespace scrutineer::native
