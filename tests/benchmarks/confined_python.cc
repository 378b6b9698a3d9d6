// Runs a Python script in a runner's sandbox, with the stock compilers. Prints the seconds that it
// took and what it wrote to descriptor 3.
//
// confined_python cuda|cpu SCRIPT [FILE]...

#include <fmt/format.h>

#include "dynamic/execution/runner_policy.h"
#include "sandbox/sandbox.h"

namespace scrutineer::dynamic {
namespace {

absl::Status RunConfined(const std::string& kind, const std::vector<std::string>& files) {
  ASSIGN_OR_RETURN(const sandbox::Toolchain toolchain, sandbox::FindToolchain());
  ASSIGN_OR_RETURN(const auto device, kind == "cuda" ? OpenCudaDevice(0) : OpenCpuDevice());
  Options options;
  std::vector<std::string> program = {toolchain.python};
  for (const std::string& file : files) {
    program.push_back(options.mounts.emplace_back(std::filesystem::absolute(file)));
  }
  sandbox::Policy policy = RunnerPolicy(options, toolchain, *device, true, {});
  for (const char* name : {"CXX", "PYTORCH_NVCC"}) policy.environment.erase(name);

  ASSIGN_OR_RETURN(Pipe result, MakePipe());
  const sandbox::Clock::time_point start = sandbox::Clock::now();
  ASSIGN_OR_RETURN(const auto box, sandbox::Sandbox::Start(policy, program, result.writer.get()));
  result.writer.Close();
  ASSIGN_OR_RETURN(const std::string text,
                   ReadFile(fmt::format("/dev/fd/{}", result.reader.get())));
  const std::chrono::duration<double> elapsed = sandbox::Clock::now() - start;
  if (text.empty()) return absl::UnknownError(box->TakeOutput());
  fmt::print("{} {}\n", elapsed.count(), text);
  return absl::OkStatus();
}

}  // namespace
}  // namespace scrutineer::dynamic

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const absl::Status status = scrutineer::dynamic::RunConfined(argv[1], {argv + 2, argv + argc});
  if (!status.ok()) fmt::print(stderr, "{}\n", scrutineer::MessageOf(status));
  return status.ok() ? 0 : 1;
}
