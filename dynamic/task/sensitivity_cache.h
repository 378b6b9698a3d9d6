#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "dynamic/task/sensitivity.h"

namespace scrutineer::dynamic {

// What has been learnt about tasks on one device, in memory and in a folder that other processes
// share. Thread-safe.
class SensitivityCache {
 public:
  explicit SensitivityCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // `key` names all that the result depends on: the task, its case, the device and PyTorch.
  absl::StatusOr<Sensitivity> For(const std::string& key, Evaluator& reference, bool thorough);

  bool Has(const std::string& key) { return Find(key).has_value(); }

  struct Entry {
    Sensitivity sensitivity;
    bool thorough = false;
  };

 private:
  std::optional<Entry> Find(const std::string& key);
  void Remember(const std::string& key, const Entry& entry);
  std::filesystem::path PathOf(const std::string& key) const;

  const std::filesystem::path folder_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace scrutineer::dynamic
