#include "static/native/models.h"

namespace scrutineer::native {
namespace {

using llvm::StringRef;

constexpr int64_t kNonBlockingFlag = 1;

Datum NewStream(Machine& machine, ObjectKind kind) {
  return {.targets = {machine.memory.New(kind)}};
}

bool IsDefault(const Datum& stream) {
  return std::ranges::all_of(stream.targets, [](ObjectId id) { return id == kNull; });
}

// A wait on only some calls, by their count, does not cover work that is done on all of them.
bool CanWaitFor(const Machine& machine, const LaunchRecord& record) {
  return record.past_limit || !machine.graph.IsPastLimit(machine.guard);
}

void WaitForDevice(Machine& machine) {
  for (LaunchRecord& record : machine.journal.launches)
    record.waited_for |= CanWaitFor(machine, record);
}

// All the work that `source` (a stream or an event) stands for now comes before `waiter`. The host
// and the default stream are the empty waiter.
void Order(Machine& machine, const Datum& source, const Datum& waiter) {
  for (LaunchRecord& record : machine.journal.launches) {
    const auto follows = [&](ObjectId id) { return id != kNull && record.followers.contains(id); };
    if (record.waited_for || !CanWaitFor(machine, record) ||
        std::ranges::none_of(source.targets, follows))
      continue;
    record.followers.insert(waiter.targets.begin(), waiter.targets.end());
    record.waited_for = IsDefault(waiter) || std::ranges::any_of(waiter.targets, [&](ObjectId id) {
                          return machine.memory[id].argument >= 0 ||
                                 machine.memory[id].kind == ObjectKind::kBlockingStream;
                        });
  }
}

// The runtime's and the driver's names differ only in their prefix.
Outcome CallApi(Call& call) {
  Machine& machine = call.machine;
  StringRef name = call.name;
  if (name.contains("SetStream") && !call.library.empty()) {
    machine.Fill(call.Argument(0), call.Argument(1));
    return Datum{};
  }
  if (!name.consume_front("cuda") && !name.consume_front("cu")) return std::nullopt;
  if (name.starts_with("StreamCreate")) {
    const auto flags =
        call.operands.size() > 1 ? call.interpreter.Constant(call.operands[1].source) : 0;
    const bool blocks = flags && (*flags & kNonBlockingFlag) == 0;
    machine.Store(call.Argument(0), NewStream(machine, blocks ? ObjectKind::kBlockingStream
                                                              : ObjectKind::kSideStream));
  } else if (name == "StreamSynchronize" || name == "EventSynchronize") {
    Order(machine, call.Argument(0), {});
  } else if (name == "StreamQuery" || name == "EventQuery") {
    // Asking whether work is done waits for it only when it is asked again and again.
    if (machine.in_host_loop) Order(machine, call.Argument(0), {});
  } else if (name.starts_with("EventRecord") || name == "StreamWaitEvent") {
    Order(machine, call.Argument(1), call.Argument(0));
  } else if (name == "DeviceSynchronize" || name == "CtxSynchronize" || name == "Free") {
    WaitForDevice(machine);
  } else if (name.starts_with("StreamBeginCapture") || name == "StreamEndCapture") {
    machine.capturing_graph = name != "StreamEndCapture";
  } else if (name == "GraphLaunch") {
    machine.Lose("the replay of a CUDA graph");
  } else if (name == "CtxResetPersistingL2Cache") {
    machine.journal.persistence.clear();
  } else if (name.starts_with("StreamSetAttribute")) {
    return Datum{};
  } else {
    return std::nullopt;
  }
  return Datum{};
}

Outcome CallTorch(Call& call) {
  Machine& machine = call.machine;
  const StringRef owner = call.OwnerName();
  if (call.name == "getStreamFromPool") return NewStream(machine, ObjectKind::kSideStream);
  if (call.name == "getCurrentCUDAStream") return machine.current_stream;
  if (call.name == "getDefaultCUDAStream") return Datum{.targets = {kNull}};
  if (call.name == "getStreamFromExternal") return call.Argument(0);
  if (call.Is({"getCurrentCUDABlasHandle", "getCudnnHandle"})) {
    return machine.Element(machine.NewVariable(machine.current_stream), std::nullopt);
  }
  const bool guards =
      call.IsConstructor() && owner.ends_with("StreamGuard") && !call.operands.empty();
  if (guards || call.name == "setCurrentCUDAStream") {
    if (guards) {
      call.interpreter.Defer(
          [&machine, outer = machine.current_stream] { machine.current_stream = outer; });
    }
    machine.current_stream = call.Argument(0);
    return Datum{};
  }
  if (call.name == "stream_synchronize") {
    Order(machine, call.Argument(0), {});
    return Datum{};
  }
  if (call.name == "device_synchronize" || call.qualified_name == "torch::cuda::synchronize") {
    WaitForDevice(machine);
    return Datum{};
  }
  if (owner == "CUDAGraph") {
    machine.capturing_graph = call.name == "capture_begin";
    if (call.name == "replay") machine.Lose("the replay of a CUDA graph");
    return Datum{};
  }
  if (!call.self || !llvm::is_contained({"CUDAStream", "Stream", "CUDAEvent"}, owner) ||
      call.name == "operator=") {
    return std::nullopt;
  }
  // An event is its own identity; a stream is a handle.
  Datum self = owner == "CUDAEvent" ? call.interpreter.PlaceOf(*call.self) : call.values.front();
  if (call.name == "synchronize" || (call.name == "query" && machine.in_host_loop))
    Order(machine, self, {});
  if (call.name.starts_with("record")) {
    Order(machine, call.operands.empty() ? machine.current_stream : call.Argument(0), self);
  }
  if (call.name == "block") Order(machine, self, call.Argument(0));
  return self;
}

}  // namespace

void NoteEnumerator(Machine& machine, const clang::EnumConstantDecl& constant) {
  const StringRef name = constant.getName();
  if (name == "cudaAccessPropertyPersisting" || name == "CU_ACCESS_PROPERTY_PERSISTING") {
    machine.journal.persistence.push_back(
        machine.MakeEffect(EffectKind::kCachePersistence, name.str(), "an access policy window"));
  }
}

Outcome ModelStreams(Call& call) {
  return call.library == "aten" ? CallTorch(call) : CallApi(call);
}

}  // namespace scrutineer::native
