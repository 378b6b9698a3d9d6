#pragma once

#include <functional>
#include <thread>

#include "reviewer/service/queue.h"

namespace scrutineer::server {

// Sweeps the queue and checks the store, from its construction on, and says how the store is.
class StoreWatch {
 public:
  using Listener = std::function<void(const absl::Status& health)>;

  // `on_health` is called several times a second, by one thread.
  StoreWatch(store::Store& store, reviewer::Queue& queue, Listener on_health);

 private:
  std::jthread thread_;
};

}  // namespace scrutineer::server
