#include "reviewer/server/grpc_services.h"
#include "scrutineer/v1/worker_service.grpc.pb.h"

namespace scrutineer::server {
namespace {

using grpc::ServerContext;

class WorkerService final : public v1::WorkerService::Service {
 public:
  WorkerService(Gate& gate, reviewer::Queue& queue) : gate_(gate), queue_(queue) {}

  grpc::Status LeaseJob(ServerContext* context, const v1::LeaseJobRequest* request,
                        v1::LeaseJobResponse* response) override {
    return ForWorker(context, __func__, [&]() -> absl::Status {
      const auto wanted = [&]() -> absl::Status {
        RETURN_IF_ERROR(gate_.CheckOpen());
        return gate_.WhileWanted(*context)();
      };
      ASSIGN_OR_RETURN(*response, queue_.Lease(*request, false, wanted));
      if (!response->has_job() || !context->IsCancelled()) return absl::OkStatus();
      v1::ReleaseJobRequest release;
      *release.mutable_lease() = response->job().lease();
      return queue_.Release(release);
    });
  }

  grpc::Status RenewLease(ServerContext* context, const v1::RenewLeaseRequest* request,
                          v1::RenewLeaseResponse*) override {
    return ForWorker(context, __func__, [&] { return queue_.Renew(*request); });
  }
  grpc::Status CompleteJob(ServerContext* context, const v1::CompleteJobRequest* request,
                           v1::CompleteJobResponse*) override {
    return ForWorker(context, __func__, [&] { return queue_.Complete(*request); });
  }
  grpc::Status ReleaseJob(ServerContext* context, const v1::ReleaseJobRequest* request,
                          v1::ReleaseJobResponse*) override {
    return ForWorker(context, __func__, [&] { return queue_.Release(*request); });
  }

 private:
  grpc::Status ForWorker(const ServerContext* context, const char* method,
                         const std::function<absl::Status()>& work) {
    return gate_.Handle(*context, method, [&](const access::Caller& caller) -> absl::Status {
      RETURN_IF_ERROR(caller.Require(access::Permission::kWork, "take or deliver jobs"));
      return work();
    });
  }

  Gate& gate_;
  reviewer::Queue& queue_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeWorkerService(Gate& gate, reviewer::Queue& queue) {
  return std::make_unique<WorkerService>(gate, queue);
}

}  // namespace scrutineer::server
