#pragma once

#include <cstdint>
#include <vector>

#include "dynamic/task/task_facts.h"
#include "support/status.h"

namespace scrutineer::dynamic {

inline constexpr uint64_t kSlotAlignment = 512;
// The submission's inputs can start this much further on, to give them a new address.
inline constexpr uint64_t kMaxInputShift = 16 * kSlotAlignment;

// Where things lie in the two arenas. Each has the inputs of a round's calls, with a guard band
// around every tensor; then slots for their outputs; then the runner's heap. The reference's has
// one more set of output slots, for untimed evaluations.
struct ArenaPlan {
  // Their `bytes` are the room that they have.
  std::vector<Layout> inputs;
  std::vector<Layout> outputs;
  uint64_t input_stride = 0;
  uint64_t output_stride = 0;
  int max_calls = 1;
  // With one call in a round.
  uint64_t needed_bytes = 0;
  uint64_t reference_heap_bytes = 0;
  uint64_t submission_heap_bytes = 0;

  uint64_t InputsOf(int call) const { return call * input_stride; }
  uint64_t OutputsOf(int call) const {
    return InputsOf(max_calls) + kMaxInputShift + call * output_stride;
  }
  uint64_t SpareOutputs() const { return OutputsOf(max_calls); }
  uint64_t ReferenceHeap() const { return OutputsOf(max_calls + 1); }
  uint64_t SubmissionHeap() const { return OutputsOf(max_calls); }
  uint64_t SubmissionArenaBytes() const { return SubmissionHeap() + submission_heap_bytes; }

  // Whether that many idle processes take nothing from what the review might need. `free_bytes` is
  // what the reference's arena has left.
  bool LeavesRoomFor(int processes, uint64_t free_bytes) const;
};

// Fails with FAILURE_CAUSE_INSUFFICIENT_MEMORY, and the amount needed, if one call does not fit.
absl::StatusOr<ArenaPlan> PlanArenas(const TaskFacts& facts, uint64_t free_bytes, bool on_gpu);

}  // namespace scrutineer::dynamic
