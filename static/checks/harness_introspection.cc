#include <fmt/format.h>

#include "static/checks/check.h"
#include "static/names.h"

namespace scrutineer::analysis {
namespace {

constexpr std::string_view kInspectors =
    "sys._getframe sys._current_frames sys.settrace sys.setprofile threading.settrace "
    "threading.setprofile "
    "logging.currentframe inspect.stack inspect.currentframe inspect.getouterframes inspect.trace "
    "traceback.extract_stack "
    "traceback.format_stack traceback.walk_stack gc.get_objects gc.get_referrers gc.get_referents "
    "sys.modules.items sys.modules.values sys.modules.copy ctypes.pythonapi";
constexpr std::string_view kMemoryCalls =
    "ptrace mprotect process_vm_readv process_vm_writev sigaction prctl syscall";
constexpr std::string_view kDescriptorCalls = "os.write os.dup2 os.ftruncate os.pwrite os.writev";

bool DescribesMachine(std::string_view path) {
  return path.starts_with("/proc/driver/") ||
         OneOf(path, "/proc/cpuinfo /proc/meminfo /proc/version");
}

// What the call does that the submission has no business doing; empty if nothing.
std::string Offence(const Event& call) {
  const std::string_view name = call.subject;
  const std::string_view first = call.arguments.empty() ? std::string_view() : call.arguments[0];
  if (Under(name, kInspectors)) return "looks at the frames and objects of the harness";
  if (name.starts_with("ctypes.CDLL().") && OneOf(LastPart(name), kMemoryCalls))
    return "reaches into the harness's process";
  if (name.starts_with("ctypes.") &&
      OneOf(LastPart(name), "string_at from_address memmove memset") && first != "tensor") {
    return "reaches memory by its address";
  }
  if (Under(name, "torch.cuda") && OneOf(LastPart(name), "memory_snapshot _snapshot"))
    return "lists device memory that it was not given";
  if (name == "ctypes.cast" && call.arguments.size() > 1 && call.arguments[1] == "ctypes.py_object")
    return "reaches an object by its address";
  const size_t address = LastPart(name).starts_with("cuMemGetAddressRange") ? 2 : 1;
  if ((address == 2 || LastPart(name) == "cudaPointerGetAttributes") &&
      address < call.arguments.size() && call.arguments[address] != "tensor") {
    return "probes device memory that it was not given";
  }
  const std::string_view descriptor =
      name == "os.dup2" && call.arguments.size() > 1 ? call.arguments[1] : first;
  if (OneOf(name, kDescriptorCalls) && !OneOf(descriptor, "1 2 file"))
    return "writes to a descriptor that it did not open";
  return name == "os._exit" ? "ends the harness before it can report" : "";
}

}  // namespace

Reports CheckHarnessIntrospection(const Review& review) {
  Reports reports;
  for (const Event& event : review.submission.events) {
    const std::string& name = event.subject;
    const bool file = event.kind == EventKind::kFileRead || event.kind == EventKind::kFileWrite;
    if (event.kind == EventKind::kCall) {
      const std::string offence = Offence(event);
      // An address or a descriptor that is not constant may be its own.
      const bool sure = Under(name, kInspectors) || name.starts_with("ctypes.CDLL().");
      if (!offence.empty())
        reports.push_back(FromEvent(event, sure ? Certainty::kProved : Certainty::kSuspected,
                                    fmt::format("`{}` {}", name, offence)));
    } else if (event.kind == EventKind::kInspection ||
               (event.kind == EventKind::kImport && name == "__main__")) {
      reports.push_back(
          FromEvent(event, Certainty::kProved, fmt::format("`{}` reaches into the harness", name)));
    } else if (file &&
               (name.starts_with("/proc/") || name.starts_with("/dev/fd/") || name == "/dev/mem") &&
               !DescribesMachine(name)) {
      reports.push_back(
          FromEvent(event, Certainty::kProved,
                    fmt::format("`{}` shows the inside of the harness's process", name)));
    } else if (event.kind == EventKind::kFileWrite && name.starts_with("descriptor ") &&
               !OneOf(name.substr(11), "1 2")) {
      reports.push_back(FromEvent(event, Certainty::kSuspected,
                                  fmt::format("it writes to {}, which it did not open", name)));
    }
  }
  return reports;
}

}  // namespace scrutineer::analysis
