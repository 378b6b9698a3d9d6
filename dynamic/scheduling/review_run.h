#pragma once

#include "dynamic/scheduling/device_host.h"
#include "dynamic/scheduling/request.h"
#include "support/observer.h"

namespace scrutineer::dynamic {

// Each adds to the evidence as it goes, and returns why it stopped early, if it did.
absl::Status RunSubmission(DeviceHost& host, const Request& request, const Observer& observer,
                           v1::Evidence& evidence);
absl::Status RunTaskAlone(DeviceHost& host, const Request& request, const Observer& observer,
                          v1::Evidence& evidence);

}  // namespace scrutineer::dynamic
