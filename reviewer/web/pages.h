#pragma once

#include <httplib.h>

#include "reviewer/service/coordinator.h"
#include "reviewer/telemetry/metrics.h"
#include "reviewer/web/templates.h"
#include "reviewer/web/visitors.h"

namespace scrutineer::web {

// What each address of the site answers.
class Pages {
 public:
  Pages(reviewer::Coordinator& coordinator, const telemetry::Metrics& metrics, Visitors visitors,
        Templates templates)
      : coordinator_(coordinator),
        metrics_(metrics),
        visitors_(std::move(visitors)),
        templates_(std::move(templates)) {}

  void AddTo(httplib::Server& server);

 private:
  struct Visit {
    const httplib::Request& request;
    httplib::Response& response;
    Visitor visitor;
  };
  using Page = absl::Status (Pages::*)(Visit&);

  httplib::Server::Handler Guarded(Page page, bool needs_visitor = true);
  void Show(Visit& visit, const std::string& page, View view) const;

  absl::Status Queue(Visit& visit);
  absl::Status Search(Visit& visit);
  absl::Status List(Visit& visit, const v1::ReviewFilter& filter, View view);
  absl::Status Review(Visit& visit);
  absl::Status Source(Visit& visit);
  absl::Status Resolve(Visit& visit);
  absl::Status SignIn(Visit& visit);
  absl::Status SignOut(Visit& visit);
  absl::Status Metrics(Visit& visit);
  absl::Status Style(Visit& visit);
  absl::Status Missing(Visit& visit);

  reviewer::Coordinator& coordinator_;
  const telemetry::Metrics& metrics_;
  const Visitors visitors_;
  const Templates templates_;
};

}  // namespace scrutineer::web
