#include "sandbox/sandbox.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>

namespace scrutineer::sandbox {
namespace {

using namespace std::chrono_literals;

constexpr int kChannelDescriptor = 3;
constexpr int kFilterDescriptor = 4;
constexpr size_t kOutputTailBytes = 16 << 10;
constexpr int kMaxThreads = 4096;
constexpr auto kWatchPeriod = 40ms;
constexpr auto kSignalTimeout = 20s;

}  // namespace

absl::StatusOr<std::unique_ptr<Sandbox>> Sandbox::Start(const Policy& policy,
                                                        const std::vector<std::string>& program,
                                                        int channel) {
  std::optional<TemporaryFolder> folder;
  if (!policy.isolate) {
    ASSIGN_OR_RETURN(folder, TemporaryFolder::Create());
  }
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  fcntl(output.reader.get(), F_SETFL, O_NONBLOCK);

  const std::string scratch = folder ? folder->path().string() : kScratchFolder;
  const int writer = output.writer.get();
  Command command{.environment = policy.environment,
                  .descriptors = {{1, writer}, {2, writer}, {kChannelDescriptor, channel}},
                  .folder = folder ? scratch : "/",
                  .limits = {.file_bytes = policy.isolate ? 0 : policy.disk_bytes},
                  .background = policy.background};
  command.environment["HOME"] = scratch;
  command.environment["TMPDIR"] = scratch;
  Descriptor filter;
  if (policy.isolate) {
    ASSIGN_OR_RETURN(filter, CompileSyscallFilter());
    ASSIGN_OR_RETURN(command.arguments, BubblewrapArguments(policy, kFilterDescriptor));
    command.descriptors[kFilterDescriptor] = filter.get();
  }
  command.arguments.insert(command.arguments.end(), program.begin(), program.end());
  ASSIGN_OR_RETURN(Process process, Process::Start(command));
  return std::unique_ptr<Sandbox>(
      new Sandbox(policy, std::move(folder), std::move(process), std::move(output.reader)));
}

Sandbox::Sandbox(Policy policy, std::optional<TemporaryFolder> scratch, Process process,
                 Descriptor output)
    : policy_(std::move(policy)),
      scratch_(std::move(scratch)),
      process_(std::move(process)),
      output_(std::move(output)),
      watchdog_([this](const std::stop_token& stop) { Watch(stop); }) {}

Sandbox::~Sandbox() {
  watchdog_.request_stop();
  KillGuests().IgnoreError();
  KillAll();
}

std::vector<ProcessState> Sandbox::Tree(std::span<const ProcessState> earlier) const {
  return ReadProcessTree(process_.pid(), policy_.max_processes + 1, earlier);
}

bool Sandbox::IsLiveGuest(const ProcessState& process) const {
  return !process.dead && !residents_.contains(process.pid);
}

std::vector<ProcessState> Sandbox::LiveGuests() const {
  std::vector<ProcessState> guests = Tree();
  std::erase_if(guests, [this](const ProcessState& process) { return !IsLiveGuest(process); });
  return guests;
}

void Sandbox::MarkResidents() {
  for (const ProcessState& process : Tree()) {
    residents_.insert(process.pid);
    // If the host runs out of memory between two looks, the kernel ends these first.
    std::ofstream(fmt::format("/proc/{}/oom_score_adj", process.pid)) << 1000;
  }
}

bool Sandbox::WasTerminated() const {
  const ExitStatus exit = process_.Peek(Clock::now() + 2s).value_or(ExitStatus());
  // Bubblewrap passes its program's signal on as a shell does.
  return exit.WasTerminated() || ExitStatus{.signal = exit.code - 128}.WasTerminated();
}

absl::StatusOr<ProcessState> Sandbox::SetGuestAside() {
  const std::vector<ProcessState> guests = LiveGuests();
  if (guests.size() != 1) return absl::FailedPreconditionError("there is not just one guest");
  residents_.insert(guests.front().pid);
  bytes_set_aside_ += guests.front().private_bytes;
  return guests.front();
}

void Sandbox::CallIn(const ProcessState& guest) {
  residents_.erase(guest.pid);
  bytes_set_aside_ -= guest.private_bytes;
}

absl::Status Sandbox::KillGuests() {
  for (const auto deadline = Clock::now() + kSignalTimeout; Clock::now() < deadline;) {
    const std::vector<ProcessState> guests = LiveGuests();
    if (guests.empty()) {
      ThawAll();
      return absl::OkStatus();
    }
    for (const ProcessState& guest : guests) kill(guest.pid, SIGKILL);
    std::this_thread::sleep_for(1ms);
  }
  return absl::InternalError("a sandboxed process cannot be killed");
}

void Sandbox::KillAll() const {
  // Killing the first process of a PID namespace ends every other, also those not yet seen.
  for (const ProcessState& process : Tree()) kill(process.pid, SIGKILL);
}

absl::Status Sandbox::Freeze() {
  for (const auto deadline = Clock::now() + kSignalTimeout; Clock::now() < deadline;) {
    frozen_ = Tree(frozen_.empty() ? left_frozen_ : frozen_);
    bool halted = std::ssize(frozen_) <= policy_.max_processes;
    for (const ProcessState& process : frozen_) {
      if (!process.halted) kill(process.pid, SIGSTOP);
      halted = halted && process.halted;
    }
    if (halted) {
      running_ = false;
      return absl::OkStatus();
    }
    std::this_thread::sleep_for(50us);
  }
  return absl::DeadlineExceededError("its processes do not stop");
}

bool Sandbox::StayedFrozen() const {
  const auto unmoved = [](const ProcessState& now, const ProcessState& then) {
    return now.halted && now.pid == then.pid && now.context_switches == then.context_switches;
  };
  return std::ranges::equal(Tree(frozen_), frozen_, unmoved);
}

void Sandbox::ThawGuests() {
  running_ = true;
  if (frozen_.empty()) return;
  left_frozen_.clear();
  for (ProcessState& process : std::exchange(frozen_, {})) {
    if (IsLiveGuest(process)) {
      kill(process.pid, SIGCONT);
    } else {
      left_frozen_.push_back(std::move(process));
    }
  }
}

void Sandbox::ThawAll() {
  running_ = true;
  frozen_.clear();
  for (const ProcessState& process : Tree()) kill(process.pid, SIGCONT);
}

std::optional<std::string> Sandbox::Breach() const {
  const std::scoped_lock lock(mutex_);
  return breach_;
}

std::string Sandbox::TakeOutput() {
  ReadOutput();
  const std::scoped_lock lock(mutex_);
  return std::exchange(output_tail_, {});
}

uint64_t Sandbox::CountNetworkAttempts() const {
  const std::vector<ProcessState> tree = Tree();
  // The first process is bubblewrap itself, outside the namespaces.
  return policy_.isolate && tree.size() > 1 ? NetworkAttempts(tree[1].pid) : 0;
}

void Sandbox::ReadOutput() {
  const std::scoped_lock lock(mutex_);
  std::array<char, 1 << 16> block{};
  const ssize_t count = read(output_.get(), block.data(), block.size());
  if (count <= 0) return;
  output_bytes_ += count;
  output_tail_.append(block.data(), count);
  output_tail_.erase(0, output_tail_.size() - std::min(output_tail_.size(), kOutputTailBytes));
}

std::optional<std::string> Sandbox::FindBreach() const {
  const std::vector<ProcessState> tree = Tree();
  if (std::ssize(tree) > policy_.max_processes) {
    return fmt::format("it started more than {} processes", policy_.max_processes);
  }
  uint64_t memory = 0;
  uint64_t files = 0;
  int threads = 0;
  for (const ProcessState& process : tree) {
    memory += process.private_bytes;
    // Children inherit the same files, so a sum would count them again.
    files = std::max(files, MemoryFileBytes(process.pid));
    threads += process.threads;
  }
  if (threads > kMaxThreads) return fmt::format("it started more than {} threads", kMaxThreads);
  if (memory + files > policy_.memory_bytes + bytes_set_aside_) {
    return fmt::format("it used more than {} MiB of memory", policy_.memory_bytes >> 20);
  }
  const std::scoped_lock lock(mutex_);
  if (output_bytes_ > policy_.output_bytes) {
    return fmt::format("it printed more than {} MiB", policy_.output_bytes >> 20);
  }
  return std::nullopt;
}

void Sandbox::Watch(const std::stop_token& stop) {
  Clock::time_point next_look = Clock::now() + kWatchPeriod;
  while (!stop.stop_requested()) {
    pollfd output{.fd = output_.get(), .events = POLLIN};
    if (poll(&output, 1, MillisecondsUntil(next_look)) > 0) {
      if ((output.revents & POLLIN) == 0) return;  // Every process has ended.
      ReadOutput();
    }
    if (Clock::now() < next_look) continue;
    if (auto breach = running_ ? FindBreach() : std::nullopt) {
      const std::scoped_lock lock(mutex_);
      breach_ = std::move(breach);
      KillAll();
      return;
    }
    next_look = Clock::now() + kWatchPeriod;
  }
}

}  // namespace scrutineer::sandbox
