#pragma once

#include "sandbox/process.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::dynamic {

// Divides a review's time among names. The evidence, which must outlive it, has each name once.
class StageClock {
 public:
  explicit StageClock(v1::Evidence& evidence) : evidence_(evidence) {}

  // Gives `name` what no earlier mark has taken of the time until `end`.
  void Mark(v1::Stage stage, const char* name,
            sandbox::Clock::time_point end = sandbox::Clock::now());
  // Lists a part of the time before the next mark by itself.
  void SetApart(const char* name, double seconds);

 private:
  void Add(v1::Stage stage, const char* name, double seconds);

  v1::Evidence& evidence_;
  sandbox::Clock::time_point last_ = sandbox::Clock::now();
  double set_apart_ = 0;
};

}  // namespace scrutineer::dynamic
