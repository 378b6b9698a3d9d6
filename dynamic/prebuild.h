#pragma once

#include "dynamic/station.h"

namespace scrutineer::dynamic {

// Puts the submission's compiled extensions in the runner's sandbox, from the cache or by importing
// it once without the device. Whatever this misses is compiled later, during the device's turn.
absl::Status Prebuild(Station& station, const Request& request, Runner& runner,
                      const Observer& observer, v1::Evidence& evidence);

}  // namespace scrutineer::dynamic
