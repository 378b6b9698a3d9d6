#include "reviewer/cli/daemon.h"

#include <csignal>
#include <thread>

#include "reviewer/cli/batch.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/pipeline/stages.h"
#include "reviewer/telemetry/log.h"

namespace scrutineer::cli {

void DaemonFlags::AddTo(CLI::App& command) {
  AddCount(
      command, "-j,--jobs", 1, 1024, [this](int64_t count) { jobs = static_cast<int>(count); },
      "Full reviews at a time; they take turns on the device (half the cores, at most 8)");
  AddCount(
      command, "--lint-jobs", 1, 1024,
      [this](int64_t count) { lint_jobs = static_cast<int>(count); },
      "Static reviews at a time (one for each core)");
  AddCount(
      command, "--drain-seconds", 0, 86'400,
      [this](int64_t seconds) { drain = std::chrono::seconds(seconds); },
      "On SIGTERM, how long running reviews get before they are queued again (25)");
  AddChoice(
      command, "--log-level", {"debug", "info", "warning", "error"},
      [this](size_t i) { log_level = static_cast<spdlog::level::level_enum>(i + 1); },
      "The least that is logged (info)");
  AddSandboxFlags(command, sandbox);
}

void DaemonFlags::Begin() const {
  telemetry::LogAsJson(log_level);
  CatchStopSignals();
  // A reader of the logs that goes away must not take the service with it.
  std::signal(SIGPIPE, SIG_IGN);
}

std::unique_ptr<reviewer::Stages> DaemonFlags::MakeStages() const {
  dynamic::Options options = sandbox;
  options.start_ahead = true;
  return reviewer::MakeStages(options);
}

reviewer::WorkerOptions DaemonFlags::MakeWorkerOptions() const {
  return {.running_jobs = jobs > 0 ? jobs : DefaultJobs(v1::REVIEW_MODE_FULL),
          .reading_jobs = lint_jobs > 0 ? lint_jobs : DefaultJobs(v1::REVIEW_MODE_STATIC)};
}

absl::Status AwaitStop(const std::function<absl::Status()>& status) {
  while (StopSignals() == 0 && status().ok()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return status();
}

bool ToldToHurry() { return StopSignals() > 1; }

}  // namespace scrutineer::cli
