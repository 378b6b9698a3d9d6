#include "sandbox/process_tree.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>

#include "support/files.h"

namespace scrutineer::sandbox {
namespace {

namespace fs = std::filesystem;

// Processes end while they are being read, so every error here means "gone".
std::string ReadOrEmpty(const fs::path& path) { return ReadFile(path).value_or(""); }

std::vector<fs::path> Entries(const std::string& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

// The text after a label of /proc/PID/status. The kernel escapes line breaks in a process's name.
const char* Field(const std::string& status, std::string_view label) {
  const size_t at = status.find(label);
  return at == std::string::npos ? "" : status.c_str() + at + label.size();
}

uint64_t Number(const std::string& status, std::string_view label) {
  return std::strtoull(Field(status, label), nullptr, 10);
}

char StateOf(const std::string& status) { return *Field(status, "\nState:\t"); }

void AddThread(const std::string& status, ProcessState& process) {
  const char state = StateOf(status);
  if (state == '\0' || state == 'Z' || state == 'X') return;
  ++process.threads;
  process.dead = false;
  process.halted = process.halted && state == 'T';
  process.context_switches += Number(status, "\nvoluntary_ctxt_switches:");
  process.private_bytes = (Number(status, "\nRssAnon:") + Number(status, "\nVmSwap:")) * 1024;
}

bool StillRests(const ProcessState& process) {
  return !process.resting_status.empty() &&
         ReadOrEmpty(fmt::format("/proc/{0}/task/{0}/status", process.pid)) ==
             process.resting_status;
}

// Returns its children.
std::vector<pid_t> ReadThreads(ProcessState& process) {
  std::vector<pid_t> children;
  std::string first;
  for (const fs::path& thread : Entries(fmt::format("/proc/{}/task", process.pid))) {
    std::string status = ReadOrEmpty(thread / "status");
    AddThread(status, process);
    if (thread.filename() == std::to_string(process.pid)) first = std::move(status);
    std::istringstream listed(ReadOrEmpty(thread / "children"));
    for (pid_t child = 0; listed >> child;) children.push_back(child);
  }
  if (first.starts_with("Name:\t")) process.name = first.substr(6, first.find('\n') - 6);
  if (process.halted && children.empty() && StateOf(first) == 'T') {
    process.resting_status = std::move(first);
  }
  return children;
}

}  // namespace

std::vector<ProcessState> ReadProcessTree(pid_t root, size_t limit,
                                          std::span<const ProcessState> earlier) {
  std::vector<ProcessState> tree = {{.pid = root}};
  for (size_t next = 0; next < tree.size() && tree.size() < limit; ++next) {
    const auto known = std::ranges::find(earlier, tree[next].pid, &ProcessState::pid);
    if (known != earlier.end() && StillRests(*known)) {
      tree[next] = *known;
      continue;
    }
    for (const pid_t child : ReadThreads(tree[next])) tree.push_back({.pid = child});
  }
  return tree;
}

uint64_t MemoryFileBytes(pid_t pid) {
  uint64_t bytes = 0;
  for (const fs::path& descriptor : Entries(fmt::format("/proc/{}/fd", pid))) {
    std::error_code error;
    struct stat file{};
    if (fs::read_symlink(descriptor, error).string().starts_with("/memfd:") &&
        stat(descriptor.c_str(), &file) == 0) {
      bytes += file.st_blocks * 512;
    }
  }
  return bytes;
}

uint64_t NetworkAttempts(pid_t pid) {
  // The file is pairs of lines: the names of one protocol's counters, then their values.
  std::istringstream table(ReadOrEmpty(fmt::format("/proc/{}/net/snmp", pid)));
  uint64_t attempts = 0;
  for (std::string names, values; std::getline(table, names) && std::getline(table, values);) {
    std::istringstream name_stream(names);
    std::istringstream value_stream(values);
    for (std::string name, value; name_stream >> name && value_stream >> value;) {
      if (name == "OutNoRoutes" || name == "AttemptFails" || name == "NoPorts") {
        attempts += std::strtoull(value.c_str(), nullptr, 10);
      }
    }
  }
  return attempts;
}

}  // namespace scrutineer::sandbox
