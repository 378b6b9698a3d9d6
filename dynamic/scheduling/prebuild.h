#pragma once

#include <future>

#include "dynamic/scheduling/device_host.h"
#include "dynamic/scheduling/request.h"
#include "support/observer.h"

namespace scrutineer::dynamic {

// Gets the submission's compiled extensions in the background, from the cache or by importing it
// once without the device. Whatever this misses is compiled later, during the device's turn.
class Prebuild {
 public:
  // Until it is over, it reports to `observer`, and on the CPU it builds in `runner` itself.
  Prebuild(DeviceHost& host, const Request& request, Runner& runner, const Observer& observer);

  bool IsOver() const;
  // Waits, and says when it ended.
  sandbox::Clock::time_point AwaitEnd() const;
  // Waits, and puts the extensions in the runner's sandbox. Call it once.
  absl::Status Install(v1::Evidence& evidence);

  // A submission may catch the error of a build that is not for this hardware, and then crash or
  // fall back on PyTorch. This puts that error in the place of either.
  absl::Status Excuse(const absl::Status& status, v1::Evidence& evidence) const;

 private:
  Runner& runner_;
  std::string other_hardware_;
  sandbox::Clock::time_point ended_ = sandbox::Clock::now();
  // Not valid if there is nothing to build. The archive is not if the runner needs none.
  std::future<absl::StatusOr<Descriptor>> archive_;
};

}  // namespace scrutineer::dynamic
