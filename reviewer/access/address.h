#pragma once

#include <string>
#include <string_view>

#include "support/status.h"

namespace scrutineer::access {

struct Address {
  // A name, or an IP address without brackets.
  std::string host;
  int port = 0;

  // HOST:PORT or [IPv6]:PORT. A bare PORT, or :PORT, is on 127.0.0.1.
  static absl::StatusOr<Address> Parse(std::string_view text);

  std::string ToString() const;
  // By its spelling alone: a name other than "localhost" is never looked up.
  bool IsLoopback() const;
};

}  // namespace scrutineer::access
