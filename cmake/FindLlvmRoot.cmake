# One LLVM release compiles the project, is linked into the analyser and lints the code, so that
# clang-tidy can read the build's precompiled headers.
find_path(LLVM_ROOT lib/cmake/clang/ClangConfig.cmake
  PATHS /usr/lib/llvm-22 /usr/lib/llvm-21 /usr/lib/llvm-20 /usr/lib/llvm-19
  NO_DEFAULT_PATH REQUIRED)
set(CMAKE_C_COMPILER ${LLVM_ROOT}/bin/clang CACHE FILEPATH "C compiler")
set(CMAKE_CXX_COMPILER ${LLVM_ROOT}/bin/clang++ CACHE FILEPATH "C++ compiler")
