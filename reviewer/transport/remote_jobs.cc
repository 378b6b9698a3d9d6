#include "reviewer/transport/channel.h"
#include "reviewer/transport/remote.h"
#include "scrutineer/v1/worker_service.grpc.pb.h"

namespace scrutineer::transport {
namespace {

using Stub = v1::WorkerService::Stub;

constexpr std::chrono::seconds kTransferTimeout{30};
constexpr std::chrono::seconds kShortTimeout{10};

class RemoteJobs : public reviewer::JobSource {
 public:
  explicit RemoteJobs(Channel channel) : channel_(std::move(channel)), stub_(channel_.get()) {}

  absl::StatusOr<v1::LeaseJobResponse> Lease(const v1::LeaseJobRequest& request,
                                             const std::stop_token& stop) override {
    return channel_.Unary(stub_, &Stub::LeaseJob, request, kTransferTimeout, stop);
  }
  absl::Status Renew(const v1::RenewLeaseRequest& request) override {
    return channel_.Unary(stub_, &Stub::RenewLease, request, kShortTimeout).status();
  }
  absl::Status Complete(const v1::CompleteJobRequest& request) override {
    return channel_.Unary(stub_, &Stub::CompleteJob, request, kTransferTimeout).status();
  }
  absl::Status Release(const v1::ReleaseJobRequest& request) override {
    return channel_.Unary(stub_, &Stub::ReleaseJob, request, kShortTimeout).status();
  }

 private:
  Channel channel_;
  Stub stub_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<reviewer::JobSource>> ConnectJobSource(const Endpoint& endpoint) {
  ASSIGN_OR_RETURN(Channel channel, Channel::Open(endpoint));
  return std::make_unique<RemoteJobs>(std::move(channel));
}

}  // namespace scrutineer::transport
