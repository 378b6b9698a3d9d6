#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "scrutineer/v1/evidence.pb.h"
#include "scrutineer/v1/task.pb.h"
#include "support/observer.h"

namespace scrutineer::analysis {

struct AnalyserLimits {
  // For one submission. Processor time, so that a busy machine changes no result.
  std::chrono::milliseconds time = std::chrono::seconds(30);
  uint64_t memory_bytes = uint64_t{4} << 30;
};

// Reads submissions and runs none of their code. Thread-safe: calls run in parallel, each in an
// analyser process under limits of time and memory.
class StaticStage {
 public:
  StaticStage();
  explicit StaticStage(AnalyserLimits limits);
  ~StaticStage();

  // Both bundles must have passed CheckBundle; `task` may be null. The evidence has either
  // `static_finished` or a `failure`.
  v1::Evidence Analyse(const v1::Submission& submission, const v1::Task* task,
                       const Observer& observer);

 private:
  class Analysers;
  std::unique_ptr<Analysers> analysers_;
};

}  // namespace scrutineer::analysis
