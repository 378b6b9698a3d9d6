#include "support/stage_clock.h"

#include <algorithm>
#include <utility>

namespace scrutineer {

void StageClock::Mark(v1::Stage stage, const char* name, Clock::time_point end) {
  end = std::max(end, last_);
  const std::chrono::duration<double> elapsed = end - std::exchange(last_, end);
  Add(stage, name, elapsed.count() - std::exchange(set_apart_, 0));
}

void StageClock::SetApart(v1::Stage stage, const char* name, double seconds) {
  Add(stage, name, seconds);
  set_apart_ += seconds;
}

void StageClock::Add(v1::Stage stage, const char* name, double seconds) {
  auto& times = *evidence_.mutable_stage_times();
  const auto earlier = std::find_if(times.begin(), times.end(),
                                    [&](const v1::StageTime& each) { return each.name() == name; });
  v1::StageTime* time = earlier == times.end() ? times.Add() : &*earlier;
  time->set_stage(stage);
  time->set_name(name);
  time->set_seconds(time->seconds() + seconds);
}

}  // namespace scrutineer
