#include "reviewer/server/server.h"

#include <fmt/format.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "grpc/health/v1/health.pb.h"
#include "reviewer/access/secrets.h"
#include "reviewer/server/grpc_services.h"
#include "reviewer/server/store_watch.h"
#include "reviewer/telemetry/log.h"
#include "reviewer/transport/grpc_support.h"
#include "reviewer/web/site.h"
#include "support/files.h"

namespace scrutineer::server {
namespace {

using reviewer::Queue;
using std::chrono::milliseconds;
using telemetry::LogEvent;

constexpr std::chrono::seconds kLastCallsPatience{5};

class OwnJobs : public reviewer::JobSource {
 public:
  explicit OwnJobs(Queue& queue) : queue_(queue) {}

  absl::StatusOr<v1::LeaseJobResponse> Lease(const v1::LeaseJobRequest& request,
                                             const std::stop_token& stop) override {
    return queue_.Lease(request, true, [&] {
      return stop.stop_requested() ? absl::CancelledError() : absl::OkStatus();
    });
  }
  absl::Status Renew(const v1::RenewLeaseRequest& request) override {
    return queue_.Renew(request);
  }
  absl::Status Complete(const v1::CompleteJobRequest& request) override {
    return queue_.Complete(request);
  }
  absl::Status Release(const v1::ReleaseJobRequest& request) override {
    return queue_.Release(request);
  }

 private:
  Queue& queue_;
};

absl::Status CheckExposure(const ServerOptions& options) {
  if (options.certificate_file.empty() != options.key_file.empty()) {
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together");
  }
  for (const access::Address& address : {options.grpc, options.http.value_or(options.grpc)}) {
    if (!address.IsLoopback() && (options.key_file.empty() || options.tokens_file.empty())) {
      return absl::InvalidArgumentError(fmt::format(
          "{} is not a loopback address, so it needs TLS and tokens: --tls-cert, --tls-key and "
          "--tokens",
          address.ToString()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(const ServerOptions& options) {
  if (options.key_file.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  auto& pair = tls.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(pair.private_key, access::ReadPrivateFile(options.key_file));
  ASSIGN_OR_RETURN(pair.cert_chain, ReadFile(options.certificate_file));
  return grpc::SslServerCredentials(tls);
}

void EnableStandardServices() {
  static std::once_flag once;
  std::call_once(once, [] {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    // gRPC's health service comes without its schema, which reflection needs to describe it.
    grpc::health::v1::HealthCheckRequest::descriptor();
  });
}

class RunningServer : public Server {
 public:
  RunningServer(const ServerOptions& options, std::unique_ptr<store::Store> store,
                std::unique_ptr<access::TokenFile> tokens, rules::RuleSet rules)
      : store_(std::move(store)),
        tokens_(std::move(tokens)),
        queue_(*store_, metrics_, options.queue),
        coordinator_(*store_, queue_, {std::move(rules), options.device}),
        grpc_address_(options.grpc),
        gate_(tokens_.get(), grpc_address_, metrics_),
        review_service_(MakeReviewService(gate_, coordinator_)),
        worker_service_(MakeWorkerService(gate_, queue_)),
        own_jobs_(queue_) {}

  ~RunningServer() override {
    Stop({}, [] { return true; });
  }

  absl::Status Listen(const ServerOptions& options,
                      const std::shared_ptr<grpc::ServerCredentials>& credentials) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort(options.grpc.ToString(), credentials, &grpc_address_.port);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000);
    builder.SetMaxReceiveMessageSize(transport::kMaxMessageBytes);
    builder.RegisterService(review_service_.get()).RegisterService(worker_service_.get());
    grpc_ = builder.BuildAndStart();
    if (grpc_ == nullptr) {
      return absl::UnavailableError(fmt::format(
          "cannot listen on {}: the port is in use, or the address is not this host's{}",
          options.grpc.ToString(),
          options.key_file.empty() ? "" : ", or the certificate and key are not a pair in PEM"));
    }
    SetHealthy(true);
    if (!options.http) return absl::OkStatus();
    ASSIGN_OR_RETURN(site_, web::Site::Start({.address = *options.http,
                                              .any_port = options.any_http_port,
                                              .certificate_file = options.certificate_file,
                                              .key_file = options.key_file,
                                              .tokens = tokens_.get(),
                                              .healthy = [this] { return healthy_.load(); }},
                                             coordinator_, *store_, metrics_));
    return absl::OkStatus();
  }

  void StartWork(reviewer::Stages* stages, const reviewer::WorkerOptions& options) {
    watch_.emplace(*store_, queue_, [this](const absl::Status& health) { NoteHealth(health); });
    if (stages != nullptr) worker_.emplace(own_jobs_, *stages, options);
    LogEvent(spdlog::level::info, "serving",
             {{"grpc", grpc_address_.ToString()},
              {"http", site_ != nullptr ? site_->address().ToString() : ""},
              {"store", store_->Describe()}});
  }

  access::Address grpc_address() const override { return grpc_address_; }
  std::optional<access::Address> http_address() const override {
    return site_ != nullptr ? std::optional(site_->address()) : std::nullopt;
  }
  absl::Status status() override { return worker_ ? worker_->status() : absl::OkStatus(); }

  void Drain(milliseconds patience, const std::function<bool()>& hurry) override {
    LogEvent(spdlog::level::info, "draining");
    Stop(patience, hurry);
    LogEvent(spdlog::level::info, "stopped");
  }

 private:
  void SetHealthy(bool healthy) {
    healthy_ = healthy;
    metrics_.SetStoreUp(healthy);
    for (const char* name : {"", "scrutineer.v1.ReviewService", "scrutineer.v1.WorkerService"}) {
      grpc_->GetHealthCheckService()->SetServingStatus(name, healthy);
    }
  }

  void NoteHealth(const absl::Status& status) {
    if (status.ok() == healthy_) return;
    SetHealthy(status.ok());
    LogEvent(status.ok() ? spdlog::level::info : spdlog::level::err,
             status.ok() ? "store is back" : "store is away", {{"error", MessageOf(status)}});
  }

  void Stop(milliseconds patience, const std::function<bool()>& hurry) {
    if (grpc_ == nullptr) return;
    gate_.StopTakingWork();
    watch_.reset();
    healthy_ = false;
    grpc_->GetHealthCheckService()->Shutdown();
    if (worker_) worker_->Drain(patience, hurry);
    gate_.EndWaits();
    grpc_->Shutdown(std::chrono::system_clock::now() + kLastCallsPatience);
    grpc_.reset();
    site_.reset();
  }

  const std::unique_ptr<store::Store> store_;
  const std::unique_ptr<access::TokenFile> tokens_;
  telemetry::Metrics metrics_;
  Queue queue_;
  reviewer::Coordinator coordinator_;
  access::Address grpc_address_;
  Gate gate_;
  const std::unique_ptr<grpc::Service> review_service_;
  const std::unique_ptr<grpc::Service> worker_service_;
  OwnJobs own_jobs_;
  std::atomic<bool> healthy_ = false;
  std::unique_ptr<grpc::Server> grpc_;
  std::unique_ptr<web::Site> site_;
  std::optional<reviewer::Worker> worker_;
  std::optional<StoreWatch> watch_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      reviewer::Stages* stages) {
  RETURN_IF_ERROR(CheckExposure(options));
  transport::SendLibraryLogsToSpdlog();
  EnableStandardServices();
  ASSIGN_OR_RETURN(const auto credentials, Credentials(options));
  std::unique_ptr<access::TokenFile> tokens;
  if (!options.tokens_file.empty()) {
    ASSIGN_OR_RETURN(tokens, access::TokenFile::Open(options.tokens_file));
  }
  ASSIGN_OR_RETURN(rules::RuleSet rules, rules::LoadRuleSet(options.rules));
  ASSIGN_OR_RETURN(auto store, store::Store::Open(options.db));
  auto server = std::make_unique<RunningServer>(options, std::move(store), std::move(tokens),
                                                std::move(rules));
  RETURN_IF_ERROR(server->Listen(options, credentials));
  server->StartWork(stages, options.worker);
  return server;
}

}  // namespace scrutineer::server
