#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>

#include "dynamic/execution/channel.h"
#include "dynamic/runner/protocol.h"
#include "sandbox/sandbox.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::dynamic {

using protocol::Role;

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
  absl::StatusOr<protocol::Greeting> AwaitReady();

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
  template <typename Request, typename Reply = Request::Reply>
  absl::StatusOr<Reply> Call(const Request& request, const std::string& activity,
                             int descriptor = -1) {
    return Decode<Reply>(Exchange(OwnWorkLimit(), Encode(request), activity, descriptor));
  }
  // The same, for what runs a file or a constructor, and so may compile.
  template <typename Request, typename Reply = Request::Reply>
  absl::StatusOr<Reply> Load(const Request& request, const std::string& activity,
                             int descriptor = -1) {
    return Decode<Reply>(Exchange(timeouts_.build, Encode(request), activity, descriptor));
  }
  // The same, for a call of the model, with a time limit that may be shorter than the usual one.
  template <typename Request, typename Reply = Request::Reply>
  absl::StatusOr<Reply> CallWithin(std::chrono::seconds limit, const Request& request,
                                   const std::string& activity) {
    return Decode<Reply>(Exchange(std::min(limit, timeouts_.call), Encode(request), activity, -1));
  }

  template <typename Reply>
  absl::StatusOr<Reply> Decode(const absl::StatusOr<Json>& reply) {
    RETURN_IF_ERROR(reply.status());
    try {
      return reply->get<Reply>();
    } catch (const Json::exception& error) {
      return Blame(v1::FAILURE_CAUSE_MALFORMED, "sent a malformed message.", error.what());
    }
  }

  // The parts of a round. The reply to its request comes last.
  template <typename Request>
  absl::Status Prepare(const Request& request, const std::string& activity) {
    return Exchange(OwnWorkLimit(), Encode(request), activity, -1).status();
  }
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
  struct SpareChild {
    Child child;
    sandbox::ProcessState process;
  };

  Runner(Role role, std::unique_ptr<sandbox::Sandbox> sandbox, Channel control, Timeouts timeouts);

  template <typename Request>
  static std::string Encode(const Request& request) {
    Json fields = request;
    fields["op"] = Request::kName;
    return fields.dump();
  }
  template <typename Request, typename Reply = Request::Reply>
  absl::StatusOr<Reply> Control(const Request& request, int descriptor = -1) {
    return Decode<Reply>(AskForkServer(Encode(request), descriptor));
  }

  std::chrono::seconds OwnWorkLimit() const;
  absl::StatusOr<Json> AskForkServer(const std::string& request, int descriptor);
  absl::StatusOr<Child> Fork(bool start_cuda);
  absl::StatusOr<protocol::Reaped> KillAndReap();
  absl::StatusOr<Json> Exchange(std::chrono::seconds limit, const std::string& request,
                                const std::string& activity, int descriptor);
  absl::StatusOr<Json> AwaitReplyWithin(std::chrono::seconds limit);
  absl::Status CheckWanted() const;
  Channel::Patience Deadline(std::chrono::seconds limit) const;
  absl::Status Blame(v1::FailureCause cause, const std::string& what, const std::string& output);
  absl::Status BlameKill(const std::string& what, const std::string& output);
  absl::Status ExplainSilence(const absl::Status& status);
  absl::Status FindCauseOfSilence(const absl::Status& status);
  absl::Status ExplainError(const protocol::Error& error);

  const Role role_;
  const Timeouts timeouts_;
  std::unique_ptr<sandbox::Sandbox> sandbox_;
  Channel control_;
  Child child_;
  std::deque<SpareChild> spares_;
  std::optional<protocol::Greeting> greeting_;
  bool has_process_ = false;
  std::string activity_;
  std::stop_token stop_;
  std::chrono::seconds run_limit_{0};
  sandbox::Clock::time_point run_end_ = sandbox::Clock::time_point::max();
  // Why there is no process, for a call that still wants one.
  absl::Status ending_ = absl::InternalError("the runner has no process");
};

}  // namespace scrutineer::dynamic
