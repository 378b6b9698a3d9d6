#pragma once

#include <memory>

#include "reviewer/backend/backend.h"
#include "reviewer/pipeline/stages.h"
#include "reviewer/store/store.h"

namespace scrutineer::reviewer {

// Does the work in this process, as the user who runs it.
std::unique_ptr<Backend> MakeLocalBackend(std::unique_ptr<store::Store> store,
                                          std::unique_ptr<Stages> stages);

}  // namespace scrutineer::reviewer
