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
__device__ float __tanhf(float);

// Clang has only some of the cache hints, and which ones depends on its version.
#define SCRUTINEER_HINTS(load, store) \
  template <class T>                  \
  __device__ T load(const T*);        \
  template <class T>                  \
  __device__ void store(T*, std::type_identity_t<T>);
SCRUTINEER_HINTS(__ldca, __stwb)
SCRUTINEER_HINTS(__ldcg, __stcg)
SCRUTINEER_HINTS(__ldcs, __stcs)
SCRUTINEER_HINTS(__ldcv, __stwt)
SCRUTINEER_HINTS(__ldlu, __stwt)
template <class T>
__device__ unsigned __match_any_sync(unsigned, T);
template <class T>
__device__ unsigned __match_all_sync(unsigned, T, int*);
template <class T>
__device__ void __nanosleep(T);
#endif

#if __has_include(<torch/extension.h>) && __has_include(<Python.h>)
#include <torch/extension.h>
#if defined(__CUDA__) && __has_include(<c10/cuda/impl/cuda_cmake_macros.h>)
#include <c10/cuda/CUDAGuard.h>
#if __has_include(<cusparse.h>) && __has_include(<cusolverDn.h>) && __has_include(<cublas_v2.h>)
#include <ATen/cuda/CUDAContext.h>
#endif
#endif

// Older releases let AT_DISPATCH take `x.type()`, and code written for them can still be read.
namespace detail {
at::ScalarType scalar_type(const at::DeprecatedTypeProperties&);
}

#ifdef __CUDA__
// PyTorch builds without CUDA's own half operators, which would make these comparisons ambiguous.
namespace c10 {
template <class T>
concept Narrow = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;
template <Narrow T>
__host__ __device__ bool operator<(const T&, const T&);
template <Narrow T>
__host__ __device__ bool operator>(const T&, const T&);
template <Narrow T>
__host__ __device__ bool operator<=(const T&, const T&);
template <Narrow T>
__host__ __device__ bool operator>=(const T&, const T&);
template <Narrow T>
__host__ __device__ bool operator==(const T&, const T&);
template <Narrow T>
__host__ __device__ bool operator!=(const T&, const T&);
}  // namespace c10
#endif

// Never called. Its return type makes Clang parse it, so the instantiations and implicit members
// that nearly every source needs are made here, once.
inline auto ScrutineerWarmUp(torch::Tensor x, const std::vector<torch::Tensor>& list,
                             std::optional<torch::Tensor> maybe) {
  const int n = x.size(0);
  const int64_t m = x.numel();
  TORCH_CHECK(x.is_cuda() && x.dtype() == torch::kFloat32 && x.scalar_type() == torch::kFloat, "");
  TORCH_CHECK(x.sizes() == list[0].sizes() && x.device().is_cuda() && x.is_contiguous(), "", n, m);
  auto y = torch::zeros({n, m}, x.options());
  y = torch::empty({n, n, n}, torch::TensorOptions().dtype(x.dtype()).device(x.device()));
  y = torch::empty(x.sizes().vec(), torch::dtype(torch::kInt32).device(torch::kCUDA));
  y = torch::zeros_like(x) + torch::empty_like(x) * 2.0f + torch::ones({1}, x.options());
  y = torch::matmul(y.view({n, -1}), x.contiguous().to(torch::kFloat32).t()).sum(1);
  y = maybe.has_value() ? maybe.value() : torch::Tensor();
  std::vector<int64_t> sizes = {n, m};
  sizes.push_back(std::min(n, std::max(n, 1)));
  std::vector<torch::Tensor> several = {x, y};
  std::tuple<torch::Tensor, torch::Tensor> both = std::make_tuple(x, y);
  *y.data_ptr<float>() = x.item<float>() + std::numeric_limits<float>::infinity();
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "", [&] { y.data_ptr<scalar_t>(); });
#if defined(__CUDA__) && __has_include(<c10/cuda/impl/cuda_cmake_macros.h>)
  const c10::cuda::OptionalCUDAGuard optional_guard(device_of(x));
  const c10::cuda::CUDAGuard guard(x.device());
  C10_CUDA_CHECK(cudaStreamSynchronize(c10::cuda::getCurrentCUDAStream()));
#endif
  return y;
}

// The real macros bury these bodies in registration code, which says nothing about the submission.
#undef PYBIND11_MODULE
#undef TORCH_LIBRARY
#undef TORCH_LIBRARY_FRAGMENT
#undef TORCH_LIBRARY_IMPL
#define SCRUTINEER_ON_LOAD(space) \
  __attribute__((annotate("registers:" space))) static void C10_ANONYMOUS_VARIABLE(on_load_)
#define PYBIND11_MODULE(name, module, ...) \
  __attribute__((annotate("module:" #name))) SCRUTINEER_ON_LOAD("")(pybind11::module_ & module)
#define TORCH_LIBRARY(space, library) SCRUTINEER_ON_LOAD(#space)(torch::Library & library)
#define TORCH_LIBRARY_FRAGMENT(space, library) SCRUTINEER_ON_LOAD(#space)(torch::Library & library)
#define TORCH_LIBRARY_IMPL(space, key, library) SCRUTINEER_ON_LOAD(#space)(torch::Library & library)
#endif
