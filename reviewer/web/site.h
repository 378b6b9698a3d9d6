#pragma once

#include <functional>
#include <memory>
#include <string>

#include "reviewer/access/address.h"
#include "reviewer/access/tokens.h"
#include "reviewer/service/coordinator.h"
#include "reviewer/telemetry/metrics.h"

namespace scrutineer::web {

struct SiteOptions {
  access::Address address;
  // Takes a free port if that one is in use.
  bool any_port = false;
  // With both, it speaks HTTPS.
  std::string certificate_file;
  std::string key_file;
  // Without tokens it admits only the user who runs the server.
  access::TokenFile* tokens = nullptr;
  std::function<bool()> healthy;
};

// The reviewers' pages, /metrics and /healthz, served on threads of its own until it is destroyed.
class Site {
 public:
  static absl::StatusOr<std::unique_ptr<Site>> Start(SiteOptions options,
                                                     reviewer::Coordinator& coordinator,
                                                     store::Store& store,
                                                     const telemetry::Metrics& metrics);
  virtual ~Site() = default;

  virtual access::Address address() const = 0;
};

}  // namespace scrutineer::web
