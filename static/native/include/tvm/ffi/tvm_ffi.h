// Stands in for TVM's bindings, in terms of the PyTorch ones that the reader has models for.
#pragma once

namespace tvm::ffi {
using Tensor = at::Tensor;
using TensorView = at::Tensor;
template <class T>
using Optional = std::optional<T>;

struct Message {
  template <class T>
  const Message& operator<<(const T&) const {
    return *this;
  }
};
}  // namespace tvm::ffi

using DLDevice = c10::Device;

#define ndim() dim()
#define shape() sizes()
#define TVMFFIEnvGetStream(...) static_cast<void*>(c10::cuda::getCurrentCUDAStream().stream())

// A check decides only whether the call fails.
#define TVM_FFI_ICHECK(...) tvm::ffi::Message()
#define TVM_FFI_ICHECK_EQ TVM_FFI_ICHECK
#define TVM_FFI_ICHECK_NE TVM_FFI_ICHECK
#define TVM_FFI_ICHECK_LE TVM_FFI_ICHECK
#define TVM_FFI_ICHECK_LT TVM_FFI_ICHECK
#define TVM_FFI_ICHECK_GE TVM_FFI_ICHECK
#define TVM_FFI_ICHECK_GT TVM_FFI_ICHECK
#define TVM_FFI_CHECK TVM_FFI_ICHECK
#define TVM_FFI_THROW TVM_FFI_ICHECK

#define TVM_FFI_DLL_EXPORT_TYPED_FUNC(name, function) \
  SCRUTINEER_ON_LOAD("")(pybind11::module_ & module) { module.def(#name, function); }
