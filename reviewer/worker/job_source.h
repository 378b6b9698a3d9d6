#pragma once

#include <stop_token>

#include "scrutineer/v1/worker_service.pb.h"
#include "support/status.h"

namespace scrutineer::reviewer {

// WorkerService as a worker sees it, whether it is this process or a server. Thread-safe.
class JobSource {
 public:
  virtual ~JobSource() = default;

  virtual absl::StatusOr<v1::LeaseJobResponse> Lease(const v1::LeaseJobRequest& request,
                                                     const std::stop_token& stop) = 0;
  virtual absl::Status Renew(const v1::RenewLeaseRequest& request) = 0;
  virtual absl::Status Complete(const v1::CompleteJobRequest& request) = 0;
  virtual absl::Status Release(const v1::ReleaseJobRequest& request) = 0;
};

}  // namespace scrutineer::reviewer
