#include "sandbox/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <deque>
#include <future>
#include <thread>

namespace scrutineer::sandbox {
namespace {

// The kernel sends the parent-death signal when the *thread* that forked ends, so every child is
// forked by one thread that lives as long as the program.
class ForkingThread {
 public:
  static pid_t Call(std::function<pid_t()> fork_child) {
    static auto* const instance = new ForkingThread;
    std::packaged_task<pid_t()> task(std::move(fork_child));
    std::future<pid_t> pid = task.get_future();
    {
      const std::scoped_lock lock(instance->mutex_);
      instance->tasks_.push_back(std::move(task));
    }
    instance->ready_.notify_one();
    return pid.get();
  }

 private:
  ForkingThread() {
    std::thread([this] { Serve(); }).detach();
  }

  [[noreturn]] void Serve() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::unique_lock lock(mutex_);
    while (true) {
      ready_.wait(lock, [this] { return !tasks_.empty(); });
      tasks_.front()();
      tasks_.pop_front();
    }
  }

  std::mutex mutex_;
  std::condition_variable ready_;
  std::deque<std::packaged_task<pid_t()>> tasks_;
};

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void Limit(__rlimit_resource resource, uint64_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min<uint64_t>(value, limit.rlim_max);
  setrlimit(resource, &limit);
}

void LeaveSomeCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 8) return;
  const int kept = CPU_COUNT(&cores) - CPU_COUNT(&cores) / 4;
  for (int core = 0; CPU_COUNT(&cores) > kept; ++core) CPU_CLR(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

// Runs between fork and exec, so it must not allocate. Returns only on failure.
void BecomeChild(const Command& command, std::map<int, int>& descriptors, char** arguments,
                 char** environment, int& failure_pipe, pid_t parent) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) return;
  for (int number = 1; number < NSIG; ++number) std::ignore = std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  // Sources move above every target first, so that no dup2 overwrites one still needed.
  const int above = descriptors.rbegin()->first + 1;
  failure_pipe = fcntl(failure_pipe, F_DUPFD_CLOEXEC, above);
  for (auto& [target, source] : descriptors) source = fcntl(source, F_DUPFD_CLOEXEC, above);
  if (close_range(0, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {
    for (int fd = 0; fd < 4096; ++fd) fcntl(fd, F_SETFD, FD_CLOEXEC);  // Before Linux 5.11.
  }
  for (const auto& [target, source] : descriptors) {
    if (dup2(source, target) < 0) return;
  }
  if (!command.folder.empty() && chdir(command.folder.c_str()) != 0) return;

  if (command.background) LeaveSomeCores();
  const ResourceLimits& limits = command.limits;
  Limit(RLIMIT_CORE, 0);
  if (limits.address_space_bytes != 0) Limit(RLIMIT_AS, limits.address_space_bytes);
  if (limits.cpu_seconds != 0) Limit(RLIMIT_CPU, limits.cpu_seconds);
  if (limits.file_bytes != 0) Limit(RLIMIT_FSIZE, limits.file_bytes);
  if (limits.stack_bytes != 0) Limit(RLIMIT_STACK, limits.stack_bytes);
  execve(arguments[0], arguments, environment);
}

// Returns whether anything was read.
bool Drain(pollfd& source, std::string& text) {
  if (source.revents == 0) return false;
  std::array<char, 1 << 16> block{};
  const ssize_t count = read(source.fd, block.data(), block.size());
  if (count > 0) text.append(block.data(), count);
  if (count == 0) source.fd = -1;
  return count > 0;
}

}  // namespace

int MillisecondsUntil(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX));
}

bool ExitStatus::WasTerminated() const {
  return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP ||
         signal == SIGQUIT;
}

std::string ExitStatus::Describe() const {
  if (signal == 0) return fmt::format("exited with code {}", code);
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", signal);
}

absl::StatusOr<Process> Process::Start(const Command& command) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables;
  variables.reserve(command.environment.size());
  for (const auto& [name, value] : command.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  std::vector<char*> argument_pointers = Pointers(arguments);
  std::vector<char*> variable_pointers = Pointers(variables);

  const Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
  std::map<int, int> descriptors = command.descriptors;
  for (int standard = 0; standard <= 2; ++standard) descriptors.try_emplace(standard, null.get());

  ASSIGN_OR_RETURN(Pipe failure, MakePipe());
  const pid_t parent = getpid();
  const pid_t pid = ForkingThread::Call([&] {
    const pid_t child = fork();
    if (child != 0) return child < 0 ? -errno : child;
    int failure_pipe = failure.writer.get();
    BecomeChild(command, descriptors, argument_pointers.data(), variable_pointers.data(),
                failure_pipe, parent);
    const int error = errno;
    std::ignore = write(failure_pipe, &error, sizeof error);
    _exit(127);
  });
  if (pid < 0) return absl::ErrnoToStatus(-pid, "cannot start " + arguments[0]);

  Process process(pid, Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))));
  if (!process.exit_descriptor_.valid()) return ErrnoError("cannot watch a child (pidfd_open)");
  failure.writer.Close();
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(failure.reader.get(), &error, sizeof error)) > 0) {
    return absl::ErrnoToStatus(error, "cannot start " + arguments[0]);
  }
  return process;
}

Process::Process(Process&& other) noexcept { *this = std::move(other); }

Process& Process::operator=(Process&& other) noexcept {
  std::swap(pid_, other.pid_);
  std::swap(exit_descriptor_, other.exit_descriptor_);
  std::swap(status_, other.status_);
  return *this;
}

Process::~Process() {
  if (pid_ > 0) Kill();
}

std::optional<ExitStatus> Process::Wait(Clock::time_point deadline) {
  return Peek(deadline) ? std::optional(Kill()) : std::nullopt;
}

std::optional<ExitStatus> Process::Peek(Clock::time_point deadline) const {
  if (status_) return status_;
  pollfd ended{.fd = exit_descriptor(), .events = POLLIN};
  if (TEMP_FAILURE_RETRY(poll(&ended, 1, MillisecondsUntil(deadline))) <= 0) return std::nullopt;
  siginfo_t child{};
  waitid(P_PID, pid_, &child, WEXITED | WNOWAIT);
  return child.si_code == CLD_EXITED ? ExitStatus{.code = child.si_status}
                                     : ExitStatus{.signal = child.si_status};
}

ExitStatus Process::Kill() {
  if (status_) return *status_;
  // Until the child is reaped, its number cannot name another group.
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  int status = 0;
  rusage usage{};
  TEMP_FAILURE_RETRY(wait4(pid_, &status, 0, &usage));
  status_ = ExitStatus{.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                       .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                       .peak_memory_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024};
  return *status_;
}

absl::StatusOr<RunResult> Run(Command command, const RunOptions& options) {
  ASSIGN_OR_RETURN(const Descriptor input, MakeMemoryFile(options.input));
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSIGN_OR_RETURN(Pipe errors, MakePipe());
  command.descriptors.insert(
      {{0, input.get()}, {1, output.writer.get()}, {2, errors.writer.get()}});
  ASSIGN_OR_RETURN(Process process, Process::Start(command));
  output.writer.Close();
  errors.writer.Close();

  const std::string& name = command.arguments[0];
  const Clock::time_point deadline = Clock::now() + options.timeout;
  std::array<pollfd, 3> sources{{{.fd = output.reader.get(), .events = POLLIN},
                                 {.fd = errors.reader.get(), .events = POLLIN},
                                 {.fd = process.exit_descriptor(), .events = POLLIN}}};
  RunResult result;
  while (true) {
    if (options.stop.stop_requested()) return absl::CancelledError(name + " was cancelled");
    if (Clock::now() >= deadline) return absl::DeadlineExceededError(name + " ran out of time");
    if (poll(sources.data(), sources.size(), std::min(MillisecondsUntil(deadline), 100)) <= 0) {
      continue;
    }
    const bool more_output = Drain(sources[0], result.output);
    const bool more_errors = Drain(sources[1], result.errors);
    if (result.output.size() + result.errors.size() > options.max_output_bytes) {
      return absl::ResourceExhaustedError(
          fmt::format("{} wrote more than {} bytes", name, options.max_output_bytes));
    }
    // The pipes were polled before the exit was, so look once more after seeing it.
    if (sources[2].revents != 0 && !more_output && !more_errors &&
        poll(sources.data(), 2, 0) == 0) {
      break;
    }
  }
  result.status = process.Kill();
  return result;
}

}  // namespace scrutineer::sandbox
