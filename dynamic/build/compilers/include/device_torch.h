// What PyTorch's headers have for device code: scalar types, their overloads, and accessors.
#include <ATen/core/TensorAccessor.h>
#include <c10/macros/Macros.h>
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

namespace at {
using namespace c10;
}
namespace torch {
using namespace at;
}
