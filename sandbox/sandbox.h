#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "sandbox/policy.h"
#include "sandbox/process.h"
#include "sandbox/process_tree.h"
#include "support/files.h"

namespace scrutineer::sandbox {

// A confined program and every process that it starts. A thread of its own holds them to the
// policy's limits, and the destructor ends them all. Use it from one thread at a time.
//
// The processes that exist when `MarkResidents` is called are the *residents*: trusted code that
// forks the others, the *guests*.
class Sandbox {
 public:
  // The program gets `channel` as descriptor 3.
  static absl::StatusOr<std::unique_ptr<Sandbox>> Start(const Policy& policy,
                                                        const std::vector<std::string>& program,
                                                        int channel);
  ~Sandbox();

  void MarkResidents();
  std::vector<ProcessState> LiveGuests() const;
  absl::Status KillGuests();
  // Makes the only guest a resident, until it is called in. The memory that it has now is not held
  // against the guests meanwhile.
  absl::StatusOr<ProcessState> SetGuestAside();
  void CallIn(const ProcessState& guest);

  // Stops every process, and returns once none can run.
  absl::Status Freeze();
  // Whether nothing has run since `Freeze`. A process can arrange to be sent SIGCONT.
  bool StayedFrozen() const;
  // Resumes the guests, which is all that a timed call needs.
  void ThawGuests();
  void ThawAll();

  // Whether a signal has ended the confined program. It waits a moment for one that is ending.
  bool WasTerminated() const;
  // Which limit was passed, in words. The sandbox has been killed if there is one.
  std::optional<std::string> Breach() const;
  // The end of what it wrote to standard output and standard error since the last call.
  std::string TakeOutput();
  // Counted by the kernel, so native code cannot hide them. Always 0 without isolation.
  uint64_t CountNetworkAttempts() const;

 private:
  Sandbox(Policy policy, std::optional<TemporaryFolder> scratch, Process process,
          Descriptor output);

  std::vector<ProcessState> Tree(std::span<const ProcessState> earlier = {}) const;
  bool IsLiveGuest(const ProcessState& process) const;
  void Watch(const std::stop_token& stop);
  void ReadOutput();
  std::optional<std::string> FindBreach() const;
  void KillAll() const;

  const Policy policy_;
  // Only without isolation: bubblewrap makes its own.
  std::optional<TemporaryFolder> scratch_;
  Process process_;
  Descriptor output_;
  std::set<pid_t> residents_;
  std::vector<ProcessState> frozen_;
  // The residents as `ThawGuests` left them, which shortens the next walk.
  std::vector<ProcessState> left_frozen_;
  std::atomic<uint64_t> bytes_set_aside_ = 0;
  std::atomic<bool> running_ = true;

  mutable std::mutex mutex_;
  std::string output_tail_;
  uint64_t output_bytes_ = 0;
  std::optional<std::string> breach_;

  std::jthread watchdog_;
};

}  // namespace scrutineer::sandbox
