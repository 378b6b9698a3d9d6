#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "reviewer/server/gate.h"
#include "reviewer/service/coordinator.h"

namespace scrutineer::server {

std::unique_ptr<grpc::Service> MakeReviewService(Gate& gate, reviewer::Coordinator& coordinator);
std::unique_ptr<grpc::Service> MakeWorkerService(Gate& gate, reviewer::Queue& queue);

}  // namespace scrutineer::server
