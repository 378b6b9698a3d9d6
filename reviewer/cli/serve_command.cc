#include <fmt/format.h>

#include "reviewer/cli/commands.h"
#include "reviewer/cli/daemon.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/server/server.h"

namespace scrutineer::cli {
namespace {

struct ServeFlags {
  std::string listen = "127.0.0.1:50051";
  std::string http;
  bool no_worker = false;
  server::ServerOptions options;
  DaemonFlags daemon;
};

ExitCode Serve(const ServeFlags& flags) {
  server::ServerOptions options = flags.options;
  options.db = StoreUrl(options.db);
  options.worker = flags.daemon.MakeWorkerOptions();
  ASSIGN_OR_RETURN(options.grpc, access::Address::Parse(flags.listen));
  options.any_http_port = flags.http.empty();
  if (flags.http != "off") {
    ASSIGN_OR_RETURN(options.http,
                     access::Address::Parse(flags.http.empty() ? "50080" : flags.http));
  }
  flags.daemon.Begin();
  const auto stages = flags.no_worker ? nullptr : flags.daemon.MakeStages();
  ASSIGN_OR_RETURN(const auto server, server::Server::Start(options, stages.get()));
  std::string addresses = fmt::format("grpc {}\n", server->grpc_address().ToString());
  if (const auto http = server->http_address()) {
    addresses += fmt::format("web {}://{}/\n", options.key_file.empty() ? "http" : "https",
                             http->ToString());
  }
  Print(addresses);
  return RunUntilStopped(*server, flags.daemon);
}

}  // namespace

void AddServeCommand(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("serve", "Serve gRPC, the web page and the metrics");
  command.footer(R"(Examples:
  scrutineer serve
  scrutineer serve --db postgresql://scrutineer@db/reviews --no-worker --tokens tokens.txt \
      --listen 0.0.0.0:50051 --http 0.0.0.0:8443 --tls-cert cert.pem --tls-key key.pem

Once it listens it prints its addresses, which is how to learn the port that 0 chose.)");
  ServeFlags& flags = Bind(command, Serve);
  server::ServerOptions& options = flags.options;
  command.add_option("--listen", flags.listen, "For gRPC (127.0.0.1:50051)")->type_name("ADDR");
  command.add_option("--http", flags.http, "For the page and /metrics, or off (127.0.0.1:50080)")
      ->type_name("ADDR");
  command.add_option("--rules", options.rules, "For requests that name no rule set (kernelbench)")
      ->type_name("SET");
  AddDeviceFlag(command, options.device);
  command.get_option("--device")
      ->description("For requests that name none (cuda, unless the store has never had a GPU)");
  command.add_flag("--no-worker", flags.no_worker, "Leave all reviews to `scrutineer worker`");
  command.add_option("--tokens", options.tokens_file, "Admit only the tokens in this file")
      ->type_name("FILE");
  command.add_option("--tls-cert", options.certificate_file, "The certificate chain, in PEM")
      ->type_name("FILE");
  command.add_option("--tls-key", options.key_file, "Its private key, in PEM")->type_name("FILE");
  reviewer::QueueOptions& queue = options.queue;
  AddCount(
      command, "--max-queue", 1, 1'000'000, [&](int64_t count) { queue.max_jobs = count; },
      fmt::format("Unfinished reviews in the store ({})", queue.max_jobs));
  AddCount(
      command, "--max-queue-per-submitter", 1, 1'000'000,
      [&](int64_t count) { queue.max_jobs_of_submitter = count; },
      fmt::format("Unfinished reviews of one submitter ({})", queue.max_jobs_of_submitter));
  AddCount(
      command, "--lease-seconds", 1, 3600,
      [&](int64_t seconds) { queue.lease = std::chrono::seconds(seconds); },
      "How long a silent worker keeps its job (30)");
  AddCount(
      command, "--max-attempts", 1, 100,
      [&](int64_t count) { queue.max_attempts = static_cast<int>(count); },
      fmt::format("Lost workers before a review is INCONCLUSIVE ({})", queue.max_attempts));
  AddStoreFlag(command, options.db);
  flags.daemon.AddTo(command);
}

}  // namespace scrutineer::cli
