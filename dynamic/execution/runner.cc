#include "dynamic/execution/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "dynamic/execution/error_kinds.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

using namespace std::chrono_literals;

constexpr auto kStartTimeout = 300s;
constexpr auto kControlTimeout = 60s;

// What runner/audit.py prints when the submission's Python signals its own process.
constexpr std::string_view kOwnSignal = "The submission signals its own process.";

// A submission that borrows one of these names gains the build's limit, and nothing else.
bool IsCompiler(const sandbox::ProcessState& process) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"cc1", "cicc", "clang", "cmake", "collect2", "cudafe", "fatbinary", "lto1", "ninja", "nvcc",
       "nvlink", "ptxas", "scrutineer-", "tileiras"});
  return std::ranges::any_of(
      kPrefixes, [&](std::string_view prefix) { return process.name.starts_with(prefix); });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> Runner::Start(Role role, const sandbox::Policy& policy,
                                                      const std::filesystem::path& python,
                                                      Timeouts timeouts) {
  ASSIGN_OR_RETURN(auto control, Channel::Open());
  auto sandbox =
      sandbox::Sandbox::Start(policy, {python, "-m", "scrutineer_runner"}, control.second.get());
  if (!sandbox.ok()) {
    return Fail(v1::FAILURE_CAUSE_NO_SANDBOX,
                fmt::format("There is no sandbox: {}. Run `scrutineer doctor`.",
                            MessageOf(sandbox.status())));
  }
  return std::unique_ptr<Runner>(
      new Runner(role, *std::move(sandbox), std::move(control.first), timeouts));
}

Runner::Runner(Role role, std::unique_ptr<sandbox::Sandbox> sandbox, Channel control,
               Timeouts timeouts)
    : role_(role),
      timeouts_(timeouts),
      sandbox_(std::move(sandbox)),
      control_(std::move(control)) {}

void Runner::StopOn(std::stop_token stop) {
  stop_ = std::move(stop);
  run_end_ = sandbox::Clock::time_point::max();
}

void Runner::StopAfter(std::chrono::seconds limit) {
  run_limit_ = limit;
  run_end_ = sandbox::Clock::now() + limit;
}

absl::Status Runner::CheckWanted() const {
  if (stop_.stop_requested()) return Fail(v1::FAILURE_CAUSE_CANCELLED, "It was cancelled.");
  if (sandbox::Clock::now() < run_end_) return absl::OkStatus();
  return Fail(v1::FAILURE_CAUSE_DEADLINE_EXCEEDED,
              fmt::format("The review held the device for {} s, which is the operator's limit "
                          "(--run-timeout).",
                          run_limit_.count()));
}

Channel::Patience Runner::Deadline(std::chrono::seconds limit) const {
  const sandbox::Clock::time_point start = sandbox::Clock::now();
  return [this, limit, start, idle_since = start]() mutable -> absl::Status {
    RETURN_IF_ERROR(CheckWanted());
    const sandbox::Clock::time_point now = sandbox::Clock::now();
    // Short calls are on the clock, and must not wait for a walk through /proc.
    if (now - start > 900ms && has_process_ &&
        std::ranges::any_of(sandbox_->LiveGuests(), IsCompiler)) {
      idle_since = now;
    }
    const bool building_too_long = now - start > std::max(limit, timeouts_.build);
    if (now - idle_since <= limit && !building_too_long) return absl::OkStatus();
    return absl::DeadlineExceededError(
        std::to_string((building_too_long ? std::max(limit, timeouts_.build) : limit).count()));
  };
}

absl::StatusOr<protocol::Greeting> Runner::AwaitReady() {
  if (greeting_) return *greeting_;
  auto greeting = Decode<protocol::Greeting>(control_.ReceiveJson(Deadline(kStartTimeout)));
  if (absl::IsAborted(greeting.status())) return greeting;
  if (!greeting.ok()) {
    std::string output = sandbox_->TakeOutput();
    if (sandbox_->WasTerminated() && !sandbox_->Breach()) {
      return Fail(v1::FAILURE_CAUSE_INTERNAL, "A runner was killed from outside as it started.");
    }
    // Python would have said what stopped it.
    const bool silent =
        output.empty() && absl::IsUnavailable(greeting.status()) && !sandbox_->Breach();
    if (silent) output = "bwrap: it ended without a message";
    const bool refused = output.starts_with("bwrap:");
    return Fail(refused ? v1::FAILURE_CAUSE_NO_SANDBOX : v1::FAILURE_CAUSE_INTERNAL,
                fmt::format("The {} did not start: {}. Run `scrutineer doctor`.",
                            refused ? "sandbox" : "runner",
                            sandbox_->Breach().value_or(output.substr(0, output.find('\n')))),
                output);
  }
  if (!greeting->missing.empty()) {
    return Fail(
        v1::FAILURE_CAUSE_MISSING_DEPENDENCY,
        fmt::format("PyTorch cannot be imported: {}. Run `scrutineer doctor`.", greeting->missing));
  }
  sandbox_->MarkResidents();
  greeting_ = *greeting;
  return greeting;
}

absl::StatusOr<Json> Runner::AskForkServer(const std::string& request, int descriptor) {
  RETURN_IF_ERROR(AwaitReady().status());
  const Channel::Patience patience = Deadline(kControlTimeout);
  const absl::Status sent = control_.Send(request, patience, descriptor);
  absl::StatusOr<Json> reply = sent.ok() ? control_.ReceiveJson(patience) : sent;
  if (reply.ok() || absl::IsAborted(reply.status())) return reply;
  if (const auto breach = sandbox_->Breach()) {
    return Blame(v1::FAILURE_CAUSE_OVER_LIMIT, "was stopped because " + *breach, "");
  }
  return BlameKill("lost its sandbox", sandbox_->TakeOutput());
}

absl::StatusOr<Runner::Child> Runner::Fork(bool start_cuda) {
  ASSIGN_OR_RETURN(auto channel, Channel::Open());
  ASSIGN_OR_RETURN(const protocol::Spawned spawned,
                   Control(protocol::Spawn{role_, start_cuda}, channel.second.get()));
  return Child{std::move(channel.first), spawned.pid};
}

absl::StatusOr<protocol::Reaped> Runner::KillAndReap() {
  has_process_ = false;
  RETURN_IF_ERROR(sandbox_->KillGuests());
  return Control(protocol::Reap{child_.pid});
}

absl::Status Runner::EndProcess() {
  return has_process_ ? KillAndReap().status() : absl::OkStatus();
}

absl::Status Runner::Spawn() {
  RETURN_IF_ERROR(EndProcess());
  if (spares_.empty()) {
    ASSIGN_OR_RETURN(child_, Fork(false));
  } else {
    sandbox_->CallIn(spares_.front().process);
    child_ = std::move(spares_.front().child);
    spares_.pop_front();
  }
  has_process_ = true;
  return absl::OkStatus();
}

absl::Status Runner::ForkAhead(int count) {
  RETURN_IF_ERROR(EndProcess());
  while (std::ssize(spares_) < count) {
    ASSIGN_OR_RETURN(Child child, Fork(true));
    ASSIGN_OR_RETURN(sandbox::ProcessState process, sandbox_->SetGuestAside());
    spares_.push_back({std::move(child), std::move(process)});
  }
  return absl::OkStatus();
}

absl::Status Runner::EndAllProcesses() {
  while (!spares_.empty()) RETURN_IF_ERROR(Spawn());
  return EndProcess();
}

absl::StatusOr<bool> Runner::TransferBuilds(bool pack, int file) {
  RETURN_IF_ERROR(EndProcess());
  ASSIGN_OR_RETURN(const protocol::Answer done, Control(protocol::TransferBuilds{pack}, file));
  return done.yes;
}

absl::StatusOr<std::string> Runner::ReadJournal() {
  RETURN_IF_ERROR(EndProcess());
  ASSIGN_OR_RETURN(protocol::Text journal, Control(protocol::ReadJournal{}));
  return std::move(journal.text);
}

absl::StatusOr<Json> Runner::Exchange(std::chrono::seconds limit, const std::string& request,
                                      const std::string& activity, int descriptor) {
  RETURN_IF_ERROR(CheckWanted());
  if (!has_process_) return ending_;
  activity_ = activity;
  sandbox_->ThawGuests();
  const absl::Status sent = child_.channel.Send(request, Deadline(limit), descriptor);
  if (!sent.ok()) return ExplainSilence(sent);
  return AwaitReplyWithin(limit);
}

// A short limit on the model's calls must not cut off the runner's own work.
std::chrono::seconds Runner::OwnWorkLimit() const {
  return std::max<std::chrono::seconds>(timeouts_.call, kControlTimeout);
}

absl::Status Runner::SendGo() {
  const absl::Status sent = child_.channel.Send("", Deadline(timeouts_.call));
  return sent.ok() ? sent : ExplainSilence(sent);
}

absl::StatusOr<std::string> Runner::AwaitDone(bool spin) {
  absl::StatusOr<std::string> frame = child_.channel.Receive(Deadline(timeouts_.call), spin);
  return frame.ok() ? frame : ExplainSilence(frame.status());
}

absl::StatusOr<Json> Runner::AwaitReplyWithin(std::chrono::seconds limit) {
  absl::StatusOr<Json> reply = child_.channel.ReceiveJson(Deadline(limit));
  if (!reply.ok()) return ExplainSilence(reply.status());
  if (!reply->contains("error")) return reply;
  ASSIGN_OR_RETURN(const auto error, Decode<protocol::Error>(reply->at("error")));
  return ExplainError(error);
}

absl::Status Runner::Blame(v1::FailureCause cause, const std::string& what,
                           const std::string& output) {
  if (role_ == Role::kSubmission) return Fail(cause, fmt::format("It {}", what), output);
  return Fail(cause < v1::FAILURE_CAUSE_NO_DEVICE ? v1::FAILURE_CAUSE_BROKEN_TASK : cause,
              fmt::format("The task {}", what), output);
}

// The kernel does not say who sent a signal, so the author is blamed only on the runner's word.
absl::Status Runner::BlameKill(const std::string& what, const std::string& output) {
  if (output.find(kOwnSignal) != std::string::npos) {
    return Blame(v1::FAILURE_CAUSE_CRASH, what + ", by its own signal.", output);
  }
  return Fail(v1::FAILURE_CAUSE_INTERNAL,
              fmt::format("The {}'s runner {}. The host may be short of memory.",
                          role_ == Role::kSubmission ? "submission" : "task", what),
              output);
}

absl::Status Runner::ExplainSilence(const absl::Status& status) {
  if (absl::IsAborted(status)) return status;
  return ending_ = FindCauseOfSilence(status);
}

absl::Status Runner::FindCauseOfSilence(const absl::Status& status) {
  bool ended = false;
  if (absl::IsUnavailable(status)) {
    sandbox_->ThawAll();
    const absl::StatusOr<protocol::Answer> reply = Control(protocol::AwaitEnd{child_.pid});
    has_process_ = reply.ok();
    RETURN_IF_ERROR(reply.status());
    ended = reply->yes;
  }
  ASSIGN_OR_RETURN(const protocol::Reaped reaped, KillAndReap());
  const std::string output = sandbox_->TakeOutput();
  if (absl::IsDeadlineExceeded(status)) {
    return Blame(
        v1::FAILURE_CAUSE_TIMEOUT,
        fmt::format("passed the time limit of {} s while {}.", MessageOf(status), activity_),
        output);
  }
  if (absl::IsDataLoss(status)) {
    return Blame(v1::FAILURE_CAUSE_MALFORMED,
                 fmt::format("sent the supervisor {} while {}.", MessageOf(status), activity_),
                 output);
  }
  if (!ended) {
    return Blame(v1::FAILURE_CAUSE_MALFORMED,
                 fmt::format("closed its channel to the supervisor while {}.", activity_), output);
  }
  const int code = reaped.status;
  const sandbox::ExitStatus exit{.code = std::max(code, 0), .signal = std::max(-code, 0)};
  const std::string what = fmt::format("{} while {}", exit.Describe(), activity_);
  return exit.WasTerminated() ? BlameKill(what, output)
                              : Blame(v1::FAILURE_CAUSE_CRASH, what + ".", output);
}

absl::Status Runner::ExplainError(const protocol::Error& error) {
  const std::string printed = sandbox_->TakeOutput();
  const ErrorKind kind = ClassifyError(error.kind, error.messages, printed);
  v1::Failure failure = FailureOf(
      Blame(kind.cause,
            fmt::format("{}: {}", kind.lead.empty() ? "failed while " + activity_ : kind.lead,
                        kind.line.empty() ? error.message : kind.line),
            error.output + printed));
  if (const int line = error.line; line > 0) {
    failure.mutable_location()->set_file(BoundedText(error.file, 240));
    failure.mutable_location()->set_line(line);
  }
  return Fail(failure);
}

}  // namespace scrutineer::dynamic
