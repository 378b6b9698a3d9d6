#pragma once

#include <spdlog/common.h>

#include <chrono>
#include <functional>
#include <memory>

#include "reviewer/cli/flags.h"
#include "reviewer/worker/worker.h"

// What `serve` and `worker` share.
namespace scrutineer::cli {

struct DaemonFlags {
  int jobs = 0;
  int lint_jobs = 0;
  std::chrono::seconds drain{25};
  spdlog::level::level_enum log_level = spdlog::level::info;
  dynamic::Options sandbox;

  void AddTo(CLI::App& command);
  // Switches to JSON logs, and starts counting SIGINT and SIGTERM.
  void Begin() const;
  std::unique_ptr<reviewer::Stages> MakeStages() const;
  reviewer::WorkerOptions MakeWorkerOptions() const;
};

// Until a signal comes, or `status` is not OK.
absl::Status AwaitStop(const std::function<absl::Status()>& status);
bool ToldToHurry();

// Drains a Server or a Worker once it has been stopped. A second signal hurries it.
template <typename Daemon>
ExitCode RunUntilStopped(Daemon& daemon, const DaemonFlags& flags) {
  const absl::Status status = AwaitStop([&] { return daemon.status(); });
  daemon.Drain(flags.drain, ToldToHurry);
  RETURN_IF_ERROR(status);
  return kExitPassed;
}

}  // namespace scrutineer::cli
