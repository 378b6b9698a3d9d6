#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <functional>
#include <string>

#include "reviewer/access/address.h"
#include "reviewer/access/tokens.h"
#include "reviewer/service/queue.h"
#include "reviewer/telemetry/metrics.h"

namespace scrutineer::server {

// What every gRPC call goes through: who is calling, whether the server still takes it, and how it
// ended. Thread-safe.
class Gate {
 public:
  // Without tokens it admits only the user who runs the server. `address` is where that listens,
  // and must outlive it.
  Gate(access::TokenFile* tokens, const access::Address& address, telemetry::Metrics& metrics)
      : tokens_(tokens), address_(address), metrics_(metrics) {}

  using Handler = std::function<absl::Status(const access::Caller&)>;
  grpc::Status Handle(const grpc::ServerContext& context, const char* method,
                      const Handler& handler);
  // For a call that holds its thread while it waits for a review.
  grpc::Status HandleWaiting(const grpc::ServerContext& context, const char* method,
                             const Handler& handler);

  // `work` takes the caller and gives a StatusOr<Response>.
  template <typename Response, typename Work>
  grpc::Status Answer(const grpc::ServerContext* context, const char* method, Response* response,
                      const Work& work) {
    return Handle(*context, method, [&](const access::Caller& caller) -> absl::Status {
      ASSIGN_OR_RETURN(*response, work(caller));
      return absl::OkStatus();
    });
  }

  // Unavailable once the server is draining.
  absl::Status CheckOpen() const;
  // Until the caller leaves or the server stops.
  reviewer::KeepWaiting WhileWanted(const grpc::ServerContext& context) const;

  void StopTakingWork() { draining_ = true; }
  void EndWaits() { stopping_ = true; }

 private:
  absl::StatusOr<access::Caller> Identify(const grpc::ServerContext& context);

  access::TokenFile* const tokens_;
  const access::Address& address_;
  telemetry::Metrics& metrics_;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> waiting_ = 0;
};

}  // namespace scrutineer::server
