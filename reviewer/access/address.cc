#include "reviewer/access/address.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <arpa/inet.h>
#include <fmt/format.h>

#include "rules/spelling.h"

namespace scrutineer::access {

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  Address address{.host = std::string(host.empty() ? "127.0.0.1" : host)};
  if (host.find_first_of(bracketed ? "/ " : ":/ ") != std::string_view::npos ||
      !absl::SimpleAtoi(std::string(text.substr(colon + 1)), &address.port) || address.port < 0 ||
      address.port > UINT16_MAX) {
    return absl::InvalidArgumentError(
        fmt::format("{} is not an address; write HOST:PORT, as in 127.0.0.1:50051 or [::1]:50051",
                    rules::Quoted(text)));
  }
  return address;
}

std::string Address::ToString() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

bool Address::IsLoopback() const {
  in_addr version4{};
  in6_addr version6{};
  if (inet_pton(AF_INET, host.c_str(), &version4) == 1) {
    return ntohl(version4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (inet_pton(AF_INET6, host.c_str(), &version6) == 1) return IN6_IS_ADDR_LOOPBACK(&version6);
  return absl::AsciiStrToLower(host) == "localhost";
}

}  // namespace scrutineer::access
