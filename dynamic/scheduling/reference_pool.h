#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "dynamic/execution/runner.h"

namespace scrutineer::dynamic {

// A sandbox in which only one task has run. Only the review whose turn it is may touch `runner`,
// and it resets one that it may have broken.
struct ReferenceSlot {
  std::string task_hash;
  std::unique_ptr<Runner> runner;
};

// The reference sandboxes of the reviews under way, and of the latest tasks. Thread-safe.
class ReferencePool {
 public:
  // `shared` lets the reviews of a task have one slot, which needs them to take turns singly.
  ReferencePool(size_t kept, bool shared) : kept_(kept), shared_(shared) {}

  // `start` gives a new slot its runner. The pool must outlive the result.
  std::shared_ptr<ReferenceSlot> Take(const std::string& task_hash,
                                      const std::function<std::unique_ptr<Runner>()>& start);

 private:
  struct Entry {
    ReferenceSlot slot;
    int users = 0;
  };

  void Return(std::list<Entry>::iterator entry);

  const size_t kept_;
  const bool shared_;
  std::mutex mutex_;
  // The one returned last is first.
  std::list<Entry> entries_;
};

}  // namespace scrutineer::dynamic
