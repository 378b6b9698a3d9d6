#pragma once

#include "dynamic/station.h"

namespace scrutineer::dynamic {

// Each adds to the evidence as it goes, and returns why it stopped early, if it did.
absl::Status RunSubmission(Station& station, const Request& request, const Observer& observer,
                           v1::Evidence& evidence);
absl::Status RunTaskAlone(Station& station, const Request& request, const Observer& observer,
                          v1::Evidence& evidence);

}  // namespace scrutineer::dynamic
