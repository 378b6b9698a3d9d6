#include "reviewer/server/store_watch.h"

#include <future>

#include "support/pause.h"

namespace scrutineer::server {
namespace {

constexpr std::chrono::milliseconds kSweepInterval{250};
constexpr int kSweepsToACheck = 4;
// A store that is locked gives no error for half a minute.
constexpr std::chrono::seconds kAnswerPatience{3};

}  // namespace

StoreWatch::StoreWatch(store::Store& store, reviewer::Queue& queue, Listener on_health)
    : thread_([&, on_health = std::move(on_health)](const std::stop_token& stop) {
        absl::Status checked;
        for (int64_t sweep = 0; Pause(kSweepInterval, stop); ++sweep) {
          std::future<absl::Status> health = std::async(std::launch::async, [&] {
            if (sweep % kSweepsToACheck == 0) checked = store.CheckHealth();
            absl::Status swept = queue.Sweep();
            return checked.ok() ? swept : checked;
          });
          if (health.wait_for(kAnswerPatience) == std::future_status::timeout) {
            on_health(absl::UnavailableError("the store is locked, or does not answer"));
          }
          on_health(health.get());
        }
      }) {}

}  // namespace scrutineer::server
