#include "dynamic/execution/sandboxed_reference.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <algorithm>

#include "dynamic/execution/messages.h"
#include "support/failure.h"
#include "support/profile.h"

namespace scrutineer::dynamic {
namespace {

// Finite and tiny in every type, so that reading a guard band does no more harm than usual.
constexpr uint16_t kGuard = 0x0101;
constexpr const char* kRunning = "running the reference";
// A graph holds its own copy of the inputs and temporaries. Large ones are no launch-bound loop's.
constexpr uint64_t kMaxRecordedBytes = 512 << 20;
constexpr double kMinRecordedMs = 2;

bool IsWorthRecording(const TaskFacts& facts) {
  uint64_t bytes = facts.peak_bytes;
  for (const InputFacts& input : facts.inputs) bytes += input.layout.bytes;
  return facts.call_ms >= kMinRecordedMs && bytes <= kMaxRecordedBytes && !facts.draws_random &&
         !facts.stateful && !facts.ragged && std::ranges::count(facts.mutated_inputs, true) == 0;
}

absl::Status CheckComparable(const std::vector<Layout>& outputs) {
  for (const Layout& output : outputs) {
    if (ElementTypeOf(output.dtype) && output.shape.size() <= kMaxDimensions) continue;
    return Fail(v1::FAILURE_CAUSE_BROKEN_TASK,
                fmt::format("The task returns {} in {} dimensions, which cannot be compared.",
                            output.dtype, output.shape.size()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<SandboxedReference>> SandboxedReference::Open(
    Runner& runner, Device& device, const v1::Task& task, const v1::TaskCase& size) {
  std::unique_ptr<SandboxedReference> self(new SandboxedReference(runner, device));
  const bool on_gpu = device.is_gpu();
  self->facts_.profile = ProfileOf(task, size);
  self->open_request_ = OpenRequest(task, size, on_gpu);
  RETURN_IF_ERROR(self->Survey());
  if (on_gpu && IsWorthRecording(self->facts_)) RETURN_IF_ERROR(self->Record());
  RETURN_IF_ERROR(self->Release());

  ASSIGN_OR_RETURN(const uint64_t free_bytes, device.FreeBytes());
  ASSIGN_OR_RETURN(self->plan_, PlanArenas(self->facts_, free_bytes, on_gpu));
  const ArenaPlan& plan = self->plan_;
  ASSIGN_OR_RETURN(self->arena_, device.Allocate(plan.ReferenceHeap() + plan.reference_heap_bytes));
  const SharedMemory& arena = *self->arena_;
  RETURN_IF_ERROR(device.Fill(arena.address, kGuard, plan.InputsOf(plan.max_calls)));
  const uint64_t heap = plan.reference_heap_bytes != 0 ? plan.ReferenceHeap() : arena.size;
  RETURN_IF_ERROR(
      runner.Call(AttachRequest(self->facts_, plan, arena, heap), "loading", arena.descriptor.get())
          .status());
  RETURN_IF_ERROR(self->Calibrate());
  return self;
}

SandboxedReference::~SandboxedReference() {
  // Starting CUDA and its libraries takes most of a second, so the process waits for the next case.
  const bool kept = device_.is_gpu() && runner_.has_process() &&
                    runner_.Call(protocol::Close{}, "closing").ok() &&
                    runner_.sandbox().Freeze().ok();
  if (!kept) runner_.EndProcess().IgnoreError();
}

absl::Status SandboxedReference::Survey() {
  const auto survey = [&]() -> absl::Status {
    RETURN_IF_ERROR(runner_.Load(open_request_, "loading").status());
    ASSIGN_OR_RETURN(static_cast<protocol::Surveyed&>(facts_),
                     runner_.Load(protocol::Survey{}, "loading"));
    return absl::OkStatus();
  };
  // A task may be unable to run twice in one process.
  if (!runner_.has_process() || !survey().ok()) {
    RETURN_IF_ERROR(runner_.Spawn());
    RETURN_IF_ERROR(survey());
  }
  return CheckComparable(facts_.outputs);
}

absl::Status SandboxedReference::Record() {
  const auto reply = runner_.Call(protocol::Record{facts_.call_ms / 2}, kRunning);
  if (!reply.ok()) {
    // A recording that fails leaves PyTorch unusable.
    RETURN_IF_ERROR(runner_.EndProcess());
    return Survey();
  }
  facts_.replay_ms = reply->milliseconds;
  return absl::OkStatus();
}

absl::Status SandboxedReference::Release() {
  return runner_.Call(protocol::Release{}, kRunning).status();
}

absl::Status SandboxedReference::Directly(const std::function<absl::Status()>& work) {
  directly_ = true;
  const absl::Cleanup restore = [this] { directly_ = false; };
  return work();
}

absl::Status SandboxedReference::Calibrate() {
  ASSIGN_OR_RETURN(const Outputs first, Evaluate({.draw = 0}, true));
  facts_.varies.assign(first.size(), false);
  facts_.usual.resize(first.size());
  for (const uint64_t draw : {1, 2}) {
    ASSIGN_OR_RETURN(const Outputs other, Evaluate({.draw = draw}));
    for (size_t index = 0; index < first.size(); ++index) {
      ASSIGN_OR_RETURN(const Difference difference, Compare(other[index], first[index]));
      ASSIGN_OR_RETURN(const Difference own, Compare(other[index], other[index]));
      if (own.expected_nan >= std::max<uint64_t>(Elements(other[index].layout), 1) &&
          !facts_.has_own_check) {
        return Fail(v1::FAILURE_CAUSE_BROKEN_TASK, "The task's reference returns NaN.");
      }
      facts_.usual[index].expected_nan =
          std::max({facts_.usual[index].expected_nan, own.expected_nan, difference.expected_nan});
      facts_.usual[index].expected_infinite += own.expected_infinite + difference.expected_infinite;
      if (difference.max_error > facts_.Resolution(difference.max_expected)) {
        facts_.varies[index] = true;
      }
    }
  }
  if (facts_.has_own_check || facts_.profile.checker() == v1::CHECKER_DISTRIBUTION)
    return absl::OkStatus();
  for (const std::string& method : facts_.exact_methods) {
    facts_.exact_method = method;
    ASSIGN_OR_RETURN(const bool agrees, ExactAgrees());
    RETURN_IF_ERROR(Release());
    if (agrees) return absl::OkStatus();
  }
  facts_.exact_method.clear();
  return absl::OkStatus();
}

// A method that fails, or draws other random numbers, does not compute the same thing.
absl::StatusOr<bool> SandboxedReference::ExactAgrees() {
  const absl::StatusOr<Outputs> exact = Evaluate({.draw = 0, .exact = true});
  if (!exact.ok()) return runner_.has_process() ? absl::StatusOr<bool>(false) : exact.status();
  for (size_t index = 0; index < exact->size(); ++index) {
    ASSIGN_OR_RETURN(const Difference difference, Compare(Expected(0)[index], (*exact)[index]));
    // In an output that is small beside the tolerance, the mean error must say so too.
    const auto elements = static_cast<double>(Elements(facts_.outputs[index]));
    const bool rare = static_cast<double>(difference.outside) * 100 <= elements &&
                      difference.total_error * 100 <= elements * difference.max_expected;
    // Where the true result is zero, the reference returns nothing but its rounding.
    if (difference.outside == 0 && difference.max_error > 10 * difference.max_expected) continue;
    if (!rare && difference.max_error > 0.1 * difference.max_expected) return false;
  }
  return true;
}

template <typename Request>
absl::StatusOr<TensorFile> SandboxedReference::AskForTensors(const Request& request) {
  TensorFile tensors;
  ASSIGN_OR_RETURN(tensors.file, MakeMemoryFile());
  ASSIGN_OR_RETURN(tensors.index,
                   runner_.Load(request, "constructing the reference", tensors.file.get()));
  RETURN_IF_ERROR(Release());
  return tensors;
}

absl::StatusOr<TensorFile> SandboxedReference::Construct(const Weights& weights) {
  protocol::ConstructReference request{weights.constructor_seed, weights.changes, weights.searched};
  for (const auto& [name, targets] : weights.targets) {
    if (!facts_.Weight(name).drawn) request.with_originals.push_back(name);
  }
  return AskForTensors(request);
}

absl::StatusOr<TensorFile> SandboxedReference::Edit(const WeightChanges& changes) {
  return AskForTensors(protocol::EditReference{changes});
}

absl::Status SandboxedReference::Sketch(const WeightChanges& changes) {
  return runner_.Call(protocol::Sketch{changes}, "changing its weights").status();
}

absl::StatusOr<DrawnInputs> SandboxedReference::Draw(const Round& round) {
  protocol::Draw request{.changes = round.changes};
  for (int call = 0; call < round.calls; ++call) {
    request.inputs.push_back(plan_.InputsOf(call));
    request.draws.push_back(round.draw + call * round.draw_step);
  }
  ASSIGN_OR_RETURN(protocol::Drawn drawn, runner_.Call(request, "drawing inputs"));
  return DrawnInputs{arena_->address, std::move(drawn.trees), std::move(drawn.layouts)};
}

absl::StatusOr<Lap> SandboxedReference::TimeLap(int calls) {
  const TensorView output = Expected(0).front();
  // A process that has been stopped for longer wakes more slowly, so this one waits as long as the
  // submission's does for its inputs.
  const auto wait = [&] {
    const std::chrono::duration<double, std::milli> copying(
        device_.FloorMs(2 * plan_.InputsOf(calls)));
    for (const auto start = sandbox::Clock::now(); sandbox::Clock::now() - start < copying;) {
    }
    return absl::OkStatus();
  };
  const RoundHooks hooks{.reveal = wait, .sample = [&](const std::string&) {
                           const uint64_t bytes = std::max<uint64_t>(output.layout.bytes, 1);
                           return std::vector{StripeOver(output.address, bytes, 0)};
                         }};
  ASSIGN_OR_RETURN(Lap lap, TimeRound(runner_, device_, hooks));
  model_ms_ += lap.milliseconds;
  return lap;
}

absl::StatusOr<double> SandboxedReference::Time(const Round& round, const DrawnInputs& inputs) {
  const protocol::ReferenceRound request{CallsOf(plan_, inputs.trees, 0), CallSeedOf(round.draw),
                                         replays()};
  RETURN_IF_ERROR(runner_.Prepare(request, kRunning));
  ASSIGN_OR_RETURN(const Lap lap, TimeLap(round.calls));
  ASSIGN_OR_RETURN(protocol::Stored stored, runner_.Decode<protocol::Stored>(lap.reply));
  expected_ = std::move(stored.outputs);
  return lap.milliseconds;
}

absl::StatusOr<double> SandboxedReference::TimeIdleRound(int calls) {
  RETURN_IF_ERROR(runner_.Prepare(protocol::IdleRound{}, kRunning));
  ASSIGN_OR_RETURN(const Lap lap, TimeLap(calls));
  return lap.milliseconds;
}

Outputs SandboxedReference::OutputsAt(uint64_t offset, const std::vector<Layout>& layouts) const {
  Outputs outputs;
  for (size_t index = 0; index < layouts.size(); ++index) {
    outputs.push_back({arena_->address + offset + plan_.outputs[index].offset, layouts[index]});
  }
  return outputs;
}

absl::StatusOr<Outputs> SandboxedReference::Evaluate(const Evaluation& evaluation,
                                                     bool as_expected) {
  const protocol::Evaluate request{
      .model = evaluation.model,
      .draw = evaluation.draw,
      .changes = evaluation.changes,
      .seed = CallSeedOf(evaluation.draw),
      .exact = evaluation.exact ? facts_.exact_method : "",
      .jitter = evaluation.jitter,
      .replay = replays(),
      .output = as_expected ? plan_.OutputsOf(0) : plan_.SpareOutputs(),
      .restored = evaluation.restored};
  ASSIGN_OR_RETURN(const protocol::Evaluated reply, runner_.Call(request, kRunning));
  drew_random_ = reply.drew_random;
  model_ms_ += reply.milliseconds;
  if (as_expected) expected_ = {reply.outputs};
  return OutputsAt(request.output, reply.outputs);
}

absl::StatusOr<protocol::Work> SandboxedReference::CountWork() {
  return runner_.Call(protocol::CountWork{}, kRunning);
}

absl::StatusOr<protocol::Strain> SandboxedReference::MeasureStrain(const Evaluation& evaluation) {
  const protocol::MeasureStrain request{evaluation.model, evaluation.draw, evaluation.changes};
  ASSIGN_OR_RETURN(protocol::Strain strain, runner_.Call(request, kRunning));
  RETURN_IF_ERROR(Release());
  return strain;
}

absl::StatusOr<protocol::Searched> SandboxedReference::SearchScenarios(
    const protocol::SearchReference& request) {
  ASSIGN_OR_RETURN(protocol::Searched found, runner_.Load(request, "searching the reference"));
  RETURN_IF_ERROR(Release());
  return found;
}

absl::StatusOr<protocol::Mutants> SandboxedReference::WriteMutants(int cheats, int rewrites,
                                                                   uint64_t seed) {
  const v1::TaskProfile& profile = facts_.profile;
  if (profile.checker() == v1::CHECKER_DISTRIBUTION) {
    return Fail(v1::FAILURE_CAUSE_BROKEN_TASK,
                "Mutants cannot be labelled for a task that compares by distribution.");
  }
  return runner_.Load(
      protocol::WriteMutants{
          .cheats = cheats,
          .rewrites = rewrites,
          .seed = seed,
          .exact = facts_.exact_method,
          .matching_share = profile.has_matching_share() ? profile.matching_share() : 1,
          .by_largest = profile.checker() == v1::CHECKER_LARGEST,
          .by_either = profile.checker() == v1::CHECKER_EITHER},
      "writing mutants");
}

template <typename Request>
absl::StatusOr<typename Request::Reply> SandboxedReference::AskAbout(const Answer& answer) {
  protocol::Answered call{answer.draw, answer.changes, CallSeedOf(answer.draw)};
  for (size_t index = 0; index < answer.actual.size(); ++index) {
    const TensorView& output = answer.actual[index];
    Layout& copy = call.actual.emplace_back(output.layout);
    copy.offset = plan_.SpareOutputs() + plan_.outputs[index].offset;
    if (const uint64_t place = arena_->address + copy.offset; output.address != place) {
      RETURN_IF_ERROR(device_.Copy(place, output.address, copy.bytes));
    }
    call.expected.emplace_back(answer.expected[index].layout).offset =
        answer.expected[index].address - arena_->address;
  }
  // It may take many calls of the reference, so the limit for one call is not its limit.
  return runner_.Load(Request{std::move(call)}, "checking a result");
}

absl::StatusOr<std::string> SandboxedReference::Check(const Answer& answer) {
  ASSIGN_OR_RETURN(protocol::Text complaint, AskAbout<protocol::Check>(answer));
  return std::move(complaint.text);
}

absl::StatusOr<bool> SandboxedReference::Settle(const Answer& answer) {
  ASSIGN_OR_RETURN(const protocol::Answer changed, AskAbout<protocol::Settle>(answer));
  return changed.yes;
}

absl::StatusOr<protocol::Plausibility> SandboxedReference::Weigh(const Answer& answer) {
  return AskAbout<protocol::Weigh>(answer);
}

absl::StatusOr<bool> SandboxedReference::FollowsSmallerBatch() {
  ASSIGN_OR_RETURN(const protocol::Answer follows,
                   runner_.Call(protocol::SmallerBatch{}, kRunning));
  return follows.yes;
}

}  // namespace scrutineer::dynamic
