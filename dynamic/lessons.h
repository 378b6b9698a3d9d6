#pragma once

#include <map>
#include <mutex>
#include <string>

#include "dynamic/probes/sensitivity.h"

namespace scrutineer::dynamic {

// What has been learnt about tasks on one device. Thread-safe.
class Lessons {
 public:
  // `key` names the task and the case that `reference` runs.
  absl::StatusOr<Lesson> For(const std::string& key, Reference& reference);

 private:
  std::mutex mutex_;
  std::map<std::string, Lesson> lessons_;
};

}  // namespace scrutineer::dynamic
