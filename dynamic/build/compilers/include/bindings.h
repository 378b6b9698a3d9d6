// The part of <torch/extension.h> that Python bindings use, with every type conversion.
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/types.h>
