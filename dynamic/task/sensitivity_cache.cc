#include "dynamic/task/sensitivity_cache.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxEntries = 4096;

}  // namespace

absl::StatusOr<Sensitivity> SensitivityCache::For(const std::string& key, Evaluator& reference,
                                                  bool thorough) {
  {
    const std::scoped_lock lock(mutex_);
    const auto known = entries_.find(key);
    if (known != entries_.end() && (known->second.second || !thorough)) return known->second.first;
  }
  ASSIGN_OR_RETURN(Sensitivity sensitivity, MeasureSensitivity(reference, thorough));
  const std::scoped_lock lock(mutex_);
  if (entries_.size() == kMaxEntries) entries_.erase(entries_.begin());
  entries_[key] = {sensitivity, thorough || sensitivity.weights.complete};
  return sensitivity;
}

bool SensitivityCache::Has(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  return entries_.contains(key);
}

}  // namespace scrutineer::dynamic
