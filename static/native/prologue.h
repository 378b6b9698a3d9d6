#pragma once

#include <llvm/ADT/StringRef.h>

#include <array>
#include <string>
#include <vector>

#include "static/native/parser.h"

namespace scrutineer::native {

// The submission must see its real compiler's macros, or it could show us other code than it runs.
// Installed headers must see Clang's.
inline constexpr std::array kCompilerMacros = {"__clang__",
                                               "__clang_major__",
                                               "__clang_minor__",
                                               "__clang_version__",
                                               "__llvm__",
                                               "__CUDA__",
                                               "__CUDACC__",
                                               "__NVCC__",
                                               "__CUDA_ARCH__",
                                               "__GNUC__",
                                               "__OPTIMIZE__",
                                               "_OPENMP",
                                               "__AVX__",
                                               "__AVX2__",
                                               "__FMA__",
                                               "__CUDA_ARCH_FEAT_SM90_ALL",
                                               "__cplusplus",
                                               "__CUDACC_VER_MAJOR__",
                                               "__CUDACC_VER_MINOR__"};

// One flag that takes a value, joined to it or as the next word.
std::vector<std::string> FlagValues(const std::vector<std::string>& flags, llvm::StringRef name);

// The file that Clang starts from: the real compiler's macros, the flags, and then the source.
std::string Prologue(const Extension& extension, const SourceFile& source, Pass pass);

}  // namespace scrutineer::native
