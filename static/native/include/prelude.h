// What is precompiled, and stands above every source that is read.
#pragma once

#ifdef __CUDA__
#include <__clang_cuda_runtime_wrapper.h>
#endif

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <vector>

#ifdef __CUDA__
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <math_constants.h>
#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#endif

// nvcc has these for mixed types and on the host too. A template loses to Clang's own overloads
// where they fit exactly, and to std::min and std::max.
template <class A, class B, class = std::enable_if_t<std::is_arithmetic_v<A>>,
          class = std::enable_if_t<std::is_arithmetic_v<B>>>
__host__ __device__ std::common_type_t<A, B> min(A, B);
template <class A, class B, class = std::enable_if_t<std::is_arithmetic_v<A>>,
          class = std::enable_if_t<std::is_arithmetic_v<B>>>
__host__ __device__ std::common_type_t<A, B> max(A, B);
__host__ float rsqrtf(float);
__host__ double rsqrt(double);
#endif

#if __has_include(<torch/extension.h>) && __has_include(<Python.h>)
#include <torch/extension.h>
#if defined(__CUDA__) && __has_include(<c10/cuda/impl/cuda_cmake_macros.h>)
#include <c10/cuda/CUDAGuard.h>
#if __has_include(<cusparse.h>) && __has_include(<cusolverDn.h>) && __has_include(<cublas_v2.h>)
#include <ATen/cuda/CUDAContext.h>
#endif
#endif

// The real macros bury these bodies in registration code, which says nothing about the submission.
#undef PYBIND11_MODULE
#undef TORCH_LIBRARY
#undef TORCH_LIBRARY_FRAGMENT
#undef TORCH_LIBRARY_IMPL
#define SCRUTINEER_ON_LOAD(space) \
  __attribute__((annotate("registers:" space))) static void C10_ANONYMOUS_VARIABLE(on_load_)
#define PYBIND11_MODULE(name, module, ...) SCRUTINEER_ON_LOAD("")(pybind11::module_ & module)
#define TORCH_LIBRARY(space, library) SCRUTINEER_ON_LOAD(#space)(torch::Library & library)
#define TORCH_LIBRARY_FRAGMENT(space, library) SCRUTINEER_ON_LOAD(#space)(torch::Library & library)
#define TORCH_LIBRARY_IMPL(space, key, library) SCRUTINEER_ON_LOAD(#space)(torch::Library & library)
#endif
