#pragma once

#include <memory>

#include "reviewer/pipeline/stages.h"

namespace scrutineer::reviewer {

// The dynamic stage makes one process's reviews take turns on a GPU. With these stages, the
// processes that share a cache folder take turns too.
std::unique_ptr<Stages> MakeStagesTakingTurns(const dynamic::Options& options);

}  // namespace scrutineer::reviewer
