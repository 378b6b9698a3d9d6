#pragma once

#include <map>
#include <mutex>
#include <string>

#include "dynamic/task/sensitivity.h"

namespace scrutineer::dynamic {

// What has been learnt about tasks on one device. Thread-safe.
class SensitivityCache {
 public:
  // `key` names the task and the case that `reference` runs.
  absl::StatusOr<Sensitivity> For(const std::string& key, Evaluator& reference, bool thorough);

  bool Has(const std::string& key);

 private:
  std::mutex mutex_;
  // With whether a larger budget could add nothing.
  std::map<std::string, std::pair<Sensitivity, bool>> entries_;
};

}  // namespace scrutineer::dynamic
