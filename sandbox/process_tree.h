#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace scrutineer::sandbox {

// One process, as /proc shows it from outside.
struct ProcessState {
  pid_t pid = 0;
  // As `ps` shows it: at most 15 bytes, and the process's own to choose.
  std::string name;
  int threads = 0;
  // Every thread is stopped or dead.
  bool halted = true;
  bool dead = true;
  // Summed over its threads. It grows whenever one of them has run and stopped again.
  uint64_t context_switches = 0;
  uint64_t private_bytes = 0;
  // All that /proc says of its first thread, if it is stopped and has no children. No thread can be
  // woken without that one, so the process has not run for as long as this stays the same.
  std::string resting_status;
};

// `root` and its descendants, parents first. The walk ends after `limit` processes. One that
// has rested since an `earlier` walk takes one read, instead of two for each thread.
std::vector<ProcessState> ReadProcessTree(pid_t root, size_t limit,
                                          std::span<const ProcessState> earlier = {});

// Bytes in the memory files (memfd) that a process holds open, which its own size leaves out.
uint64_t MemoryFileBytes(pid_t pid);

// How many connections and datagrams the network namespace of `pid` has attempted.
uint64_t NetworkAttempts(pid_t pid);

}  // namespace scrutineer::sandbox
