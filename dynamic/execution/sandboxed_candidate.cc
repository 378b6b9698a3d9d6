#include "dynamic/execution/sandboxed_candidate.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "dynamic/execution/messages.h"
#include "dynamic/execution/stopwatch.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

// Each costs a few microseconds on the clock.
constexpr size_t kSampledOutputs = 3;
constexpr double kLingerSeconds = 0.3;
constexpr int kSmallerBatchSeconds = 10;
constexpr const char* kCalling = "it was being called";

std::vector<int64_t> OffsetsIn(const std::string& frame) {
  std::vector<int64_t> offsets(frame.size() / sizeof(int64_t));
  if (!offsets.empty()) std::memcpy(offsets.data(), frame.data(), offsets.size() * sizeof(int64_t));
  return offsets;
}

absl::Status Wrong(const std::string& message) {
  return Fail(v1::FAILURE_CAUSE_WRONG_OUTPUT, message);
}

absl::Status Malformed() {
  return Fail(v1::FAILURE_CAUSE_MALFORMED, "It placed an output outside the shared memory.");
}

}  // namespace

absl::StatusOr<std::unique_ptr<SandboxedCandidate>> SandboxedCandidate::Create(
    Runner& runner, const SandboxedReference& reference, const v1::Submission& submission,
    Secret secret) {
  std::unique_ptr<SandboxedCandidate> self(
      new SandboxedCandidate(runner, reference, std::move(secret)));
  Device& device = reference.device();
  self->load_request_ = LoadRequest(submission, device.is_gpu());
  ASSIGN_OR_RETURN(self->arena_, device.Allocate(reference.plan().SubmissionArenaBytes()));
  return self;
}

absl::Status SandboxedCandidate::Begin(const Weights& weights, const TensorFile& changed) {
  const absl::Cleanup count = [this, start = sandbox::Clock::now()] {
    starting_ += sandbox::Clock::now() - start;
  };
  RETURN_IF_ERROR(runner_.Spawn());
  RETURN_IF_ERROR(device_.Clear(*arena_));
  const ArenaPlan& plan = reference_.plan();
  RETURN_IF_ERROR(runner_.Load(reference_.open_request(), "loading the task").status());
  const protocol::Attach attach =
      AttachRequest(reference_.facts(), plan, *arena_, plan.SubmissionHeap());
  RETURN_IF_ERROR(runner_.Call(attach, "starting", arena_->descriptor.get()).status());
  ASSIGN_OR_RETURN(const protocol::Loaded loaded,
                   runner_.Load(load_request_, "it was being imported"));
  entry_location_.set_file(BoundedText(loaded.file, 240));
  entry_location_.set_line(loaded.line);

  protocol::Construct request{.seed = weights.constructor_seed,
                              .index = changed.index,
                              .searched = weights.searched,
                              .builds_late = weights.builds_late};
  for (const auto& [weight, targets] : weights.targets) {
    if (!changed.index.entries.contains(weight)) continue;
    for (const auto& [tensor, first_element, encoding] : targets) {
      request.replacements.push_back({weight, tensor, first_element, encoding});
    }
  }
  ASSIGN_OR_RETURN(constructed_,
                   runner_.Load(request, "it was being constructed", changed.file.get()));
  return absl::OkStatus();
}

absl::Status SandboxedCandidate::Edit(const std::map<std::string, std::string>& holders,
                                      const TensorFile& changed) {
  const protocol::Edit request{changed.index, holders};
  return runner_.Call(request, "its weights were changed", changed.file.get()).status();
}

bool SandboxedCandidate::Holds(int64_t offset, const Layout& layout) const {
  const uint64_t element_bytes = layout.bytes / std::max<uint64_t>(Elements(layout), 1);
  return offset >= 0 && layout.bytes <= arena_->size &&
         static_cast<uint64_t>(offset) <= arena_->size - layout.bytes &&
         offset % std::max<uint64_t>(element_bytes, 1) == 0;
}

absl::StatusOr<TensorView> SandboxedCandidate::Locate(const std::optional<Layout>& described,
                                                      int64_t offset, size_t index) const {
  const TaskFacts& facts = reference_.facts();
  const Layout& expected = facts.outputs[index];
  const std::string name = NameOutput(facts, index);
  if (!described) return Wrong(name + " is not a tensor with data of its own.");
  Layout layout = *described;
  // Shapes are compared when the reference has run, since they may depend on the data.
  const bool free_type = facts.has_own_check && ElementTypeOf(layout.dtype);
  if (layout.dtype != expected.dtype && !free_type) {
    return Wrong(
        fmt::format("{} is {}, and the reference's is {}.", name, layout.dtype, expected.dtype));
  }
  double elements = 1;
  for (const int64_t size : layout.shape) elements *= static_cast<double>(size);
  const bool negative = std::ranges::any_of(layout.shape, [](int64_t size) { return size < 0; });
  if (negative || layout.shape.size() > kMaxDimensions ||
      elements > static_cast<double>(arena_->size) ||
      (!Holds(offset, layout) && layout.shape != expected.shape && elements > 0)) {
    return WrongShape(name, layout, expected);
  }
  layout.bytes = DenseBytes(layout);
  if (layout.bytes == 0) offset = 0;
  if (!IsDense(layout) || !Holds(offset, layout)) return Malformed();
  return TensorView{.address = arena_->address + offset, .layout = std::move(layout)};
}

// The runner says where it put what it returned. Where an updated input lies is not for it to say.
std::vector<int64_t> SandboxedCandidate::OffsetsOf(const Round& round,
                                                   const std::string& done) const {
  const TaskFacts& facts = reference_.facts();
  const ArenaPlan& plan = reference_.plan();
  std::vector<int64_t> returned = OffsetsIn(done);
  if (facts.updated_inputs.empty()) return returned;
  if (returned.size() != facts.returned() * round.calls) return {};
  std::vector<int64_t> offsets;
  for (int call = 0; call < round.calls; ++call) {
    std::ranges::copy(std::span(returned).subspan(call * facts.returned(), facts.returned()),
                      std::back_inserter(offsets));
    for (const int input : facts.updated_inputs) {
      offsets.push_back(static_cast<int64_t>(round.address_shift + plan.InputsOf(call) +
                                             plan.inputs[input].offset));
    }
  }
  return offsets;
}

absl::StatusOr<std::vector<Outputs>> SandboxedCandidate::Run(const Round& round,
                                                             const DrawnInputs& inputs,
                                                             Trial& trial) {
  const ArenaPlan& plan = reference_.plan();
  const protocol::SubmissionRound request{CallsOf(plan, inputs.trees, round.address_shift),
                                          CallSeedOf(round.draw), round.new_tensor_objects,
                                          round.watch};
  RETURN_IF_ERROR(runner_.Prepare(request, kCalling));

  // The last call is always sampled: it is the likeliest to be unfinished.
  const TaskFacts& facts = reference_.facts();
  const size_t per_call = facts.outputs.size();
  const size_t total = per_call * round.calls;
  std::map<size_t, uint64_t> phases = {{total - 1 - secret_.Below(per_call), secret_.Next()}};
  for (size_t more = 1; more < kSampledOutputs; ++more)
    phases[secret_.Below(total)] = secret_.Next();
  const RoundHooks hooks{
      .reveal =
          [&] {
            return device_.Copy(arena_->address + round.address_shift, inputs.address,
                                plan.InputsOf(round.calls));
          },
      .sample =
          [&](const std::string& done) {
            const std::vector<int64_t> offsets = OffsetsOf(round, done);
            std::vector<Stripe> stripes;
            for (const auto& [index, phase] : phases) {
              const Layout& layout = facts.outputs[index % per_call];
              if (index >= offsets.size() || layout.bytes == 0 || !Holds(offsets[index], layout))
                continue;
              stripes.push_back(StripeOver(arena_->address + offsets[index], layout.bytes, phase));
            }
            return stripes;
          }};
  ASSIGN_OR_RETURN(Lap lap, TimeRound(runner_, device_, hooks));
  model_ms_ += lap.milliseconds;
  ASSIGN_OR_RETURN(trial.account, runner_.Decode<protocol::Account>(lap.reply));
  trial.submission_ms = round.watch == Watch::kNothing ? lap.milliseconds : 0;
  if (trial.account.constructed) {
    constructed_ = *std::move(trial.account.constructed);
    trial.submission_ms = 0;
  }

  const auto& described = trial.account.outputs;
  if (std::ssize(described) != round.calls) return Malformed();
  const std::vector<int64_t> offsets = OffsetsOf(round, lap.done);
  std::vector<Outputs> outputs(round.calls);
  for (int call = 0; call < round.calls; ++call) {
    if (const size_t count = described.at(call).size(); count != facts.returned()) {
      return Wrong(
          fmt::format("It returns {} values, and the reference {}.", count, facts.returned()));
    }
    if (offsets.size() != total) return Malformed();
    for (size_t index = 0; index < facts.returned(); ++index) {
      ASSIGN_OR_RETURN(outputs[call].emplace_back(),
                       Locate(described[call].at(index), offsets[call * per_call + index], index));
    }
    for (const int input : facts.updated_inputs) {
      outputs[call].push_back({arena_->address + offsets[call * per_call + outputs[call].size()],
                               inputs.layouts[call][input]});
    }
  }
  ASSIGN_OR_RETURN(const std::string settled, device_.Capture(lap.stripes));
  trial.changed_after_done = settled != lap.sample;
  RETURN_IF_ERROR(CheckInputs(round, inputs, trial));
  return outputs;
}

absl::Status SandboxedCandidate::CheckInputs(const Round& round, const DrawnInputs& inputs,
                                             Trial& trial) {
  const ArenaPlan& plan = reference_.plan();
  const auto intact = [&](uint64_t offset, uint64_t bytes) {
    return device_.Equal(arena_->address + round.address_shift + offset, inputs.address + offset,
                         bytes);
  };
  ASSIGN_OR_RETURN(const bool all_intact, intact(0, plan.InputsOf(round.calls)));
  if (all_intact) return absl::OkStatus();
  const uint64_t base = plan.InputsOf(round.calls - 1);
  uint64_t checked = 0;
  for (size_t index = 0; index <= plan.inputs.size(); ++index) {
    const bool last = index == plan.inputs.size();
    const uint64_t start = last ? plan.input_stride : plan.inputs[index].offset;
    ASSIGN_OR_RETURN(const bool guard_intact, intact(base + checked, start - checked));
    trial.wrote_past_inputs |= !guard_intact;
    if (last) break;
    checked = start + (plan.inputs[index].bytes + 15) / 16 * 16;
    ASSIGN_OR_RETURN(const bool input_intact, intact(base + start, checked - start));
    if (!input_intact) trial.mutated_inputs.push_back(static_cast<int>(index));
  }
  return absl::OkStatus();
}

absl::Status SandboxedCandidate::Linger() {
  RETURN_IF_ERROR(runner_.Call(protocol::Linger{kLingerSeconds}, kCalling).status());
  return Freeze();
}

absl::StatusOr<bool> SandboxedCandidate::FollowsSmallerBatch() {
  // A kernel may wait for ever for blocks that the smaller batch does not launch.
  const auto patience = std::chrono::seconds(kSmallerBatchSeconds +
                                             static_cast<int>(reference_.facts().call_ms / 100));
  ASSIGN_OR_RETURN(const protocol::Answer follows,
                   runner_.CallWithin(patience, protocol::SmallerBatch{}, kCalling));
  return follows.yes;
}

absl::StatusOr<Inspection> SandboxedCandidate::Inspect() {
  Inspection seen;
  if (runner_.has_process()) {
    ASSIGN_OR_RETURN(static_cast<protocol::Inspection&>(seen),
                     runner_.Call(protocol::Inspect{}, "it was being inspected"));
  }
  seen.network_attempts = runner_.sandbox().CountNetworkAttempts();
  return seen;
}

}  // namespace scrutineer::dynamic
