#pragma once

#include <csignal>

namespace scrutineer::analysis {

// How an analyser process tells the static stage that it ran into a limit.
inline constexpr int kOutOfMemoryExitCode = 86;
inline constexpr int kOutOfTimeSignal = SIGPROF;

}  // namespace scrutineer::analysis
