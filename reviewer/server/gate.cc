#include "reviewer/server/gate.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "reviewer/access/local_peer.h"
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
  // Such as "ipv4:127.0.0.1:40312" or "ipv6:%5B::1%5D:40312".
  const std::string peer = absl::StrReplaceAll(context.peer(), {{"%5B", "["}, {"%5D", "]"}});
  ASSIGN_OR_RETURN(const access::Address address,
                   access::Address::Parse(peer.substr(peer.find(':') + 1)));
  ASSIGN_OR_RETURN(access::Caller caller, access::AdmitOwnUser(address, address_));
  // The port of a connection that has ended may be another user's by now.
  if (context.IsCancelled()) return absl::CancelledError("the caller left");
  return caller;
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
