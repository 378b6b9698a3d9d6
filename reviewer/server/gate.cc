#include "reviewer/server/gate.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include "reviewer/service/admission.h"
#include "reviewer/telemetry/log.h"
#include "reviewer/transport/grpc_support.h"

namespace scrutineer::server {
namespace {

constexpr int kMaxWaitingCalls = 2000;

std::string Header(const grpc::ServerContext& context, const char* name) {
  const auto found = context.client_metadata().find(name);
  if (found == context.client_metadata().end()) return "";
  return {found->second.data(), found->second.size()};
}

absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

spdlog::level::level_enum LevelOf(const absl::Status& status) {
  if (absl::IsInternal(status) || absl::IsDataLoss(status)) return spdlog::level::err;
  const bool notable = absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
                       absl::IsResourceExhausted(status);
  return notable ? spdlog::level::warn : spdlog::level::debug;
}

}  // namespace

absl::StatusOr<access::Caller> Gate::Identify(const grpc::ServerContext& context) {
  if (tokens_ != nullptr) return tokens_->Authenticate(Header(context, "authorization"));
  const std::string name = Header(context, transport::kUserHeader);
  RETURN_IF_ERROR(reviewer::CheckLabel("the user's name", name));
  return access::Caller{name.empty() ? "anonymous" : name, access::Role::kAdmin};
}

grpc::Status Gate::Handle(const grpc::ServerContext& context, const char* method,
                          const Handler& handler) {
  const absl::StatusOr<access::Caller> caller = Identify(context);
  absl::Status status = caller.status();
  try {
    if (caller.ok()) status = handler(*caller);
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  const std::string code = absl::StatusCodeToString(status.code());
  metrics_.CountCall(method, code);
  telemetry::LogEvent(LevelOf(status), "call",
                      {{"method", method},
                       {"caller", caller.ok() ? caller->name : ""},
                       {"peer", context.peer()},
                       {"code", code},
                       {"error", MessageOf(status)}});
  return transport::ToGrpc(status);
}

grpc::Status Gate::HandleWaiting(const grpc::ServerContext& context, const char* method,
                                 const Handler& handler) {
  return Handle(context, method, [&](const access::Caller& caller) {
    const absl::Cleanup leave = [this] { --waiting_; };
    if (++waiting_ <= kMaxWaitingCalls) return handler(caller);
    return absl::ResourceExhaustedError(
        fmt::format("the limit is {} waiting calls on a server", kMaxWaitingCalls));
  });
}

absl::Status Gate::CheckOpen() const { return draining_ ? ShuttingDown() : absl::OkStatus(); }

reviewer::KeepWaiting Gate::WhileWanted(const grpc::ServerContext& context) const {
  return [this, &context] {
    if (stopping_) return ShuttingDown();
    return context.IsCancelled() ? absl::CancelledError("the caller left") : absl::OkStatus();
  };
}

}  // namespace scrutineer::server
