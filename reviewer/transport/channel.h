#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>

#include "reviewer/transport/remote.h"

namespace scrutineer::transport {

// A connection to a server, with the caller's token. Thread-safe.
class Channel {
 public:
  static absl::StatusOr<Channel> Open(const Endpoint& endpoint);

  const std::shared_ptr<grpc::Channel>& get() const { return channel_; }

  // `call` takes a grpc::ClientContext& and gives a grpc::Status.
  template <typename Function>
  absl::Status Call(std::optional<std::chrono::seconds> timeout, const std::stop_token& stop,
                    const Function& call) const {
    grpc::ClientContext context;
    Prepare(context, timeout);
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    return Explain(call(context));
  }

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Unary(Stub& stub,
                                 grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                              Response*),
                                 const Request& request, std::chrono::seconds timeout,
                                 const std::stop_token& stop = {}) const {
    Response response;
    RETURN_IF_ERROR(Call(timeout, stop, [&](grpc::ClientContext& context) {
      return (stub.*method)(&context, request, &response);
    }));
    return response;
  }

 private:
  Channel(Endpoint endpoint, std::shared_ptr<grpc::Channel> channel)
      : endpoint_(std::move(endpoint)), channel_(std::move(channel)) {}

  void Prepare(grpc::ClientContext& context, std::optional<std::chrono::seconds> timeout) const;
  absl::Status Explain(const grpc::Status& status) const;

  Endpoint endpoint_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace scrutineer::transport
