// What is cheap in <torch/all.h> and not in tensors.h.
#include <torch/cuda.h>
#include <torch/enum.h>
#include <torch/types.h>
#include <torch/utils.h>
#include <torch/version.h>
