#pragma once

#include <memory>
#include <vector>

#include "dynamic/doctor/host_checks.h"
#include "dynamic/execution/options.h"
#include "dynamic/scheduling/request.h"
#include "support/observer.h"
#include "support/status.h"

namespace scrutineer::dynamic {

// Runs submissions beside their reference. Thread-safe: calls build in parallel, and take turns
// on the device.
class DynamicStage {
 public:
  explicit DynamicStage(Options options);
  ~DynamicStage();

  // The evidence has either `dynamic_finished` or a `failure`.
  v1::Evidence Run(const Request& request, const Observer& observer);

  // Runs the reference alone; `request.submission` is unused. Each thing that the task cannot see
  // is a `weak-task` finding whose measurement "closed" is 1 if the probes see it anyway.
  v1::Evidence CheckTask(const Request& request, const Observer& observer);

  // The kinds of device that this host can review on, the preferred one first.
  std::vector<v1::DeviceKind> AvailableDevices();

  // Tries the sandbox, PyTorch, the compilers and the driver by using them.
  std::vector<HostCheck> CheckHost(const Observer& observer = {});

 private:
  class Devices;
  std::unique_ptr<Devices> devices_;
};

}  // namespace scrutineer::dynamic
