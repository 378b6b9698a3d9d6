#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "reviewer/access/address.h"
#include "reviewer/pipeline/stages.h"
#include "reviewer/service/queue.h"
#include "reviewer/worker/worker.h"

namespace scrutineer::server {

struct ServerOptions {
  // Port 0 takes any that is free.
  access::Address grpc{"127.0.0.1", 0};
  // For the web page and the metrics.
  std::optional<access::Address> http;
  // Takes a free port for HTTP if that one is in use.
  bool any_http_port = false;
  std::string db;
  // The SET and the device for requests that name none.
  std::string rules;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  // Any address but loopback needs all three.
  std::string tokens_file;
  std::string certificate_file;
  std::string key_file;
  reviewer::QueueOptions queue;
  reviewer::WorkerOptions worker;
};

// The gRPC services, the web page, the sweeping of the queue, and a worker of its own.
class Server {
 public:
  // Without `stages` it has no worker. They must outlive it.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       reviewer::Stages* stages);
  // Stops at once. Its worker's jobs go back to the queue.
  virtual ~Server() = default;

  virtual access::Address grpc_address() const = 0;
  virtual std::optional<access::Address> http_address() const = 0;
  // Not OK once its worker has stopped for good.
  virtual absl::Status status() = 0;

  // Refuses new work, lets its worker finish as Worker::Drain does, and stops.
  virtual void Drain(std::chrono::milliseconds patience, const std::function<bool()>& hurry) = 0;
};

}  // namespace scrutineer::server
