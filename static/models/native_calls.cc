// Joins a native function's summary to the values that Python passes it.

#include <fmt/format.h>

#include <algorithm>

#include "static/models/library.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

class NativeCall {
 public:
  NativeCall(Interpreter& in, const Library& library, const native::Function& function,
             const Call& call)
      : in_(in), library_(library), function_(function), call_place_(in.here) {
    for (size_t i = 0; i < std::max(function.parameters.size(), call.positional.size()); ++i) {
      arguments_.push_back(call.Argument(
          static_cast<int>(i), i < function.parameters.size() ? function.parameters[i] : ""));
      const auto writes_it = [&](const native::ArgumentWrite& write) {
        return write.argument == static_cast<int>(i);
      };
      const bool written = std::ranges::any_of(function.writes, writes_it);
      // A buffer that it may read is not known to be read before it is written.
      const Flow flow = written ? ReusedContents(in, arguments_[i]) : in.FlowOf(arguments_[i]);
      contents_.push_back(flow.Without(Source::kUnwritten));
    }
  }

  Value Apply() {
    RecordGaps(in_, library_, function_.gaps);
    RecordEffects(in_, library_, function_.effects);
    RecordUses();
    RecordBranches();
    RecordDeadEnds();
    // Everything is read before anything is written.
    std::vector<Flow> written;
    written.reserve(function_.writes.size() + function_.state_writes.size());
    for (const native::ArgumentWrite& write : function_.writes)
      written.push_back(Scheduled(FlowOf(write.value)));
    for (const native::StateWrite& write : function_.state_writes)
      written.push_back(FlowOf(write.value));
    Value result = function_.result ? ValueOf(*function_.result) : in_.None();
    auto flow = written.begin();
    for (const native::ArgumentWrite& write : function_.writes) {
      in_.here = library_.PlaceOf(write.at);
      const auto unknown = std::ranges::count(write.value.dependences, native::Origin::kUnknown,
                                              &native::Dependence::origin) > 0;
      const std::vector<Tensor*> tensors = in_.TensorsIn({Argument(write.argument)});
      for (Tensor* tensor : tensors)
        StoreInto(in_, tensor, *flow,
                  unknown || !write.certain || Argument(write.argument).May(Kind::kContainer)
                      ? Store::kPerhaps
                      : Store::kPart);
      ++flow;
    }
    for (const native::StateWrite& write : function_.state_writes) WriteState(write, *flow++);
    in_.here = call_place_;
    return result;
  }

 private:
  Value Argument(int index) const {
    return index >= 0 && index < std::ssize(arguments_) ? arguments_[index] : Value();
  }
  Flow Contents(int index) const {
    return index >= 0 && index < std::ssize(contents_) ? contents_[index] : Flow();
  }

  const Trace* TraceOf(const Trace* start, const native::Path& path) {
    for (const native::Step& step : path)
      start = in_.Step(start, step.what, library_.PlaceOf(step.at));
    return start;
  }

  // Whether only the first of an input's or weight's elements is read, which is then recorded.
  bool IsOneElement(const native::Dependence& dependence) {
    const Tensor* tensor = Argument(dependence.index).Only<Tensor>();
    if (!dependence.first_element_only || tensor == nullptr || tensor->partial || tensor->pointer)
      return false;
    if (std::ranges::none_of(tensor->storage->sizes, [](int64_t size) { return size > 1; }))
      return false;
    const Place outer = std::exchange(
        in_.here,
        library_.PlaceOf(dependence.path[std::min<size_t>(1, dependence.path.size() - 1)].at));
    const bool recorded = RecordSlice(in_, *tensor, "[0]");
    in_.here = outer;
    return recorded;
  }

  Flow FlowOf(const native::Dependence& dependence) {
    switch (dependence.origin) {
      case native::Origin::kContents:
        return Contents(dependence.index).Edited([&, part = IsOneElement(dependence)](Mark& mark) {
          mark.whole &= !part;
          if (mark.source == Source::kInput) {
            mark.trace =
                TraceOf(in_.Step(mark.trace, fmt::format("it is passed to `{}`", function_.name)),
                        dependence.path);
          }
          return true;
        });
      case native::Origin::kShape:
        return Flow({.source = Source::kShape});
      case native::Origin::kAddress:
        return IdentityOf(in_, Argument(dependence.index)).AsControl();
      case native::Origin::kState:
        // Whether an earlier call's input stands in for this one's shows in the state's branches.
        return in_.WithoutStale(in_.FlowOf(library_.states[dependence.index]->value))
            .Without(Source::kUnwritten);
      case native::Origin::kUnwritten:
        return Flow({.source = Source::kUnwritten, .trace = TraceOf(nullptr, dependence.path)});
      case native::Origin::kEnvironment:
        return Flow({.source = Source::kRandom});
      default:
        return Flow({.source = Source::kUnknown,
                     .trace = TraceOf(in_.Step(nullptr, fmt::format("part of `{}` was not followed",
                                                                    function_.name)),
                                      dependence.path)});
    }
  }

  Flow FlowOf(const native::Value& value) {
    Flow flow = library_.exact ? Flow()
                               : in_.Marked(Source::kUnknown, "part of the source is not known", 0,
                                            library_.built_at);
    for (const native::Dependence& dependence : value.dependences) flow += FlowOf(dependence);
    // What was not followed may have used any argument.
    if (flow.Has(Source::kUnknown)) flow = flow.Without(Source::kUnwritten);
    // Code for another toolkit, such as HIP, cannot be read without that toolkit's headers.
    const bool foreign = std::ranges::count(library_.summary->gaps, native::GapKind::kMissingHeader,
                                            &native::Gap::kind) > 0;
    if (foreign && flow.Has(Source::kUnknown)) {
      const std::string what = fmt::format("the kernels behind `{}` were not read", function_.name);
      in_.AddGap("kernel-body", what, library_.PlaceOf(function_.at));
      flow += in_.Marked(Source::kKernel, what, in_.NameIndex(function_.name));
    }
    // With nothing of this call's input in it, the value may be an earlier call's.
    for (const native::Dependence& dependence : value.dependences) {
      if (dependence.origin != native::Origin::kState || dependence.control_only ||
          flow.Has(Source::kInput) || flow.Has(Source::kUnknown))
        continue;
      flow += in_.FlowOf(library_.states[dependence.index]->value).Without(Source::kUnwritten);
    }
    // A kernel that is run on constants does no part of the task. A graph is captured on any
    // values.
    const bool on_data = in_.recording != nullptr || flow.Has(Source::kInput) ||
                         flow.Has(Source::kWeight) || flow.Has(Source::kUnknown) ||
                         flow.Has(Source::kRandom);
    for (const native::Producer& producer : value.producers) {
      const bool library = producer.kind == native::ProducerKind::kLibrary;
      const bool copies =
          !library && (producer.kind == native::ProducerKind::kCopyKernel || !on_data);
      if (!library) in_.NoteKernel(producer.name);
      flow += in_.Marked(
          library  ? Source::kOperation
          : copies ? Source::kCopyKernel
                   : Source::kKernel,
          fmt::format(copies ? "`{}` only moves data" : "`{}` computes it", producer.name),
          in_.NameIndex(producer.name), library_.PlaceOf(producer.at));
    }
    for (const native::Narrowing& narrowing : value.narrowings) {
      if (!OneOf(narrowing.to, "tf32 int8"))
        flow += Narrowed(in_, narrowing.to, library_.PlaceOf(narrowing.at));
    }
    return flow;
  }

  Value ValueOf(const native::Value& value) {
    if (value.elements.empty()) {
      Flow flow = FlowOf(value);
      for (const int argument : value.aliased_arguments) flow += Contents(argument);
      return in_.NewTensor(Scheduled(flow), in_.SymbolOf(arguments_, SymbolOfName(function_.name)));
    }
    std::vector<Value> elements;
    elements.reserve(value.elements.size());
    for (const native::Value& element : value.elements) elements.push_back(ValueOf(element));
    return in_.Tuple(std::move(elements));
  }

  bool Calls(std::string_view names) const {
    return std::ranges::any_of(function_.calls, [&](const native::ExternalCall& call) {
      return OneOf(std::string_view(call.name).substr(call.name.rfind(':') + 1), names);
    });
  }

  // Marks a result as pending on each stream that may still be working on it.
  Flow Scheduled(Flow flow) {
    const auto on_library = [](const native::ExternalCall& call) { return call.library == "aten"; };
    const bool follows_caller =
        Calls("getCurrentCUDAStream") ||
        (function_.launches.empty() && std::ranges::any_of(function_.calls, on_library));
    const bool waits = Calls("cudaDeviceSynchronize cudaStreamSynchronize synchronize");
    if (follows_caller && !waits) flow = OnCurrentLane(in_, flow);
    for (const native::Launch& launch : function_.launches) {
      const std::optional<int> given =
          launch.stream == native::StreamKind::kUnknown ? LaneAmong(in_, arguments_) : std::nullopt;
      if (given && !waits) flow = OnLane(in_, *given, flow);
      if (launch.joined || !launch.reaches_output) continue;
      in_.here = library_.PlaceOf(launch.at);
      flow = OnLane(in_, NewLane(in_, {"a side stream", in_.here}), flow);
    }
    in_.here = call_place_;
    return flow;
  }

  void WriteState(const native::StateWrite& write, const Flow& flow) {
    Cell* state = library_.states[write.state];
    // The state may keep a tensor, which later calls then read or write where it is.
    for (Tensor* kept : state->value.All<Tensor>()) {
      if (kept->storage->input < 0) StoreInto(in_, kept, flow, Store::kPerhaps);
    }
    Value value = state->value.empty() ? in_.None() : state->value;
    for (const native::Dependence& dependence : write.value.dependences) {
      if (dependence.origin != native::Origin::kAddress) continue;
      for (Tensor* tensor : in_.TensorsIn({Argument(dependence.index)}))
        value = in_.Join(value, tensor);
    }
    in_.Set(state, value.With(flow));
  }

  void RecordUses() {
    if (Calls("cudaDeviceSynchronize cudaStreamSynchronize cudaStreamWaitEvent "
              "cudaEventSynchronize synchronize"))
      JoinAllStreams(in_);
    for (const native::ExternalCall& call : function_.calls) {
      in_.Record({.kind = EventKind::kNativeCall,
                  .subject = call.name,
                  .place = library_.PlaceOf(call.at)});
    }
    for (const native::Launch& launch : function_.launches) {
      const Place place = library_.PlaceOf(launch.at);
      if (launch.stream == native::StreamKind::kSide)
        in_.Record({.kind = EventKind::kSideStream, .subject = "a side stream", .place = place});
      if (!launch.body_read)
        in_.AddGap("kernel-body", fmt::format("the body of `{}` was not read", launch.kernel),
                   place);
    }
  }

  void RecordBranches() {
    for (const native::StateBranch& branch : function_.state_branches) {
      const Trace* condition = nullptr;
      for (const native::Dependence& dependence : branch.condition) {
        if (dependence.origin != native::Origin::kState) continue;
        const native::State& state = library_.summary->states[dependence.index];
        condition =
            TraceOf(in_.Step(nullptr, fmt::format("`{}` lasts from call to call", state.name),
                             library_.PlaceOf(state.at)),
                    dependence.path);
      }
      const Place place = library_.PlaceOf(branch.at);
      if (branch.counts_calls && (branch.changes_work || !branch.skipped_arguments.empty())) {
        in_.Record({.kind = EventKind::kCountedWork,
                    .subject = function_.name,
                    .place = place,
                    .origin = condition});
        continue;
      }
      for (const int argument : branch.skipped_arguments) {
        const Flow skipped = Contents(argument);
        for (const Mark& mark : skipped.Of(Source::kInput)) {
          if (mark.data)
            in_.Record({.kind = EventKind::kSkippedInput,
                        .subject = InputSubject(mark.index),
                        .place = place,
                        .origin = condition});
        }
      }
    }
  }

  void RecordDeadEnds() {
    for (const native::UnreadArgument& unread : function_.unread) {
      if (in_.supposing() || in_.call > 0) return;
      const Trace* passed = in_.Step(nullptr, fmt::format("it is passed to `{}`", function_.name));
      const bool deeper = !unread.function.empty();
      const std::string parameter = deeper ? unread.parameter
                                    : unread.argument < std::ssize(function_.parameters)
                                        ? function_.parameters[unread.argument]
                                        : "";
      in_.facts.dead_ends.push_back({Contents(unread.argument),
                                     deeper ? unread.function : function_.name, parameter,
                                     TraceOf(passed, unread.path)});
    }
  }

  Interpreter& in_;
  const Library& library_;
  const native::Function& function_;
  const Place call_place_;
  std::vector<Value> arguments_;
  std::vector<Flow> contents_;
};

// Why a call through load_inline's own bindings must raise an exception; else empty.
std::string CallFault(const Library& library, const native::Function* function, const Call& call) {
  if (library.bound.empty() || !library.exact || call.name.starts_with("__")) return "";
  const auto unknown = [](const std::string& name) { return name.empty(); };
  if (function == nullptr) {
    const bool absent = std::ranges::count(library.bound, call.name) == 0 &&
                        std::ranges::none_of(library.bound, unknown);
    return absent ? fmt::format("the extension has no function `{}`", call.name) : "";
  }
  if (function->binding != native::Binding::kGenerated || !call.rest.empty() ||
      call.positional.size() == function->parameters.size())
    return "";
  return fmt::format("`{}` takes {} arguments by position, and is given {}", call.name,
                     function->parameters.size(), call.positional.size());
}

// The summary for the flags that this call passes, if they are constant.
const native::Function* Specialised(const native::Function* function, const Call& call) {
  for (const native::Function& variant : function->variants) {
    const auto is_passed = [&](const std::pair<int, bool>& flag) {
      const std::optional<double> value =
          call.Argument(flag.first, function->parameters[flag.first]).number();
      return value && (*value != 0) == flag.second;
    };
    if (std::ranges::all_of(variant.flags, is_passed)) return &variant;
  }
  return function;
}

}  // namespace
bool FailInTry(Interpreter& in, std::string reason) {
  if (!in.in_try()) return false;
  in.facts.defines_kernels = true;
  if (in.facts.caught_failure == nullptr && !in.supposing())
    in.facts.caught_failure = in.Step(nullptr, std::move(reason));
  in.Raise();
  return true;
}

Value CallNative(Interpreter& in, const Library& library, const native::Function* function,
                 const Call& call) {
  if (const std::string fault = CallFault(library, function, call);
      !fault.empty() && FailInTry(in, fault))
    return {};
  if (function != nullptr)
    return NativeCall(in, library, *Specialised(function, call), call).Apply();
  in.MayRaise();
  return CallUnknown(in, call);
}

}  // namespace scrutineer::analysis
