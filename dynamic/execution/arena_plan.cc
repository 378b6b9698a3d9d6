#include "dynamic/execution/arena_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;
// PyTorch takes GPU memory in segments of up to 20 MiB, and libraries keep workspaces.
constexpr uint64_t kHeapSlack = 256 << 20;
// A runner's CUDA context and the libraries' code.
constexpr uint64_t kContextBytes = kGiB;
// The reference's share of a round stays below this, however fast the submission is.
constexpr double kMaxRoundMs = 1000;

uint64_t Assign(std::vector<Layout>& layouts, uint64_t guard) {
  uint64_t offset = guard;
  for (Layout& layout : layouts) {
    layout.offset = offset;
    offset += (layout.bytes + kSlotAlignment - 1) / kSlotAlignment * kSlotAlignment + guard;
  }
  return std::max(offset, kSlotAlignment);
}

}  // namespace

bool ArenaPlan::LeavesRoomFor(int processes, uint64_t free_bytes) const {
  return free_bytes >= SubmissionArenaBytes() + 2 * needed_bytes + processes * kContextBytes;
}

absl::StatusOr<ArenaPlan> PlanArenas(const TaskFacts& facts, uint64_t free_bytes, bool on_gpu) {
  ArenaPlan plan{.outputs = facts.outputs};
  for (const InputFacts& input : facts.inputs) {
    if (!input.scalar) plan.inputs.emplace_back(input.layout).bytes = input.room;
  }
  for (size_t index = 0; index < plan.outputs.size(); ++index) {
    plan.outputs[index].bytes = facts.output_room[index];
  }
  plan.input_stride = Assign(plan.inputs, kSlotAlignment);
  plan.output_stride = Assign(plan.outputs, 0);

  // Each side holds a call's inputs, its outputs in a slot, and its outputs in a heap.
  const uint64_t per_call = 2 * plan.input_stride + 4 * plan.output_stride;
  const uint64_t temporaries = facts.peak_bytes - std::min(facts.peak_bytes, plan.output_stride);
  // The spare slots and a fresh draw; then the weights, in up to three reference models.
  const uint64_t fixed = plan.output_stride + plan.input_stride + 2 * temporaries +
                         3 * facts.weight_bytes + (on_gpu ? kContextBytes + kHeapSlack : 0);
  plan.needed_bytes = fixed + per_call;
  if (plan.needed_bytes > free_bytes) {
    return Fail(v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY,
                fmt::format("Reviewing this task needs {:.1f} GiB of {} memory, and {:.1f} GiB is "
                            "free.",
                            static_cast<double>(plan.needed_bytes) / kGiB, on_gpu ? "GPU" : "host",
                            static_cast<double>(free_bytes) / kGiB));
  }

  // Calls in one round share a seed, and follow each other without the supervisor in between.
  if (!facts.draws_random && !facts.stateful) {
    const uint64_t room = (free_bytes - fixed) / (on_gpu ? 4 : 48) * 3 / per_call;
    const auto affordable =
        static_cast<uint64_t>(kMaxRoundMs / std::max(facts.ExpectationMs(), 1e-3));
    plan.max_calls = std::clamp<uint64_t>(std::min(room, affordable), 1, on_gpu ? 128 : 16);
  }
  const uint64_t spare = free_bytes - fixed - plan.max_calls * per_call;
  plan.submission_heap_bytes =
      plan.max_calls * plan.output_stride + facts.weight_bytes + temporaries + kHeapSlack;
  plan.submission_heap_bytes += std::min(spare / 4, 2 * facts.peak_bytes + facts.weight_bytes);
  if (!on_gpu) {
    // Host pages cost nothing until they are touched, and both sides should allocate alike.
    plan.submission_heap_bytes += 8 * (plan.input_stride + plan.output_stride);
    plan.reference_heap_bytes = plan.submission_heap_bytes;
  }
  return plan;
}

}  // namespace scrutineer::dynamic
