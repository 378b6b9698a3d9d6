#include "sandbox/policy.h"

#include <seccomp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "support/installation.h"

namespace scrutineer::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr std::array kSystemPaths = {"/usr",
                                     "/bin",
                                     "/sbin",
                                     "/lib",
                                     "/lib64",
                                     "/etc/alternatives",
                                     "/etc/ld.so.cache",
                                     "/etc/ld.so.conf",
                                     "/etc/ld.so.conf.d",
                                     "/sys"};

// Containers keep their projects there.
constexpr std::array kHiddenFolders = {"/usr/src", "/usr/local/src"};

// Ways into other processes or the kernel, memory that no limit counts, and asynchronous I/O,
// which could read the inputs while the process is frozen.
constexpr std::array kDeniedCalls = {"add_key",
                                     "bpf",
                                     "io_setup",
                                     "io_uring_setup",
                                     "keyctl",
                                     "mount",
                                     "msgget",
                                     "open_by_handle_at",
                                     "perf_event_open",
                                     "pidfd_getfd",
                                     "pivot_root",
                                     "process_vm_readv",
                                     "process_vm_writev",
                                     "ptrace",
                                     "request_key",
                                     "setns",
                                     "shmget",
                                     "syslog",
                                     "unshare",
                                     "userfaultfd"};

std::optional<fs::path> FindBubblewrap() {
  // The system's comes first, because AppArmor grants namespaces by a program's path.
  if (auto installed = FindProgram("bwrap")) return installed;
  return FindProgram(ProgramFolder() / "bwrap");
}

bool IsShownAnyway(const fs::path& path) {
  const auto is_within = [&](const char* folder) {
    return (path / "").string().starts_with((fs::path(folder) / "").string());
  };
  return std::ranges::any_of(kSystemPaths, is_within) &&
         std::ranges::none_of(kHiddenFolders, is_within);
}

}  // namespace

std::vector<fs::path> Mounts(const Policy& policy) {
  std::vector<fs::path> mounts;
  std::ranges::copy_if(kSystemPaths, std::back_inserter(mounts),
                       [](const char* path) { return fs::exists(path); });
  std::ranges::remove_copy_if(policy.read_only, std::back_inserter(mounts), IsShownAnyway);
  mounts.insert(mounts.end(), policy.devices.begin(), policy.devices.end());
  return mounts;
}

absl::StatusOr<std::vector<std::string>> BubblewrapArguments(const Policy& policy,
                                                             int filter_descriptor) {
  const auto bubblewrap = FindBubblewrap();
  if (!bubblewrap) return absl::NotFoundError("bubblewrap (bwrap) is not installed");
  std::vector<std::string> arguments = {*bubblewrap};
  const auto add = [&](std::initializer_list<std::string> more) {
    arguments.insert(arguments.end(), more);
  };
  add({"--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent",
       "--new-session"});
  add({"--cap-drop", "ALL", "--uid", "65534", "--gid", "65534", "--hostname", "sandbox"});
  add({"--seccomp", std::to_string(filter_descriptor), "--proc", "/proc", "--dev", "/dev"});
  const auto add_scratch = [&](const char* folder, uint64_t bytes) {
    add({"--size", std::to_string(bytes), "--tmpfs", folder});
  };
  add_scratch(kScratchFolder, policy.disk_bytes / 4 * 3);
  add_scratch("/tmp", policy.disk_bytes / 16 * 3);
  add_scratch("/dev/shm", policy.disk_bytes / 16);
  for (const char* path : kSystemPaths) {
    if (fs::is_symlink(path) && fs::path(path).parent_path() == "/") {
      add({"--symlink", fs::read_symlink(path), path});
    } else {
      add({"--ro-bind-try", path, path});
    }
  }
  std::vector<const char*> hidden;
  std::ranges::copy_if(kHiddenFolders, std::back_inserter(hidden), [](const char* folder) {
    return fs::is_directory(fs::symlink_status(folder));
  });
  for (const char* folder : hidden) add({"--tmpfs", folder});
  for (const fs::path& path : policy.read_only) {
    if (!IsShownAnyway(path)) add({"--ro-bind", path, path});
  }
  for (const char* folder : hidden) add({"--remount-ro", folder});
  for (const fs::path& path : policy.devices) add({"--dev-bind", path, path});
  add({"--remount-ro", "/dev", "--remount-ro", "/", "--chdir", kScratchFolder, "--"});
  return arguments;
}

absl::StatusOr<Descriptor> CompileSyscallFilter() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
  if (!filter) return absl::InternalError("cannot make a seccomp filter");
  int failed = 0;
  for (const char* name : kDeniedCalls) {
    failed |= seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(EPERM),
                               seccomp_syscall_resolve_name(name), 0);
  }
  // A network namespace does not contain every family: vsock reaches a virtual machine's host.
  const scmp_arg_cmp exotic{.arg = 0, .op = SCMP_CMP_GT, .datum_a = AF_NETLINK};
  failed |= seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
                                   &exotic);
  ASSIGN_OR_RETURN(Descriptor file, MakeMemoryFile());
  if (failed != 0 || seccomp_export_bpf(filter.get(), file.get()) != 0) {
    return absl::InternalError("cannot compile the seccomp filter");
  }
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace scrutineer::sandbox
