#pragma once

#include <grpcpp/support/status.h>

#include "support/status.h"

namespace scrutineer::transport {

// Well above the limits of a submission and a task, so that most that are too large get a verdict.
inline constexpr int kMaxMessageBytes = 32 << 20;

grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

// gRPC and Protobuf would write to standard error in formats of their own.
void SendLibraryLogsToSpdlog();

}  // namespace scrutineer::transport
