// What a file needs to register its functions as PyTorch's operators.
#include <ATen/core/Tensor.h>
#include <torch/library.h>
