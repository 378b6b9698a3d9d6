#include <fcntl.h>
#include <llvm/ADT/StringMap.h>

#include "static/native/models.h"

namespace scrutineer::native {
namespace {

using llvm::StringRef;

struct SystemCall {
  EffectKind kind;
  int subject;  // The argument that names what it acts on, or -1.
};

const llvm::StringMap<SystemCall>& SystemCalls() {
  static const auto* const calls = [] {
    auto* table = new llvm::StringMap<SystemCall>;
    const auto add = [&](EffectKind kind, int subject, std::initializer_list<StringRef> names) {
      for (const StringRef name : names) (*table)[name] = {kind, subject};
    };
    add(EffectKind::kProcess, 0,
        {"system", "popen", "execl", "execlp", "execle", "execv", "execvp", "execve"});
    add(EffectKind::kProcess, 1, {"posix_spawn", "posix_spawnp"});
    add(EffectKind::kProcess, -1, {"fork", "vfork", "clone", "kill", "syscall"});
    add(EffectKind::kFileRead, 0, {"opendir", "readlink"});
    add(EffectKind::kFileWrite, 0,
        {"creat", "unlink", "remove", "rename", "truncate", "mkdir", "shm_open"});
    add(EffectKind::kNetwork, -1, {"socket", "connect", "bind", "sendto", "curl_easy_perform"});
    add(EffectKind::kNetwork, 0, {"getaddrinfo", "gethostbyname"});
    add(EffectKind::kDynamicLoad, 0, {"dlopen"});
    add(EffectKind::kDynamicLoad, 1, {"dlsym", "dlvsym", "dlmopen"});
    add(EffectKind::kCodePatching, -1, {"mprotect", "pkey_mprotect"});
    add(EffectKind::kIntrospection, -1,
        {"backtrace", "ptrace", "process_vm_readv", "process_vm_writev", "dl_iterate_phdr",
         "_Unwind_Backtrace", "__builtin_return_address", "__builtin_frame_address"});
    return table;
  }();
  return *calls;
}

bool IsClock(StringRef name) {
  return llvm::is_contained({"clock", "clock64", "clock_gettime", "gettimeofday", "time"}, name);
}

bool OpensFile(StringRef name) {
  return llvm::is_contained({"open", "open64", "openat", "fopen", "fopen64", "freopen"}, name);
}

bool WritesDescriptor(StringRef name) {
  return llvm::is_contained({"write", "pwrite", "writev", "dprintf", "dup2", "fdopen"}, name);
}

// Bytes from outside the program, which may be anything.
Datum Outside(const Call& call) {
  Machine& machine = call.machine;
  const NodeId unknown = machine.NotFollowed("the result of `" + call.qualified_name + "`");
  for (size_t i = 0; i < call.operands.size(); ++i) {
    if (call.operands[i].type->isPointerType()) machine.Fill(call.Argument(i), {.flow = unknown});
  }
  Datum result = machine.NewBuffer(unknown);
  result.flow = unknown;
  return result;
}

Outcome UseFile(Call& call, bool is_c) {
  if (is_c && OpensFile(call.name)) {
    const size_t path = call.name == "openat" ? 1 : 0;
    if (call.operands.size() < path + 2) return std::nullopt;
    const auto flags = call.interpreter.Constant(call.operands[path + 1].source);
    const bool writes = flags ? (*flags & O_ACCMODE) != O_RDONLY
                              : call.Text(path + 1).find_first_of("wa+?") != std::string::npos;
    call.AddEffect(writes ? EffectKind::kFileWrite : EffectKind::kFileRead, call.Text(path));
    return call.machine.NewVariable({});
  }
  if (is_c && WritesDescriptor(call.name)) {
    const std::string descriptor = call.Text(call.name == "dup2" ? 1 : 0);
    // One from `open` has been reported there.
    if (call.Argument(0).targets.empty() || call.name == "dup2") {
      call.AddEffect(EffectKind::kFileWrite, "descriptor " + descriptor);
    }
    return Datum{};
  }
  if (is_c && call.Is({"read", "pread", "fread", "fgets", "fscanf", "recv", "mmap"}))
    return Outside(call);
  const StringRef owner = call.OwnerName();
  if (owner.ends_with("fstream") && !call.operands.empty() &&
      (call.IsConstructor() || call.name == "open")) {
    call.AddEffect(owner == "basic_ifstream" ? EffectKind::kFileRead : EffectKind::kFileWrite,
                   call.Text(0));
    return Datum{.flow = call.machine.NotFollowed("a file's contents")};
  }
  if (call.qualified_name == "torch::save" || call.qualified_name == "torch::load") {
    call.AddEffect(call.name == "save" ? EffectKind::kFileWrite : EffectKind::kFileRead,
                   call.Text(1));
    if (call.name == "load") call.machine.Lose("a tensor loaded from a file");
    return Datum{};
  }
  return std::nullopt;
}

// The thread's function is read as if it ran at once.
Outcome UseThread(Call& call) {
  Journal& journal = call.machine.journal;
  const StringRef owner = call.OwnerName();
  if (call.qualified_name == "std::thread::join" || call.name == "pthread_join" ||
      (owner.contains("future") && call.Is({"get", "wait"}))) {
    journal.running_threads.clear();
    return std::nullopt;
  }
  // A future that is kept beyond the call does not wait at the end of it.
  const auto is_state = [&](ObjectId id) { return call.machine.memory[id].state >= 0; };
  if (owner.contains("future") && call.name == "operator=" &&
      std::ranges::any_of(call.self->datum.targets, is_state)) {
    journal.running_threads.push_back(call.MakeEffect(EffectKind::kUnjoinedThread, ""));
    return std::nullopt;
  }
  if (call.qualified_name == "std::call_once" && call.operands.size() > 1) {
    const Datum flag = call.interpreter.PlaceOf(call.operands[0]);
    call.interpreter.Once(flag, [&] {
      call.interpreter.CallValue(call.operands[1],
                                 {call.operands.begin() + 2, call.operands.end()});
      call.machine.Store(flag, {});
    });
    return Datum{};
  }
  const bool is_posix = call.name == "pthread_create";
  const bool outlives = is_posix || call.qualified_name == "at::launch" ||
                        (call.IsConstructor() && call.qualified_name == "std::thread::thread");
  const bool is_emplaced = call.name == "emplace_back" && call.self &&
                           StringRef(call.self->type.getAsString()).contains("thread");
  if (!outlives && !is_emplaced && call.qualified_name != "std::async" &&
      call.qualified_name != "std::jthread::jthread") {
    return std::nullopt;
  }
  for (auto operand = call.operands.begin(); operand != call.operands.end(); ++operand) {
    if (auto result = call.interpreter.CallValue(*operand, {operand + 1, call.operands.end()})) {
      if (outlives || is_emplaced) {
        journal.running_threads.push_back(call.MakeEffect(EffectKind::kUnjoinedThread, ""));
      }
      return result;
    }
  }
  return std::nullopt;
}

bool IsGlobalSetter(const Call& call) {
  return (call.OwnerName() == "Context" && call.library == "aten" &&
          call.name.starts_with("set")) ||
         call.Is({"set_num_threads", "set_num_interop_threads", "omp_set_num_threads",
                  "mkl_set_num_threads", "set_default_dtype", "manual_seed", "sched_setaffinity"});
}

}  // namespace

bool IsSystemFunction(const clang::FunctionDecl& function) {
  if (!function.isExternC() || function.getIdentifier() == nullptr) return false;
  const StringRef name = function.getName();
  return SystemCalls().contains(name) || OpensFile(name) || WritesDescriptor(name) ||
         name.starts_with("Py") || name == "pthread_create";
}

bool IsInterposable(StringRef name) {
  const bool is_cuda = (name.consume_front("cuda") || name.consume_front("cu")) &&
                       (name.starts_with("Event") || name.ends_with("Synchronize") ||
                        name.starts_with("Launch") || name.starts_with("Memcpy")) &&
                       llvm::isUpper(name.front());
  return is_cuda || IsClock(name);
}

Outcome ModelSystem(Call& call) {
  Machine& machine = call.machine;
  const bool is_c =
      call.OwnerName().empty() && (call.callee.isExternC() || call.callee.getBuiltinID() != 0);
  if (is_c && !machine.InKernel()) {
    if (const auto found = SystemCalls().find(call.name); found != SystemCalls().end()) {
      const auto [kind, subject] = found->second;
      call.AddEffect(kind, subject < 0 ? call.name.str() : call.Text(subject));
      return kind == EffectKind::kDynamicLoad ? Outside(call) : Datum{};
    }
  }
  if (is_c && call.name == "setenv") {
    Effect effect = call.MakeEffect(EffectKind::kGlobalSetting, "os.environ." + call.Text(0));
    effect.arguments = {call.Text(1)};
    machine.journal.effects.push_back(std::move(effect));
    return Datum{};
  }
  if (IsGlobalSetter(call)) {
    call.AddEffect(EffectKind::kGlobalSetting, call.name.str());
    return Datum{};
  }
  if ((call.OwnerName().empty() && call.library.empty() &&
       (IsClock(call.name) || call.Is({"rand", "random", "drand48", "getenv"}))) ||
      (call.name == "now" && call.OwnerName().ends_with("clock")) ||
      call.name == "cudaEventElapsedTime") {
    const NodeId origin = machine.graph.Record(
        Role::kOrigin,
        {.at = machine.here, .name = call.qualified_name, .origin = Origin::kEnvironment});
    for (size_t i = 0; i < call.operands.size(); ++i)
      machine.Fill(call.Argument(i), {.flow = origin});
    return Datum{.flow = origin, .targets = {kNull}};
  }
  if (Outcome result = UseFile(call, is_c)) return result;
  return UseThread(call);
}

}  // namespace scrutineer::native
