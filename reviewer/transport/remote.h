#pragma once

#include <memory>
#include <string>

#include "reviewer/backend/backend.h"
#include "reviewer/worker/job_source.h"

namespace scrutineer::transport {

struct Endpoint {
  // HOST:PORT, or a gRPC target such as "ipv4:10.0.0.1:50051,10.0.0.2:50051".
  std::string address;
  std::string token;
  // TLS is used for any address but loopback, and there too with either of these.
  bool tls = false;
  // In PEM. Empty means the system's authorities.
  std::string authorities;
};

// Neither connects until it is used. Once the server has answered, the backend outlasts a restart.
absl::StatusOr<std::unique_ptr<reviewer::Backend>> ConnectBackend(const Endpoint& endpoint);
absl::StatusOr<std::unique_ptr<reviewer::JobSource>> ConnectJobSource(const Endpoint& endpoint);

}  // namespace scrutineer::transport
