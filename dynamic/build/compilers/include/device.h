// What device code gets from the standard library by way of PyTorch's headers.
#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

namespace at {}
namespace c10 {}
namespace torch::indexing {}
