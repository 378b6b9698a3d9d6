// Precompiled on top of prelude.h, for the few sources that use CUB or Thrust.
#pragma once

#if __has_include(<cub/cub.cuh>)
#include <cub/cub.cuh>
#endif
