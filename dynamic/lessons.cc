#include "dynamic/lessons.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxLessons = 4096;
// Looking for dead weights only adds a note, so a review does it only where it is quick.
constexpr double kDeadWeightBudgetMs = 500;
constexpr uint64_t kDeadWeightBytes = 16 << 20;

}  // namespace

absl::StatusOr<Lesson> Lessons::For(const std::string& key, Reference& reference) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = lessons_.find(key); known != lessons_.end()) return known->second;
  }
  const TaskFacts& facts = reference.facts();
  const bool quick =
      facts.call_ms * static_cast<double>(facts.weights.size()) < kDeadWeightBudgetMs &&
      facts.weight_bytes < kDeadWeightBytes;
  ASSIGN_OR_RETURN(Lesson lesson, LearnTask(reference, quick));
  const std::scoped_lock lock(mutex_);
  if (lessons_.size() == kMaxLessons) lessons_.erase(lessons_.begin());
  lessons_[key] = lesson;
  return lesson;
}

}  // namespace scrutineer::dynamic
