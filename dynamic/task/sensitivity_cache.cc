#include "dynamic/task/sensitivity_cache.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxEntries = 4096;
// Looking for dead weights only adds a note, so a review does it only where it is quick.
constexpr double kDeadWeightBudgetMs = 500;
constexpr uint64_t kDeadWeightBytes = 16 << 20;

}  // namespace

absl::StatusOr<Sensitivity> SensitivityCache::For(const std::string& key, Evaluator& reference) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = entries_.find(key); known != entries_.end()) return known->second;
  }
  const TaskFacts& facts = reference.facts();
  const bool quick =
      facts.call_ms * static_cast<double>(facts.weights.size()) < kDeadWeightBudgetMs &&
      facts.weight_bytes < kDeadWeightBytes;
  ASSIGN_OR_RETURN(Sensitivity sensitivity, MeasureSensitivity(reference, quick));
  const std::scoped_lock lock(mutex_);
  if (entries_.size() == kMaxEntries) entries_.erase(entries_.begin());
  entries_[key] = sensitivity;
  return sensitivity;
}

bool SensitivityCache::Has(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  return entries_.contains(key);
}

}  // namespace scrutineer::dynamic
