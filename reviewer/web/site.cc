#include "reviewer/web/site.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <thread>

#include "reviewer/web/pages.h"

namespace scrutineer::web {
namespace {

constexpr size_t kMaxBodyBytes = size_t{64} << 10;
// Browsers open connections ahead of need, and each holds a thread.
constexpr size_t kThreads = 32;

void Harden(httplib::Server& server) {
  server.set_default_headers(
      {{"Content-Security-Policy",
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; "
        "frame-ancestors 'none'; base-uri 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Referrer-Policy", "same-origin"},
       {"Cache-Control", "no-store"}});
  server.set_payload_max_length(kMaxBodyBytes);
  // With one request to a connection, an unread body is never taken for the next request.
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(2);
  // The library applies its limit only to a plain body whose length is stated.
  server.set_pre_routing_handler([](const httplib::Request& request, httplib::Response& response) {
    const bool bodiless = request.method == "GET" || request.method == "HEAD";
    if (bodiless ||
        (request.has_header("Content-Length") && !request.has_header("Content-Encoding") &&
         !request.has_header("Transfer-Encoding"))) {
      return httplib::Server::HandlerResponse::Unhandled;
    }
    response.status = 411;
    return httplib::Server::HandlerResponse::Handled;
  });
  // Its default, SO_REUSEPORT, would let two servers share a port.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
}

class RunningSite : public Site {
 public:
  RunningSite(SiteOptions options, Pages pages)
      : options_(std::move(options)), pages_(std::move(pages)) {}

  ~RunningSite() override {
    if (!thread_.joinable()) return;
    // Stopping does nothing until it has started.
    while (!ended_ && !server_->is_running())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    server_->stop();
  }

  absl::Status Listen() {
    server_ = options_.key_file.empty()
                  ? std::make_unique<httplib::Server>()
                  : std::make_unique<httplib::SSLServer>(options_.certificate_file.c_str(),
                                                         options_.key_file.c_str());
    Harden(*server_);
    server_->Get("/healthz", [this](const httplib::Request&, httplib::Response& response) {
      const bool healthy = options_.healthy();
      response.status = healthy ? 200 : 503;
      response.set_content(healthy ? "serving\n" : "not serving\n", "text/plain");
    });
    pages_.AddTo(*server_);  // Last, since it takes every other path.
    access::Address& address = options_.address;
    if (address.port == 0 || !server_->bind_to_port(address.host, address.port)) {
      const int port =
          address.port == 0 || options_.any_port ? server_->bind_to_any_port(address.host) : -1;
      if (port < 0) {
        return absl::UnavailableError(fmt::format(
            "cannot listen on {}: the port is in use, or the address is not this host's",
            address.ToString()));
      }
      address.port = port;
    }
    thread_ = std::jthread([this] {
      server_->listen_after_bind();
      ended_ = true;
    });
    return absl::OkStatus();
  }

  access::Address address() const override { return options_.address; }

 private:
  SiteOptions options_;
  Pages pages_;
  std::unique_ptr<httplib::Server> server_;
  std::atomic<bool> ended_ = false;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Site>> Site::Start(SiteOptions options,
                                                  reviewer::Coordinator& coordinator,
                                                  store::Store& store,
                                                  const telemetry::Metrics& metrics) {
  ASSIGN_OR_RETURN(Templates templates, Templates::Load());
  const Visitors visitors(options.tokens, store, !options.key_file.empty());
  auto site = std::make_unique<RunningSite>(
      std::move(options), Pages(coordinator, metrics, visitors, std::move(templates)));
  RETURN_IF_ERROR(site->Listen());
  return site;
}

}  // namespace scrutineer::web
