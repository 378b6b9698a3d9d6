#pragma once

#include <memory>

#include "reviewer/pipeline/stages.h"

namespace scrutineer::reviewer {

// The dynamic stage makes one process's reviews take turns on a GPU. This makes the processes take
// turns too, in case one user starts two for that CUDA ordinal.
std::unique_ptr<Stages> TakingTurnsOnGpu(std::unique_ptr<Stages> stages, int gpu);

}  // namespace scrutineer::reviewer
