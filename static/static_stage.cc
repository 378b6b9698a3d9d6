#include "static/static_stage.h"

#include <fmt/format.h>
#include <sched.h>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "sandbox/toolchain.h"
#include "scrutineer/internal/analyser.pb.h"
#include "static/analyser_limits.h"
#include "static/channel.h"
#include "support/installation.h"

namespace scrutineer::analysis {
namespace {

// Only for an analyser that is stuck without computing. It leaves room to precompile headers.
constexpr auto kWallTimeLimit = std::chrono::minutes(15);

v1::Evidence Failed(v1::FailureCause cause, const std::string& message, bool retryable = false) {
  v1::Evidence evidence;
  v1::Failure& failure = *evidence.mutable_failure();
  failure.set_cause(cause);
  failure.set_stage(v1::STAGE_STATIC);
  failure.set_message(message);
  failure.set_retryable(retryable);
  return evidence;
}

v1::Evidence Cancelled() {
  return Failed(v1::FAILURE_CAUSE_CANCELLED, "the review was cancelled", true);
}

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

class StaticStage::Analysers {
 public:
  explicit Analysers(AnalyserLimits limits) : limits_(limits) {}

  v1::Evidence Analyse(internal::AnalyserRequest request, const std::stop_token& stop) {
    request.set_time_limit_ms(limits_.time.count());
    std::optional<Peer> analyser;
    {
      std::unique_lock lock(mutex_);
      if (!freed_.wait(lock, stop, [this] { return free_places_ > 0; })) return Cancelled();
      --free_places_;
      if (!idle_.empty()) {
        analyser = std::move(idle_.back());
        idle_.pop_back();
      }
    }
    v1::Evidence evidence = Ask(analyser, request, stop);
    const std::scoped_lock lock(mutex_);
    if (analyser) idle_.push_back(*std::move(analyser));
    ++free_places_;
    freed_.notify_one();
    return evidence;
  }

 private:
  absl::StatusOr<Peer> Start(const sandbox::Toolchain& toolchain) const {
    sandbox::Command command{.arguments = {ProgramFolder() / "scrutineer-analyser"},
                             .environment = {{"SCRUTINEER_PYTHON", toolchain.python},
                                             {"SCRUTINEER_CACHE", CacheFolder()},
                                             {"CUDA_HOME", toolchain.cuda_home}},
                             .limits = {.address_space_bytes = limits_.memory_bytes}};
    for (const char* name : {"PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH"}) {
      if (auto value = EnvironmentVariable(name)) command.environment[name] = *value;
    }
    return Peer::Start(std::move(command));
  }

  // Leaves `analyser` empty unless it can serve again.
  v1::Evidence Ask(std::optional<Peer>& analyser, const internal::AnalyserRequest& request,
                   const std::stop_token& stop) const {
    if (!analyser || analyser->process.Wait(sandbox::Clock::now())) {
      analyser.reset();
      const absl::StatusOr<sandbox::Toolchain>& toolchain = sandbox::FindToolchain();
      if (!toolchain.ok()) {
        return Failed(v1::FAILURE_CAUSE_MISSING_DEPENDENCY, MessageOf(toolchain.status()));
      }
      absl::StatusOr<Peer> started = Start(*toolchain);
      if (!started.ok())
        return Failed(v1::FAILURE_CAUSE_INTERNAL, MessageOf(started.status()), true);
      analyser = *std::move(started);
    }
    Channel& channel = analyser->channel;
    channel.Limit(sandbox::Clock::now() + kWallTimeLimit, stop);
    const absl::Status sent = channel.Send(request.SerializeAsString());
    const absl::StatusOr<std::string> answer = sent.ok() ? channel.Receive() : sent;
    internal::AnalyserReply reply;
    if (answer.ok() && reply.ParseFromString(*answer)) {
      if (reply.worn_out()) analyser.reset();
      return std::move(*reply.mutable_evidence());
    }
    v1::Evidence evidence = Explain(answer.status(), analyser->process);
    analyser.reset();
    return evidence;
  }

  v1::Evidence Explain(const absl::Status& status, sandbox::Process& process) const {
    if (absl::IsCancelled(status)) return Cancelled();
    if (!absl::IsUnavailable(status)) {
      return Failed(v1::FAILURE_CAUSE_INTERNAL, "the analyser gave no usable answer", true);
    }
    process.Wait(sandbox::Clock::now() + std::chrono::seconds(5));
    const sandbox::ExitStatus exit = process.Kill();
    if (exit.signal == kOutOfTimeSignal) {
      return Failed(v1::FAILURE_CAUSE_OVER_LIMIT,
                    fmt::format("reading it takes more than the limit of {:g} s of processor time",
                                std::chrono::duration<double>(limits_.time).count()));
    }
    if (exit.code == kOutOfMemoryExitCode) {
      return Failed(v1::FAILURE_CAUSE_OVER_LIMIT,
                    fmt::format("reading it takes more than the limit of {} MiB of memory",
                                limits_.memory_bytes >> 20));
    }
    return Failed(v1::FAILURE_CAUSE_INTERNAL, "the analyser " + exit.Describe(),
                  exit.WasTerminated());
  }

  const AnalyserLimits limits_;
  std::mutex mutex_;
  std::condition_variable_any freed_;
  int free_places_ = UsableCores();
  std::vector<Peer> idle_;
};

StaticStage::StaticStage() : StaticStage(AnalyserLimits{}) {}
StaticStage::StaticStage(AnalyserLimits limits) : analysers_(std::make_unique<Analysers>(limits)) {}
StaticStage::~StaticStage() = default;

v1::Evidence StaticStage::Analyse(const v1::Submission& submission, const v1::Task* task,
                                  const Observer& observer) {
  observer.Report(v1::STAGE_STATIC, "reading the source");
  internal::AnalyserRequest request;
  *request.mutable_submission() = submission;
  if (task != nullptr) {
    *request.mutable_task() = *task;
    request.mutable_task()->clear_tensor_files();
  }
  return analysers_->Analyse(std::move(request), observer.stop);
}

}  // namespace scrutineer::analysis
