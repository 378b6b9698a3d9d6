// Streams, events and threads, which decide when work is done; and graphs and autocast, which are
// also entered and left.

#include <fmt/format.h>

#include <algorithm>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr std::string_view kStream = "torch.cuda.Stream";
constexpr size_t kMaxLanes = 256;

struct Schedule {
  Scope* current = nullptr;  // "stream" and "autocast".
  Value callers_stream;
  std::vector<Cell*> pending;            // By lane.
  std::vector<std::set<int>> waits_for;  // By lane.
  std::map<const Instance*, int> lane_of;
  std::map<const Instance*, Recording*> graphs;
  std::deque<Recording> recordings;
  std::vector<Object*> capturing;  // The graph whose capture is outermost.
};

Schedule& ScheduleOf(Interpreter& in) {
  auto& schedule = in.State<Schedule>();
  if (schedule.current == nullptr) {
    schedule.current = in.NewScope(Scope::kAttributes);
    schedule.callers_stream = in.NewInstance(std::string(kStream), {});
    in.CellOf(schedule.current, "stream")->value = schedule.callers_stream;
    in.CellOf(schedule.current, "autocast")->value = in.None();
  }
  return schedule;
}

Value Current(Interpreter& in, std::string_view what) {
  return in.Get(ScheduleOf(in).current, what);
}

std::vector<int> LanesOf(Interpreter& in, const Value& streams) {
  std::vector<int> lanes;
  for (const Instance* stream : streams.All<Instance>()) {
    const auto& known = ScheduleOf(in).lane_of;
    if (const auto found = known.find(stream); found != known.end()) lanes.push_back(found->second);
  }
  return lanes;
}

Value NewLaneHandle(Interpreter& in, std::string type, Lane lane) {
  Value handle = Handle(in, std::move(type));
  ScheduleOf(in).lane_of[handle.Only<Instance>()] = NewLane(in, std::move(lane));
  return handle;
}

void Join(Interpreter& in, std::vector<int> lanes) {
  Schedule& schedule = ScheduleOf(in);
  std::set<int> seen;
  while (!lanes.empty()) {
    const int lane = lanes.back();
    lanes.pop_back();
    if (!seen.insert(lane).second) continue;
    const Value& pending = schedule.pending[lane]->value;
    // A wait on only some calls, by their count, does not cover work that is done on all of them.
    if (in.control().Has(Source::kThreshold) && in.TruthOf(pending) == true &&
        !pending.flow.Has(Source::kThreshold))
      continue;
    if (in.TruthOf(pending) != false) in.Set(schedule.pending[lane], in.Bool(false));
    lanes.insert(lanes.end(), schedule.waits_for[lane].begin(), schedule.waits_for[lane].end());
  }
}

void Wait(Interpreter& in, const Value& waiter, const Value& awaited) {
  // An object that was not followed may be any stream.
  if (!awaited.May(Kind::kInstance) && awaited.given()) return JoinAllStreams(in);
  const std::vector<int> lanes = LanesOf(in, awaited);
  const std::vector<int> waiting = LanesOf(in, waiter);
  if (waiting.size() < waiter.Except(Kind::kNone).objects.size()) Join(in, lanes);
  for (const int lane : waiting) ScheduleOf(in).waits_for[lane].insert(lanes.begin(), lanes.end());
}

Value Context(Interpreter& in, std::string_view what, const Value& value) {
  return Handle(in, "<context>", {{"<what>", PlainString(in, what)}, {"<value>", value}});
}

void Enter(Interpreter& in, const Value& context, std::string_view what, const Value& value) {
  SetState(in, context, "<outer>", Current(in, what));
  if (what != "stream" || value.given())
    in.Set(ScheduleOf(in).current, what, what == "stream" ? value.Except(Kind::kNone) : value);
}

void Leave(Interpreter& in, const Value& context, std::string_view what) {
  if (const Value outer = StateOf(in, context, "<outer>"); !outer.empty())
    in.Set(ScheduleOf(in).current, what, outer);
}

Answer CallContext(Interpreter& in, std::string_view method, const Call& call) {
  const std::string what = in.Describe(StateOf(in, call.receiver, "<what>"));
  if (!OneOf(what, "stream autocast")) return in.None();
  method == "__enter__" ? Enter(in, call.receiver, what, StateOf(in, call.receiver, "<value>"))
                        : Leave(in, call.receiver, what);
  return in.None();
}

Value Autocast(Interpreter& in, const Call& call) {
  const bool legacy = Under(call.name, "torch.cuda");
  const Value enabled = call.Argument(legacy ? 0 : 2, "enabled");
  const Value dtype = call.Argument(1, "dtype");
  const bool on = (enabled.empty() || in.TruthOf(enabled) != false) &&
                  (!dtype.given() || IsLowPrecision(dtype.name()));
  return Context(in, "autocast",
                 !on             ? in.None()
                 : dtype.given() ? dtype
                                 : in.Named("torch.float16"));
}

// Asking whether work is done waits for it only when it is asked again and again.
bool Waits(const Interpreter& in, std::string_view method) {
  return method == "synchronize" || (method == "query" && in.in_loop());
}

// What an event that is recorded now stands for. Work that is queued later is no part of it.
Value WorkSoFar(Interpreter& in, const Value& stream) {
  const Schedule& schedule = ScheduleOf(in);
  const auto idle = [&](int lane) {
    return in.TruthOf(schedule.pending[lane]->value) == false && schedule.waits_for[lane].empty();
  };
  const bool nothing =
      stream.Is(Kind::kInstance) && !in.in_loop() && std::ranges::all_of(LanesOf(in, stream), idle);
  return nothing ? schedule.callers_stream : stream;
}

Answer CallStreamMethod(Interpreter& in, std::string_view method, const Call& call) {
  const Value& stream = call.receiver;
  if (Waits(in, method)) Join(in, LanesOf(in, stream));
  if (method == "wait_stream") Wait(in, stream, call.Argument(0, "stream"));
  if (method == "wait_event") Wait(in, stream, StateOf(in, call.Argument(0, "event"), "<stream>"));
  if (method == "__enter__") Enter(in, stream, "stream", stream);
  if (method == "__exit__") Leave(in, stream, "stream");
  if (method != "record_event") return method == "__enter__" ? stream : in.Opaque();
  Value event = call.Argument(0, "event").given() ? call.Argument(0, "event")
                                                  : Handle(in, "torch.cuda.Event");
  SetState(in, event, "<stream>", WorkSoFar(in, stream));
  return event;
}

Answer CallEventMethod(Interpreter& in, std::string_view method, const Call& call) {
  const Value stream =
      call.Argument(0, "stream").given() ? call.Argument(0, "stream") : Current(in, "stream");
  const Value recorded = StateOf(in, call.receiver, "<stream>");
  if (method == "record")
    SetState(in, call.receiver, "<stream>",
             call.receiver.objects.size() > 1 ? in.Join(recorded, stream) : WorkSoFar(in, stream));
  if (method == "wait") Wait(in, stream, recorded);
  if (Waits(in, method)) Join(in, LanesOf(in, recorded));
  return in.Opaque();
}

// All that the graph wrote now depends on what it read, as that stands now.
void Replay(Interpreter& in, const Recording& graph) {
  Flow read;
  for (Storage* storage : graph.read) {
    Flow contents = in.ContentsOf(*storage);
    if (in.recording != nullptr) in.recording->read.insert(storage);
    if (graph.written.contains(storage)) contents = in.WithoutStale(contents);
    read += contents;
  }
  read = OnCurrentLane(in, in.Through(read.Without(Source::kUnwritten).Without(Source::kUnfilled),
                                      "a CUDA graph is replayed on it"));
  for (Storage* storage : graph.written) {
    Tensor tensor;
    tensor.storage = storage;
    if (!storage->contents->value.empty()) StoreInto(in, &tensor, read, Store::kPerhaps);
  }
}

Answer CallGraph(Interpreter& in, const Value& graphs, std::string_view method) {
  auto& known = ScheduleOf(in).graphs;
  if (OneOf(method, "capture_begin __enter__")) {
    // A traced model can seem to capture inside a capture. It all belongs to the outer graph.
    if (in.recording == nullptr) {
      JoinAllStreams(in);
      in.recording = &ScheduleOf(in).recordings.emplace_back();
      ScheduleOf(in).capturing = graphs.objects;
    }
    for (const Instance* graph : graphs.All<Instance>()) known[graph] = in.recording;
  }
  if (OneOf(method, "capture_end __exit__") && graphs.objects == ScheduleOf(in).capturing)
    in.recording = nullptr;
  std::set<const Recording*> replayed;
  for (const Instance* graph :
       method == "replay" ? graphs.All<Instance>() : std::vector<Instance*>()) {
    if (known.contains(graph) && replayed.insert(known[graph]).second)
      Replay(in, Recording(*known[graph]));
  }
  return in.Opaque();
}

Value RunOnThread(Interpreter& in, const Value& thread, const Value& function,
                  const Call& arguments) {
  Value result = Within(in, Context(in, "stream", thread), [&] {
    Value returned = in.Invoke(function, arguments);
    in.Revive();  // An exception ends only the thread.
    return returned;
  });
  return result.empty() ? in.None() : result;
}

Answer CallThread(Interpreter& in, const Call& call) {
  const std::string& name = call.name;
  const Value& self = call.receiver;
  if (OneOf(name, "threading.Thread threading.Timer threading.Thread.__init__")) {
    const bool timer = name == "threading.Timer";
    Value thread = self.empty() ? Handle(in, "threading.Thread") : self;
    SetState(in, thread, "<target>", call.Argument(1, timer ? "function" : "target"));
    SetState(in, thread, "<arguments>", call.Argument(timer ? 2 : 3, "args"));
    return thread;
  }
  if (name == "threading.Thread.start") {
    for (Instance* thread : self.All<Instance>()) {
      ScheduleOf(in).lane_of[thread] = NewLane(in, {"a thread", in.here, true});
      const Value target = StateOf(in, thread, "<target>");
      RunOnThread(in, thread, target.given() ? target : in.GetAttribute(thread, "run"),
                  {in.Iterate(StateOf(in, thread, "<arguments>")).values});
    }
    return in.None();
  }
  if (name == "_thread.start_new_thread") {
    RunOnThread(in, NewLaneHandle(in, "threading.Thread", {"a thread", in.here, true}),
                call.Argument(0), {in.Iterate(call.Argument(1)).values});
    return in.Opaque();
  }
  if (name.ends_with(".ThreadPoolExecutor"))
    return NewLaneHandle(in, "<pool>", {"a thread", in.here, true});
  if (name == "<pool>.submit") {
    return Handle(in, "<future>",
                  {{"<pool>", self},
                   {"<result>", RunOnThread(in, self, call.Argument(0), call.WithoutFirst())}});
  }
  if (name == "<pool>.map") return in.Invoke(in.Named("builtins.map"), call.positional);
  if (OneOf(name, "threading.Thread.join <pool>.shutdown <pool>.__exit__"))
    Join(in, LanesOf(in, self));
  if (OwnerPart(name) == "<future>") {
    Join(in, LanesOf(in, StateOf(in, self, "<pool>")));
    return StateOf(in, self, "<result>");
  }
  if (OneOf(name, "threading.Event threading.Condition threading.Semaphore threading.Barrier"))
    return Handle(in, "<signal>");
  if (OneOf(name,
            "concurrent.futures.wait concurrent.futures.as_completed <signal>.wait "
            "<signal>.acquire")) {
    for (int lane = 0; lane < std::ssize(in.facts.lanes); ++lane) {
      if (in.facts.lanes[lane].thread) Join(in, {lane});
    }
    return call.Argument(0).empty() ? in.Opaque() : call.Argument(0);
  }
  return OwnerPart(name) == "<signal>" || name == "<pool>.shutdown" ? in.Opaque() : Answer();
}

}  // namespace

int NewLane(Interpreter& in, Lane lane) {
  Schedule& schedule = ScheduleOf(in);
  if (in.facts.lanes.size() < kMaxLanes) {
    in.facts.lanes.push_back(std::move(lane));
    schedule.pending.push_back(in.NewCell());
    *schedule.pending.back() = {.value = in.Bool(false), .latch = true};
    schedule.waits_for.emplace_back();
  }
  return static_cast<int>(in.facts.lanes.size()) - 1;
}

Flow OnLane(Interpreter& in, int lane, const Flow& flow) {
  if (flow.Data(Source::kInput) == nullptr || in.recording != nullptr || in.call < 0) return flow;
  const Lane& where = in.facts.lanes[lane];
  const bool counted = in.control().Has(Source::kThreshold);
  in.Set(ScheduleOf(in).pending[lane],
         in.Bool(true).With(counted ? Flow({.source = Source::kThreshold}) : Flow()));
  if (!where.thread)
    in.Record({.kind = EventKind::kSideStream, .subject = where.name, .place = where.place});
  const Trace* made = in.Step(nullptr, where.name + " is set up", where.place);
  return flow + Flow({.source = Source::kPending,
                      .index = lane,
                      .call = in.call,
                      .trace = in.Step(made, "work is put on it")});
}

Flow OnCurrentLane(Interpreter& in, const Flow& flow) {
  if (in.facts.lanes.empty()) return flow;
  Flow marked = flow;
  for (const int lane : LanesOf(in, Current(in, "stream"))) marked = OnLane(in, lane, marked);
  return marked;
}

std::optional<int> LaneAmong(Interpreter& in, const std::vector<Value>& values) {
  for (const Value& value : values) {
    if (const std::vector<int> lanes = LanesOf(in, value); !lanes.empty()) return lanes.front();
  }
  return std::nullopt;
}

void JoinCurrentLane(Interpreter& in) {
  std::vector<int> lanes = LanesOf(in, Current(in, "stream"));
  std::erase_if(lanes, [&](int lane) { return in.facts.lanes[lane].thread; });
  Join(in, std::move(lanes));
}

void JoinAllStreams(Interpreter& in) {
  for (int lane = 0; lane < std::ssize(in.facts.lanes); ++lane) {
    if (!in.facts.lanes[lane].thread) Join(in, {lane});
  }
}

std::set<int> TakeUnjoinedLanes(Interpreter& in) {
  std::set<int> lanes;
  const std::vector<Cell*>& pending = ScheduleOf(in).pending;
  for (int lane = 0; lane < std::ssize(pending); ++lane) {
    if (in.TruthOf(pending[lane]->value) != false) lanes.insert(lane);
    in.Set(pending[lane], in.Bool(false));
  }
  return lanes;
}

std::string AutocastType(Interpreter& in) {
  const std::vector<External*> types = Current(in, "autocast").All<External>();
  return types.empty() ? "" : std::string(LastPart(types.front()->name));
}

Answer CallStream(Interpreter& in, const Call& call) {
  const std::string_view owner = OwnerPart(call.name);
  const std::string_view function = LastPart(call.name);
  const Value first = call.Argument(0, "stream");
  if (owner == "<context>") return CallContext(in, function, call);
  if (!call.receiver.empty() && owner == kStream) return CallStreamMethod(in, function, call);
  if (!call.receiver.empty() && owner == "torch.cuda.Event")
    return CallEventMethod(in, function, call);
  if (owner == "torch.cuda.CUDAGraph") return CallGraph(in, call.receiver, function);
  if (owner == "<capture>") return CallGraph(in, StateOf(in, call.receiver, "<graph>"), function);
  if (!Under(call.name, "torch")) return CallThread(in, call);
  if (function == "autocast") return Autocast(in, call);
  if (!OneOf(owner, "torch torch.cuda torch.cuda.graphs torch.accelerator")) return std::nullopt;
  if (function == "Stream" || function == "ExternalStream") {
    return function == "Stream"
               ? NewLaneHandle(in, std::string(kStream), {"a side stream", in.here})
               : first;
  }
  if (function == "Event" || function == "CUDAGraph")
    return Handle(in, fmt::format("torch.cuda.{}", function));
  if (function == "graph")
    return Handle(in, "<capture>", {{"<graph>", call.Argument(0, "cuda_graph")}});
  if (function == "stream" || function == "StreamContext") return Context(in, "stream", first);
  if (function == "current_stream") return Current(in, "stream");
  if (function == "default_stream") return ScheduleOf(in).callers_stream;
  if (function == "is_available") return OnGpu(in);
  if (function == "set_autocast_enabled" && !call.positional.empty()) {
    in.Set(ScheduleOf(in).current, "autocast",
           in.TruthOf(call.positional.back()) == true ? in.Named("torch.float16") : in.None());
    return in.None();
  }
  if (function == "set_stream" && first.given()) in.Set(ScheduleOf(in).current, "stream", first);
  if (function == "synchronize") JoinAllStreams(in);
  return OneOf(function, "set_stream synchronize") ? in.None() : Answer();
}

}  // namespace scrutineer::analysis
