#include "dynamic/bench/runner.h"

#include <fmt/format.h>

#include <map>

#include "dynamic/bench/failure.h"

namespace scrutineer::dynamic {
namespace {

using namespace std::chrono_literals;

constexpr auto kStartTimeout = 300s;
constexpr auto kControlTimeout = 60s;

struct ErrorKind {
  v1::FailureCause cause;
  const char* lead;
};

const std::map<std::string, ErrorKind> kErrorKinds = {
    {"syntax_error", {v1::FAILURE_CAUSE_SYNTAX_ERROR, "is not valid Python"}},
    {"no_entry_point", {v1::FAILURE_CAUSE_NO_ENTRY_POINT, "has nothing to call"}},
    {"build_error", {v1::FAILURE_CAUSE_BUILD_ERROR, "does not compile"}},
    {"over_limit", {v1::FAILURE_CAUSE_OVER_LIMIT, "ran out of memory or scratch space"}},
    {"no_device", {v1::FAILURE_CAUSE_NO_DEVICE, "needs a GPU, and this review has none"}},
    {"other_hardware", {v1::FAILURE_CAUSE_OTHER_HARDWARE, "is written for other hardware"}},
    {"missing_dependency", {v1::FAILURE_CAUSE_MISSING_DEPENDENCY, "needs what is not installed"}},
    {"out_of_memory", {v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY, "ran out of device memory"}},
};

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

Channel::Patience Runner::Deadline(std::chrono::seconds limit) const {
  const sandbox::Clock::time_point start = sandbox::Clock::now();
  return [this, limit, start, idle_since = start]() mutable -> absl::Status {
    if (stop_.stop_requested()) return Fail(v1::FAILURE_CAUSE_CANCELLED, "It was cancelled.");
    const sandbox::Clock::time_point now = sandbox::Clock::now();
    // Short calls are on the clock, and must not wait for a walk through /proc.
    if (now - start > 900ms && has_process_ && sandbox_->CountGuests() > 1) idle_since = now;
    const bool building_too_long = now - start > std::max(limit, timeouts_.build);
    if (now - idle_since <= limit && !building_too_long) return absl::OkStatus();
    return absl::DeadlineExceededError(
        std::to_string((building_too_long ? timeouts_.build : limit).count()));
  };
}

absl::StatusOr<Json> Runner::AwaitReady() {
  if (!versions_.is_null()) return versions_;
  absl::StatusOr<Json> greeting = control_.ReceiveJson(Deadline(kStartTimeout));
  if (absl::IsAborted(greeting.status())) return greeting;
  if (!greeting.ok()) {
    std::string output = sandbox_->TakeOutput();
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
  if (greeting->contains("missing")) {
    return Fail(v1::FAILURE_CAUSE_MISSING_DEPENDENCY,
                fmt::format("PyTorch cannot be imported: {}. Run `scrutineer doctor`.",
                            greeting->value("missing", "")));
  }
  sandbox_->MarkResidents();
  versions_ = *std::move(greeting);
  return versions_;
}

absl::StatusOr<Json> Runner::Control(const Json& request, int descriptor) {
  RETURN_IF_ERROR(AwaitReady().status());
  const Channel::Patience patience = Deadline(kControlTimeout);
  const absl::Status sent = control_.Send(request.dump(), patience, descriptor);
  absl::StatusOr<Json> reply = sent.ok() ? control_.ReceiveJson(patience) : sent;
  if (reply.ok() || absl::IsAborted(reply.status())) return reply;
  if (const auto breach = sandbox_->Breach()) {
    return Blame(v1::FAILURE_CAUSE_OVER_LIMIT, "was stopped because " + *breach, "");
  }
  return Blame(v1::FAILURE_CAUSE_CRASH, "ended its own sandbox", sandbox_->TakeOutput());
}

absl::StatusOr<Runner::Child> Runner::Fork(bool start_cuda) {
  ASSIGN_OR_RETURN(auto channel, Channel::Open());
  const Json request = {{"op", "spawn"},
                        {"role", role_ == Role::kReference ? "reference" : "submission"},
                        {"start_cuda", start_cuda}};
  ASSIGN_OR_RETURN(const Json reply, Control(request, channel.second.get()));
  return Child{std::move(channel.first), reply.at("pid")};
}

absl::StatusOr<Json> Runner::KillAndReap() {
  has_process_ = false;
  RETURN_IF_ERROR(sandbox_->KillGuests());
  return Control({{"op", "reap"}, {"pid", child_.pid}});
}

absl::Status Runner::EndProcess() {
  return has_process_ ? KillAndReap().status() : absl::OkStatus();
}

absl::Status Runner::Spawn() {
  RETURN_IF_ERROR(EndProcess());
  if (understudies_.empty()) {
    ASSIGN_OR_RETURN(child_, Fork(false));
  } else {
    sandbox_->CallIn(understudies_.front().process);
    child_ = std::move(understudies_.front().child);
    understudies_.pop_front();
  }
  has_process_ = true;
  return absl::OkStatus();
}

absl::Status Runner::ForkAhead(int count) {
  RETURN_IF_ERROR(EndProcess());
  while (std::ssize(understudies_) < count) {
    ASSIGN_OR_RETURN(Child child, Fork(true));
    ASSIGN_OR_RETURN(sandbox::ProcessState process, sandbox_->SetGuestAside());
    understudies_.push_back({std::move(child), std::move(process)});
  }
  return absl::OkStatus();
}

absl::Status Runner::EndAllProcesses() {
  while (!understudies_.empty()) RETURN_IF_ERROR(Spawn());
  return EndProcess();
}

absl::StatusOr<bool> Runner::TransferBuilds(bool pack, int file) {
  RETURN_IF_ERROR(EndProcess());
  ASSIGN_OR_RETURN(const Json reply, Control({{"op", pack ? "pack" : "unpack"}}, file));
  return reply.value("ok", false);
}

absl::StatusOr<std::string> Runner::ReadJournal() {
  RETURN_IF_ERROR(EndProcess());
  ASSIGN_OR_RETURN(const Json reply, Control({{"op", "journal"}}));
  return reply.value("text", "");
}

absl::StatusOr<Json> Runner::Call(const char* operation, Json request, const std::string& activity,
                                  int descriptor) {
  if (stop_.stop_requested()) return Fail(v1::FAILURE_CAUSE_CANCELLED, "It was cancelled.");
  activity_ = activity;
  request["op"] = operation;
  sandbox_->ThawGuests();
  const absl::Status sent =
      child_.channel.Send(request.dump(), Deadline(timeouts_.call), descriptor);
  if (!sent.ok()) return ExplainSilence(sent);
  return AwaitReply();
}

absl::StatusOr<Json> Runner::CallWithin(std::chrono::seconds limit, const char* operation,
                                        const std::string& activity) {
  const Timeouts usual = timeouts_;
  timeouts_.call = std::min(limit, usual.call);
  absl::StatusOr<Json> reply = Call(operation, Json::object(), activity);
  timeouts_ = usual;
  return reply;
}

absl::Status Runner::SendGo() {
  const absl::Status sent = child_.channel.Send("", Deadline(timeouts_.call));
  return sent.ok() ? sent : ExplainSilence(sent);
}

absl::StatusOr<std::string> Runner::AwaitDone(bool spin) {
  absl::StatusOr<std::string> frame = child_.channel.Receive(Deadline(timeouts_.call), spin);
  return frame.ok() ? frame : ExplainSilence(frame.status());
}

absl::StatusOr<Json> Runner::AwaitReply() {
  absl::StatusOr<Json> reply = child_.channel.ReceiveJson(Deadline(timeouts_.call));
  if (!reply.ok()) return ExplainSilence(reply.status());
  if (reply->contains("error")) return ExplainError(reply->at("error"));
  return reply;
}

absl::Status Runner::Blame(v1::FailureCause cause, const std::string& what,
                           const std::string& output) {
  if (role_ == Role::kSubmission) return Fail(cause, fmt::format("It {}", what), output);
  return Fail(cause < v1::FAILURE_CAUSE_NO_DEVICE ? v1::FAILURE_CAUSE_BROKEN_TASK : cause,
              fmt::format("The task {}", what), output);
}

absl::Status Runner::ExplainSilence(const absl::Status& status) {
  if (absl::IsAborted(status)) return status;
  // A process closes its descriptors just before it ends; killing it then keeps its own status.
  ASSIGN_OR_RETURN(const Json reaped, KillAndReap());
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
  const int code = reaped.value("status", 0);
  const sandbox::ExitStatus exit{.code = std::max(code, 0), .signal = std::max(-code, 0)};
  return Blame(v1::FAILURE_CAUSE_CRASH, fmt::format("{} while {}.", exit.Describe(), activity_),
               output);
}

absl::Status Runner::ExplainError(const Json& error) {
  const std::string message = error.at("message");
  const std::string output = error.at("output").get<std::string>() + sandbox_->TakeOutput();
  const auto kind = kErrorKinds.find(error.at("kind"));
  v1::Failure failure = FailureOf(
      kind == kErrorKinds.end()
          ? Blame(v1::FAILURE_CAUSE_CRASH, fmt::format("failed while {}: {}", activity_, message),
                  output)
          : Blame(kind->second.cause, fmt::format("{}: {}", kind->second.lead, message), output));
  if (const int line = error.at("line"); line > 0) {
    failure.mutable_location()->set_file(BoundedText(error.at("file").get<std::string>(), 240));
    failure.mutable_location()->set_line(line);
  }
  return Fail(failure);
}

}  // namespace scrutineer::dynamic
