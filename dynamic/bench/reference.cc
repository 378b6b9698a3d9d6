#include "dynamic/bench/reference.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "dynamic/bench/failure.h"
#include "dynamic/bench/messages.h"
#include "dynamic/bench/secret.h"
#include "dynamic/bench/stopwatch.h"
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
         !facts.stateful && std::ranges::count(facts.mutated_inputs, true) == 0;
}

}  // namespace

// The CPU generator takes only the low half of a seed, so this gives none of its bits away.
uint64_t CallSeedOf(uint64_t draw) { return Secret(draw >> 32, "call").Below(1 << 12); }

absl::StatusOr<std::unique_ptr<Reference>> Reference::Open(Runner& runner, Device& device,
                                                           const v1::Task& task,
                                                           const v1::TaskCase& size) {
  std::unique_ptr<Reference> self(new Reference(runner, device));
  const bool on_gpu = device.is_gpu();
  self->profile_ = WithDefaults(task.profile());
  self->open_request_ = OpenRequest(task, size, on_gpu);
  RETURN_IF_ERROR(self->Survey());
  if (on_gpu && IsWorthRecording(self->facts_)) RETURN_IF_ERROR(self->Record());
  RETURN_IF_ERROR(runner.Call("release", Json::object(), "loading").status());

  ASSIGN_OR_RETURN(const uint64_t free_bytes, device.FreeBytes());
  ASSIGN_OR_RETURN(self->plan_, PlanArenas(self->facts_, free_bytes, on_gpu));
  const ArenaPlan& plan = self->plan_;
  ASSIGN_OR_RETURN(self->arena_, device.Allocate(plan.ReferenceHeap() + plan.reference_heap_bytes));
  RETURN_IF_ERROR(device.Fill(self->arena_->address, kGuard, plan.InputsOf(plan.max_calls)));
  const uint64_t heap = plan.reference_heap_bytes != 0 ? plan.ReferenceHeap() : self->arena_->size;
  RETURN_IF_ERROR(runner
                      .Call("attach", AttachRequest(plan, *self->arena_, heap), "loading",
                            self->arena_->descriptor.get())
                      .status());
  RETURN_IF_ERROR(self->Calibrate());
  return self;
}

Reference::~Reference() {
  // Starting CUDA and its libraries takes most of a second, so the process waits for the next case.
  const bool kept = device_.is_gpu() && runner_.has_process() &&
                    runner_.Call("close", Json::object(), "closing").ok() &&
                    runner_.sandbox().Freeze().ok();
  if (!kept) runner_.EndProcess().IgnoreError();
}

absl::Status Reference::Survey() {
  const auto open = [&] { return runner_.Load("open", open_request_, "loading"); };
  absl::StatusOr<Json> description = absl::UnknownError("there is no process");
  if (runner_.has_process()) description = open();
  // A task may be unable to run twice in one process.
  if (!description.ok()) {
    RETURN_IF_ERROR(runner_.Spawn());
    ASSIGN_OR_RETURN(description, open());
  }
  ASSIGN_OR_RETURN(facts_, ParseTaskFacts(*description));
  return absl::OkStatus();
}

absl::Status Reference::Record() {
  const absl::StatusOr<Json> reply =
      runner_.Call("record", {{"at_most_ms", facts_.call_ms / 2}}, kRunning);
  if (!reply.ok()) {
    // A recording that fails leaves PyTorch unusable.
    RETURN_IF_ERROR(runner_.EndProcess());
    return Survey();
  }
  if (reply->contains("milliseconds")) facts_.replay_ms = reply->at("milliseconds").get<double>();
  return absl::OkStatus();
}

absl::Status Reference::Directly(const std::function<absl::Status()>& work) {
  directly_ = true;
  const absl::Cleanup restore = [this] { directly_ = false; };
  return work();
}

absl::Status Reference::Calibrate() {
  ASSIGN_OR_RETURN(const Outputs first, Evaluate({.draw = 0}, true));
  varies_.assign(first.size(), false);
  for (const uint64_t draw : {1, 2}) {
    ASSIGN_OR_RETURN(const Outputs other, Evaluate({.draw = draw}));
    for (size_t index = 0; index < first.size(); ++index) {
      ASSIGN_OR_RETURN(const Difference difference, Compare(other[index], first[index]));
      if (difference.expected_nan > 0 && !has_own_check()) {
        return Fail(v1::FAILURE_CAUSE_BROKEN_TASK, "The task's reference returns NaN.");
      }
      if (difference.max_error > Resolution(difference.max_expected)) varies_[index] = true;
    }
  }
  if (has_own_check()) return absl::OkStatus();
  for (const std::string& method : facts_.exact_methods) {
    exact_method_ = method;
    ASSIGN_OR_RETURN(const bool agrees, ExactAgrees());
    RETURN_IF_ERROR(runner_.Call("release", Json::object(), kRunning).status());
    if (agrees) return absl::OkStatus();
  }
  exact_method_.clear();
  return absl::OkStatus();
}

// A method that fails, or draws other random numbers, does not compute the same thing.
absl::StatusOr<bool> Reference::ExactAgrees() {
  const absl::StatusOr<Outputs> exact = Evaluate({.draw = 0, .exact = true});
  if (!exact.ok()) return runner_.has_process() ? absl::StatusOr<bool>(false) : exact.status();
  for (size_t index = 0; index < exact->size(); ++index) {
    ASSIGN_OR_RETURN(const Difference difference, Compare(Expected(0)[index], (*exact)[index]));
    const bool rare = difference.outside * 100 <= facts_.outputs[index].Elements();
    if (!rare && difference.max_error > 0.1 * difference.max_expected) return false;
  }
  return true;
}

double Reference::Resolution(double magnitude) const {
  return 3 * std::clamp(profile_.relative_tolerance(), 1e-4, 1e-2) * magnitude;
}

absl::StatusOr<Parcel> Reference::CallForParcel(const char* operation, Json request) {
  Parcel parcel;
  ASSIGN_OR_RETURN(parcel.file, MakeMemoryFile());
  ASSIGN_OR_RETURN(const Json reply, runner_.Load(operation, std::move(request),
                                                  "constructing the reference", parcel.file.get()));
  parcel.index = reply.at("parcel");
  RETURN_IF_ERROR(runner_.Call("release", Json::object(), kRunning).status());
  return parcel;
}

absl::StatusOr<Parcel> Reference::Construct(const Weights& weights) {
  return CallForParcel("construct",
                       {{"seed", weights.constructor_seed}, {"changes", weights.changes}});
}

absl::StatusOr<Parcel> Reference::Edit(const WeightChanges& changes) {
  return CallForParcel("edit", {{"changes", changes}});
}

absl::Status Reference::Sketch(const WeightChanges& changes) {
  return runner_.Call("sketch", {{"changes", changes}}, "changing its weights").status();
}

absl::StatusOr<Json> Reference::Draw(const Round& round) {
  Json request = {{"changes", round.changes}};
  for (int call = 0; call < round.calls; ++call) {
    request["inputs"].push_back(plan_.InputsOf(call));
    request["draws"].push_back(round.draw + call * round.draw_step);
  }
  ASSIGN_OR_RETURN(const Json reply, runner_.Call("draw", std::move(request), "drawing inputs"));
  return reply.at("trees");
}

absl::StatusOr<double> Reference::Lap(int calls) {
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
  const Course course{.reveal = wait, .sample = [&](const std::string&) {
                        const uint64_t bytes = std::max<uint64_t>(output.layout.bytes, 1);
                        return std::vector{StripeOver(output.address, bytes, 0)};
                      }};
  ASSIGN_OR_RETURN(const dynamic::Lap lap, TimeRound(runner_, device_, course));
  model_ms_ += lap.milliseconds;
  return lap.milliseconds;
}

absl::StatusOr<double> Reference::Time(const Round& round, const Json& trees) {
  Json request = {
      {"trees", trees}, {"fresh", false}, {"seed", CallSeedOf(round.draw)}, {"replay", replays()}};
  for (int call = 0; call < round.calls; ++call) {
    request["inputs"].push_back(plan_.InputsOf(call));
    request["outputs"].push_back(plan_.OutputsOf(call));
  }
  RETURN_IF_ERROR(runner_.Call("round", std::move(request), kRunning).status());
  return Lap(round.calls);
}

absl::StatusOr<double> Reference::TimeIdleRound(int calls) {
  RETURN_IF_ERROR(runner_.Call("idle_round", Json::object(), kRunning).status());
  return Lap(calls);
}

Outputs Reference::OutputsAt(uint64_t offset) const {
  Outputs outputs;
  for (const Layout& layout : plan_.outputs) {
    outputs.push_back({.address = arena_->address + offset + layout.offset, .layout = layout});
  }
  return outputs;
}

absl::StatusOr<Outputs> Reference::Evaluate(const Evaluation& evaluation, bool as_expected) {
  const uint64_t offset = as_expected ? plan_.OutputsOf(0) : plan_.SpareOutputs();
  const Json request = {{"model", evaluation.model},
                        {"draw", evaluation.draw},
                        {"changes", evaluation.changes},
                        {"seed", CallSeedOf(evaluation.draw)},
                        {"exact", evaluation.exact ? exact_method_ : ""},
                        {"jitter", evaluation.jitter},
                        {"replay", replays()},
                        {"output", offset}};
  ASSIGN_OR_RETURN(const Json reply, runner_.Call("evaluate", request, kRunning));
  model_ms_ += reply.value("milliseconds", 0.0);
  return OutputsAt(offset);
}

absl::StatusOr<std::string> Reference::Check(uint64_t draw, const Outputs& outputs) {
  const Outputs copies = OutputsAt(plan_.SpareOutputs());
  Json request = {{"draw", draw}, {"output", plan_.SpareOutputs()}};
  for (size_t index = 0; index < outputs.size(); ++index) {
    const TensorView& output = outputs[index];
    RETURN_IF_ERROR(device_.Copy(copies[index].address, output.address, output.layout.bytes));
    request["strides"].push_back(output.layout.strides);
  }
  ASSIGN_OR_RETURN(const Json reply,
                   runner_.Call("check", std::move(request), "checking a result"));
  return reply.at("complaint").get<std::string>();
}

absl::StatusOr<bool> Reference::FollowsSmallerBatch() {
  ASSIGN_OR_RETURN(const Json reply, runner_.Call("smaller_batch", Json::object(), kRunning));
  return reply.value("follows", false);
}

absl::StatusOr<Difference> Reference::Compare(const TensorView& actual,
                                              const TensorView& expected) const {
  Comparison comparison{.actual = actual.address,
                        .expected = expected.address,
                        .elements = expected.layout.Elements(),
                        .type = *ElementTypeOf(expected.layout.dtype)};
  if (comparison.type <= ElementType::kFloat64) {
    comparison.absolute_tolerance = profile_.absolute_tolerance();
    comparison.relative_tolerance = profile_.relative_tolerance();
  }
  if (actual.layout.strides != expected.layout.strides && !actual.layout.IsContiguous()) {
    comparison.dimensions = static_cast<int32_t>(actual.layout.shape.size());
    std::ranges::copy(actual.layout.shape, comparison.shape);
    std::ranges::copy(actual.layout.strides, comparison.strides);
  }
  return device_.Compare(comparison);
}

}  // namespace scrutineer::dynamic
