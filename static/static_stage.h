#pragma once

#include <memory>

#include "scrutineer/v1/evidence.pb.h"
#include "scrutineer/v1/task.pb.h"
#include "support/observer.h"

namespace scrutineer::analysis {

// Reads submissions and runs none of their code. Thread-safe: calls run in parallel, each in an
// analyser process under limits of time and memory.
class StaticStage {
 public:
  StaticStage();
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
