#include "reviewer/transport/channel.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "reviewer/access/address.h"
#include "reviewer/transport/grpc_support.h"

namespace scrutineer::transport {
namespace {

struct Target {
  std::string name;
  bool loopback = true;
};

absl::StatusOr<Target> ParseTarget(const std::string& text) {
  if (text.starts_with("dns:/")) return Target{text, false};
  if (!text.starts_with("ipv4:") && !text.starts_with("ipv6:")) {
    ASSIGN_OR_RETURN(const access::Address address, access::Address::Parse(text));
    return Target{"dns:///" + address.ToString(), address.IsLoopback()};
  }
  Target target{text};
  const std::vector<std::string> parts = absl::StrSplit(text.substr(text.find(':') + 1), ',');
  for (const std::string& part : parts) {
    ASSIGN_OR_RETURN(const access::Address address, access::Address::Parse(part));
    target.loopback = target.loopback && address.IsLoopback();
  }
  return target;
}

}  // namespace

absl::StatusOr<Channel> Channel::Open(const Endpoint& endpoint) {
  SendLibraryLogsToSpdlog();
  ASSIGN_OR_RETURN(const Target target, ParseTarget(endpoint.address));
  if (!std::ranges::all_of(endpoint.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "the token is not one word, as `scrutineer token add` printed");
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 200);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (target.loopback) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const bool tls = endpoint.tls || !endpoint.authorities.empty() || !target.loopback;
  const auto credentials = tls ? grpc::SslCredentials({.pem_root_certs = endpoint.authorities})
                               : grpc::InsecureChannelCredentials();
  return Channel(endpoint, grpc::CreateCustomChannel(target.name, credentials, arguments));
}

void Channel::Prepare(grpc::ClientContext& context,
                      std::optional<std::chrono::seconds> timeout) const {
  if (timeout) context.set_deadline(std::chrono::system_clock::now() + *timeout);
  if (!endpoint_.token.empty()) context.AddMetadata("authorization", "Bearer " + endpoint_.token);
}

absl::Status Channel::Explain(const grpc::Status& status) const {
  switch (status.error_code()) {
    case grpc::UNAVAILABLE:
    case grpc::DEADLINE_EXCEEDED:
      return absl::UnavailableError(fmt::format("the server {} is unreachable or not ready: {}",
                                                endpoint_.address, status.error_message()));
    case grpc::UNAUTHENTICATED:
      return absl::UnauthenticatedError(status.error_message() +
                                        "; give one in SCRUTINEER_TOKEN or with --token-file");
    default:
      return FromGrpc(status);
  }
}

}  // namespace scrutineer::transport
