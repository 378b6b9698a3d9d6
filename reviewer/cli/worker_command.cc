#include "reviewer/cli/commands.h"
#include "reviewer/cli/daemon.h"

namespace scrutineer::cli {
namespace {

struct WorkerFlags {
  ServerFlags server;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  DaemonFlags daemon;
};

ExitCode Work(const WorkerFlags& flags) {
  ASSIGN_OR_RETURN(const transport::Endpoint endpoint, flags.server.Read());
  flags.daemon.Begin();
  ASSIGN_OR_RETURN(const auto source, transport::ConnectJobSource(endpoint));
  const auto stages = flags.daemon.MakeStages();
  reviewer::WorkerOptions options = flags.daemon.MakeWorkerOptions();
  options.device = flags.device;
  reviewer::Worker worker(*source, *stages, options);
  return RunUntilStopped(worker, flags.daemon);
}

}  // namespace

void AddWorkerCommand(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("worker", "Take reviews from a server, and do them here");
  command.footer(R"(Examples:
  scrutineer worker --server localhost:50051
  scrutineer worker --server reviews.example.com:50051 --token-file token --device cuda --gpu 1

Start one for each GPU. It waits for a server that is away, and exits if its token is refused.)");
  WorkerFlags& flags = Bind(command, Work);
  flags.server.AddTo(command);
  command.get_option("--server")->required();
  AddDeviceFlag(command, flags.device);
  command.get_option("--device")->description("Run only reviews for this kind (all that it has)");
  flags.daemon.AddTo(command);
}

}  // namespace scrutineer::cli
