#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>

#include "support/status.h"

namespace scrutineer::cli {

inline constexpr int kExitPassed = 0;
inline constexpr int kExitBlocked = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitInconclusive = 3;

// A command's exit code. An error is printed, and exits with kExitUsage.
using ExitCode = absl::StatusOr<int>;

// Makes `run` what the program does when `command` is chosen.
void OnRun(CLI::App& command, std::function<ExitCode()> run);

// Gives `command` a `Flags` to parse into, and calls `run` with it when the command is chosen.
template <typename Flags>
Flags& Bind(CLI::App& command, ExitCode (*run)(const Flags&)) {
  auto flags = std::make_shared<Flags>();
  OnRun(command, [flags, run] { return run(*flags); });
  return *flags;
}

}  // namespace scrutineer::cli
