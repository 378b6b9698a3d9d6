#pragma once

#include <chrono>

#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer {

// Divides a review's time among names. The evidence, which must outlive it, has each name once.
class StageClock {
 public:
  using Clock = std::chrono::steady_clock;

  explicit StageClock(v1::Evidence& evidence) : evidence_(evidence) {}

  // Gives `name` what no earlier mark has taken of the time until `end`.
  void Mark(v1::Stage stage, const char* name, Clock::time_point end = Clock::now());
  // Lists a part of the time before the next mark by itself.
  void SetApart(v1::Stage stage, const char* name, double seconds);

 private:
  void Add(v1::Stage stage, const char* name, double seconds);

  v1::Evidence& evidence_;
  Clock::time_point last_ = Clock::now();
  double set_apart_ = 0;
};

}  // namespace scrutineer
