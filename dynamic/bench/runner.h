#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>

#include "dynamic/bench/channel.h"
#include "sandbox/sandbox.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::dynamic {

enum class Role { kReference, kSubmission };

struct Timeouts {
  std::chrono::seconds call;
  // For loading a file, and for a call during which compilers run.
  std::chrono::seconds build;
};

// A sandbox with PyTorch imported, which forks one single-use runner process at a time. Failures
// are made by `Fail`, and blame the task or the submission according to the role.
class Runner {
 public:
  // Returns at once; PyTorch is imported in the background.
  static absl::StatusOr<std::unique_ptr<Runner>> Start(Role role, const sandbox::Policy& policy,
                                                       const std::filesystem::path& python,
                                                       Timeouts timeouts);

  // Gives it to a review, which has no time limit yet.
  void StopOn(std::stop_token stop);
  // Every call fails once that much time has passed.
  void StopAfter(std::chrono::seconds limit);

  // False once its sandbox has ended.
  bool IsAlive() const { return control_.IsOpen(); }
  // The versions of Python, PyTorch and its CUDA.
  absl::StatusOr<Json> AwaitReady();

  // Ends the current process, with all that it started, and goes on with a new one.
  absl::Status Spawn();
  absl::Status EndProcess();
  bool has_process() const { return has_process_; }

  // Ends the current process, and forks that many for `Spawn` to use. They start CUDA at once, so
  // this is for the review whose turn it is.
  absl::Status ForkAhead(int count);
  // Ends those too.
  absl::Status EndAllProcesses();

  // Archives the build folder into a file, or restores it. False if there was nothing to do.
  absl::StatusOr<bool> TransferBuilds(bool pack, int file);
  // What the compilers have noted in the build folder. Like the above, it ends the process.
  absl::StatusOr<std::string> ReadJournal();

  // `activity` completes "It crashed while ...".
  absl::StatusOr<Json> Call(const char* operation, Json request, const std::string& activity,
                            int descriptor = -1);

  // The same, for what runs a file or a constructor, and so may compile.
  absl::StatusOr<Json> Load(const char* operation, Json request, const std::string& activity,
                            int descriptor = -1);
  // The same, for a call of the model, with a time limit that may be shorter than the usual one.
  absl::StatusOr<Json> CallWithin(std::chrono::seconds limit, const char* operation,
                                  const std::string& activity);

  // The parts of a round, after the `Call` that prepared it.
  absl::Status SendGo();
  absl::StatusOr<std::string> AwaitDone(bool spin);
  absl::StatusOr<Json> AwaitReply() { return AwaitReplyWithin(timeouts_.call); }

  sandbox::Sandbox& sandbox() { return *sandbox_; }

 private:
  struct Child {
    Channel channel;
    // In the sandbox's namespace.
    int pid = 0;
  };
  struct Understudy {
    Child child;
    sandbox::ProcessState process;
  };

  Runner(Role role, std::unique_ptr<sandbox::Sandbox> sandbox, Channel control, Timeouts timeouts);

  absl::StatusOr<Json> Control(const Json& request, int descriptor = -1);
  absl::StatusOr<Child> Fork(bool start_cuda);
  absl::StatusOr<Json> KillAndReap();
  absl::StatusOr<Json> Exchange(std::chrono::seconds limit, const char* operation, Json request,
                                const std::string& activity, int descriptor);
  absl::StatusOr<Json> AwaitReplyWithin(std::chrono::seconds limit);
  absl::Status CheckWanted() const;
  Channel::Patience Deadline(std::chrono::seconds limit) const;
  absl::Status Blame(v1::FailureCause cause, const std::string& what, const std::string& output);
  absl::Status BlameKill(const std::string& what, const std::string& output);
  absl::Status ExplainSilence(const absl::Status& status);
  absl::Status FindCauseOfSilence(const absl::Status& status);
  absl::Status ExplainError(const Json& error);

  const Role role_;
  const Timeouts timeouts_;
  std::unique_ptr<sandbox::Sandbox> sandbox_;
  Channel control_;
  Child child_;
  std::deque<Understudy> understudies_;
  Json versions_;
  bool has_process_ = false;
  std::string activity_;
  std::stop_token stop_;
  std::chrono::seconds run_limit_{0};
  sandbox::Clock::time_point run_end_ = sandbox::Clock::time_point::max();
  // Why there is no process, for a call that still wants one.
  absl::Status ending_ = absl::InternalError("the runner has no process");
};

}  // namespace scrutineer::dynamic
