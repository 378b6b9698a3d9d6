#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scrutineer/v1/evidence.pb.h"
#include "scrutineer/v1/task.pb.h"
#include "support/observer.h"
#include "support/status.h"

namespace scrutineer::dynamic {

// The operator's choices. None of them comes from a request.
struct Options {
  // Runs without bubblewrap, because the host is isolated by other means.
  bool declared_isolated = false;
  // Shown read-only to both runners, and set in their environment.
  std::vector<std::filesystem::path> mounts;
  std::map<std::string, std::string> variables;
  // The CUDA ordinal of the GPU to use.
  int gpu = 0;
  // For importing the submission, and for constructing it. Either may compile it.
  std::chrono::seconds build_timeout{600};
  // For one call. It starts again while a compiler runs, up to the limit above.
  std::chrono::seconds call_timeout{60};
  // For all that one review does while it has the device.
  std::chrono::seconds run_timeout{900};
  // Host memory of one runner. Zero means half of the host's.
  uint64_t memory_bytes = 0;
  uint64_t disk_bytes = uint64_t{4} << 30;
  int max_processes = 256;
  // Keeps the next review's runners started. For programs that review more than once.
  bool start_ahead = false;
};

struct Request {
  // Both bundles must have passed CheckBundle.
  v1::Submission submission;
  v1::Task task;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  uint64_t seed = 0;
};

// One line of `doctor`.
struct Diagnosis {
  std::string name;
  bool working = false;
  // Whether reviews on the CPU need it too.
  bool essential = false;
  std::string detail;
  std::string fix;
};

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
  std::vector<Diagnosis> Diagnose();

 private:
  class Host;
  std::unique_ptr<Host> host_;
};

}  // namespace scrutineer::dynamic
