#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer {

// How the caller of long work follows it and stops it.
struct Observer {
  // Called by one working thread at a time. May be empty.
  std::function<void(const v1::Progress&)> on_progress;
  // Once requested, the work ends soon with FAILURE_CAUSE_CANCELLED.
  std::stop_token stop;

  void Report(v1::Stage stage, const std::string& message) const {
    if (!on_progress) return;
    v1::Progress progress;
    progress.set_stage(stage);
    progress.set_message(message);
    on_progress(progress);
  }
};

}  // namespace scrutineer
