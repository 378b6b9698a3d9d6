#include "dynamic/doctor/host_checks.h"

#include <fmt/format.h>

#include <sstream>

#include "sandbox/toolchain.h"
#include "support/files.h"
#include "support/installation.h"

namespace scrutineer::dynamic {
namespace {

constexpr const char* kSandboxFix =
    "Install bubblewrap 0.8 or later, and allow user namespaces. Ubuntu 24.04: give bwrap an "
    "AppArmor profile with `userns,`. Docker: add --security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined. If the host is "
    "isolated by other means, declare that instead (see `scrutineer review --help`).";

v1::Evidence Try(const ReviewFunction& review, const char* submission, v1::DeviceKind device) {
  const auto add = [](auto& bundle, const char* name) {
    v1::File* file = bundle.add_files();
    file->set_path(name);
    file->set_content(ReadFile(DataFolder() / "dynamic/doctor" / name).value_or(""));
  };
  Request request{.device = device};
  add(request.submission, submission);
  add(request.task, "task.py");
  return review(request);
}

HostCheck FromReview(const char* name, const v1::Evidence& evidence, const std::string& detail,
                     const char* fix) {
  if (evidence.dynamic_finished()) return {.name = name, .working = true, .detail = detail};
  return {.name = name, .detail = evidence.failure().message(), .fix = fix};
}

// A runner refuses a version that is too old.
std::string DescribePyTorch(const sandbox::Toolchain& toolchain) {
  constexpr std::pair kNewestTested = {2, 12};
  std::pair<int, int> version;
  char dot = 0;
  std::istringstream(toolchain.torch_version) >> version.first >> dot >> version.second;
  std::string text = fmt::format("{} in {}", toolchain.torch_version, toolchain.python.string());
  if (version <= kNewestTested) return text;
  return fmt::format("{}; no version after {}.{} has been tested", text, kNewestTested.first,
                     kNewestTested.second);
}

std::string DescribeSandbox(const sandbox::Policy& policy) {
  if (!policy.isolate) return "none: the host is declared isolated";
  std::string text = "bubblewrap, which mounts only:";
  for (const std::filesystem::path& path : sandbox::Mounts(policy)) text += "\n" + path.string();
  return text;
}

}  // namespace

std::vector<HostCheck> RunHostChecks(const ReviewFunction& review, const sandbox::Policy& policy,
                                     const absl::Status& gpu) {
  const v1::Evidence plain = Try(review, "plain.py", v1::DEVICE_KIND_CPU);
  const bool no_sandbox = plain.failure().cause() == v1::FAILURE_CAUSE_NO_SANDBOX;
  std::vector<HostCheck> checks = {
      {.name = "sandbox",
       .working = !no_sandbox,
       .essential = true,
       .detail = no_sandbox ? plain.failure().message() : DescribeSandbox(policy),
       .fix = no_sandbox ? kSandboxFix : ""}};
  if (no_sandbox) return checks;

  const sandbox::Toolchain& toolchain = *sandbox::FindToolchain();
  checks.push_back(
      FromReview("PyTorch", plain, DescribePyTorch(toolchain),
                 "Install torch and ninja, and name that interpreter in SCRUTINEER_PYTHON."));
  checks.back().essential = true;
  if (!plain.dynamic_finished()) return checks;

  checks.push_back(FromReview("C++ compiler", Try(review, "compiled.py", v1::DEVICE_KIND_CPU),
                              "built and ran a kernel", "Install g++ and ninja."));
  if (!gpu.ok()) {
    checks.push_back({.name = "GPU driver",
                      .detail = MessageOf(gpu),
                      .fix = "To review CUDA submissions, install NVIDIA's driver, and reboot "
                             "after an upgrade; in a container, pass the GPU in with --gpus."});
    return checks;
  }
  const v1::Evidence on_gpu = Try(review, "plain.py", v1::DEVICE_KIND_CUDA);
  checks.push_back(FromReview("GPU driver", on_gpu, on_gpu.environment().device_name(),
                              "Install a build of PyTorch for CUDA that this driver supports."));
  checks.push_back(FromReview("CUDA toolkit", Try(review, "compiled.py", v1::DEVICE_KIND_CUDA),
                              "built and ran a kernel with " + toolchain.cuda_home.string(),
                              "Install the CUDA toolkit that matches PyTorch, and set CUDA_HOME."));
  return checks;
}

}  // namespace scrutineer::dynamic
