#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "support/descriptor.h"
#include "support/status.h"

namespace scrutineer::sandbox {

using Clock = std::chrono::steady_clock;

// Kernel-enforced limits on each process. Zero leaves one as it is.
struct ResourceLimits {
  uint64_t address_space_bytes = 0;
  uint64_t cpu_seconds = 0;
  uint64_t file_bytes = 0;
  uint64_t stack_bytes = 0;
};

struct Command {
  // The first is the program's path. PATH is not searched.
  std::vector<std::string> arguments;
  // The child's whole environment.
  std::map<std::string, std::string> environment;
  // From the child's number to ours. Others are closed, and 0 to 2 default to /dev/null.
  std::map<int, int> descriptors;
  std::filesystem::path folder;
  ResourceLimits limits;
  // Keeps it off a quarter of the cores, if there are 8 or more, so that timed work finds one idle.
  bool background = false;
};

struct ExitStatus {
  int code = 0;
  int signal = 0;
  uint64_t peak_memory_bytes = 0;

  bool success() const { return code == 0 && signal == 0; }
  // By a signal that no fault of a program raises: a person's, a job scheduler's or the kernel's.
  bool WasTerminated() const;
  // "exited with code 1", "was killed by SIGSEGV".
  std::string Describe() const;
};

// A child in a process group of its own. The group is killed by the destructor, and the child
// also when this program dies. Not thread-safe, but it may move between threads.
class Process {
 public:
  static absl::StatusOr<Process> Start(const Command& command);
  Process(Process&& other) noexcept;
  Process& operator=(Process&& other) noexcept;
  ~Process();

  pid_t pid() const { return pid_; }
  // Becomes readable when the child ends.
  int exit_descriptor() const { return exit_descriptor_.get(); }
  // Nothing if it is still running at the deadline.
  std::optional<ExitStatus> Wait(Clock::time_point deadline);
  // The same, but the child is not reaped, so its number stays its own.
  std::optional<ExitStatus> Peek(Clock::time_point deadline) const;

  // Kills the group and reaps the child. Gives the child's own status if it had already ended.
  ExitStatus Kill();

 private:
  Process(pid_t pid, Descriptor exit_descriptor)
      : pid_(pid), exit_descriptor_(std::move(exit_descriptor)) {}

  pid_t pid_ = -1;
  Descriptor exit_descriptor_;
  std::optional<ExitStatus> status_;
};

// For poll(): never negative, and rounded up.
int MillisecondsUntil(Clock::time_point deadline);

struct RunOptions {
  std::string input;
  Clock::duration timeout = std::chrono::seconds(60);
  size_t max_output_bytes = size_t{64} << 20;
  std::stop_token stop;
};

struct RunResult {
  ExitStatus status;
  std::string output;
  std::string errors;
};

// Runs a command to its end. Fails with DeadlineExceeded, Cancelled or, for too much output,
// ResourceExhausted.
absl::StatusOr<RunResult> Run(Command command, const RunOptions& options = {});

}  // namespace scrutineer::sandbox
