#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reviewer/cli/batch.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/pipeline/examine.h"
#include "reviewer/pipeline/stages.h"
#include "reviewer/render/words.h"
#include "reviewer/store/store.h"
#include "sandbox/toolchain.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

using dynamic::HostCheck;

// Its gaps are a kernel's qualifier, its launch, and the argument that takes its source.
constexpr const char* kTinySubmission = R"py(import torch
from torch.utils.cpp_extension import load_inline

native = load_inline("doubling", functions=["twice"], {2}="""
{0} void kernel(const float* x, float* y) {{ y[0] = 2 * x[0]; }}
torch::Tensor twice(torch::Tensor x) {{
  auto y = torch::empty_like(x);
  kernel{1}(x.data_ptr<float>(), y.data_ptr<float>());
  return y;
}}
""")


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return native.twice(x)
)py";

struct DoctorFlags {
  Format format = Format::kText;
  BackendFlags backend;
};

HostCheck TryPython() {
  const absl::StatusOr<sandbox::Toolchain>& found = sandbox::FindToolchain();
  return {.name = "Python",
          .working = found.ok(),
          .essential = true,
          .detail = found.ok()
                        ? fmt::format("{} in {}", found->python_version, found->python.string())
                        : MessageOf(found.status()),
          .fix = "Name a Python 3 that has PyTorch in SCRUTINEER_PYTHON."};
}

HostCheck TryCache() {
  const absl::Status status = WriteFile(CacheFolder() / "tried", "");
  return {.name = "cache",
          .working = status.ok(),
          .essential = true,
          .detail = status.ok() ? CacheFolder().string() : MessageOf(status),
          .fix = "Name a folder that you may write to in SCRUTINEER_CACHE."};
}

HostCheck TryReading(HostCheck part, const std::string& source, reviewer::Stages& stages,
                     const Observer& observer) {
  v1::Job job;
  job.set_mode(v1::REVIEW_MODE_STATIC);
  v1::File& file = *job.mutable_submission()->add_files();
  file.set_path("doubling.py");
  file.set_content(source);
  const v1::Evidence evidence = reviewer::Examine(stages, job, observer);
  const auto unread = std::ranges::find(evidence.checks(), "unread-native", &v1::Check::name);
  part.working = evidence.static_finished() && unread == evidence.checks().end();
  if (part.working) {
    part.detail = "read a small kernel";
  } else {
    part.detail =
        unread == evidence.checks().end() ? evidence.failure().message() : unread->detail();
  }
  return part;
}

std::vector<HostCheck> TryLint(reviewer::Stages& stages, const Observer& observer) {
  std::vector<HostCheck> parts = {TryPython(), TryCache()};
  if (!std::ranges::all_of(parts, &HostCheck::working)) return parts;
  parts.push_back(TryReading(
      {.name = "reading C++",
       .essential = true,
       .fix = "It needs the headers of PyTorch, Python and C++. Install torch, python3-dev and "
              "g++, and name the Python that has torch in SCRUTINEER_PYTHON."},
      fmt::format(kTinySubmission, "static", "", "cpp_sources"), stages, observer));
  if (!parts.back().working) return parts;
  parts.push_back(TryReading(
      {.name = "reading CUDA",
       .fix = "It needs CUDA's headers, and no GPU. Install the CUDA toolkit that matches "
              "PyTorch, and set CUDA_HOME."},
      fmt::format(kTinySubmission, "__global__", "<<<1, 1>>>", "cpp_sources='', cuda_sources"),
      stages, observer));
  return parts;
}

HostCheck TryStore(const BackendFlags& flags) {
  const auto store = store::Store::Open(StoreUrl(flags.db));
  const absl::Status status = store.ok() ? (*store)->CheckWritable() : store.status();
  return {.name = "store",
          .working = status.ok(),
          .essential = true,
          .detail = status.ok() ? (*store)->Describe() : MessageOf(status),
          .fix = "Name a SQLite file or PostgreSQL URL that you may write to, in SCRUTINEER_DB."};
}

HostCheck TryServer(const BackendFlags& flags) {
  const auto backend = flags.Open();
  const absl::Status status = backend.ok() ? (*backend)->ListTasks({}).status() : backend.status();
  // A worker's token is known, and may not list tasks.
  const bool working = status.ok() || absl::IsPermissionDenied(status);
  return {.name = "server",
          .working = working,
          .essential = true,
          .detail = working ? flags.server.address : MessageOf(status),
          .fix = "Check the address, the token and --tls-ca."};
}

void PrintDiagnosis(HostCheck part, Format format) {
  // A review's failure may end with this advice.
  part.detail = absl::StrReplaceAll(part.detail, {{" Run `scrutineer doctor`.", ""}});
  if (format == Format::kJson) {
    const nlohmann::ordered_json line = {{"name", part.name},
                                         {"working", part.working},
                                         {"essential", part.essential},
                                         {"detail", ValidUtf8(part.detail)},
                                         {"fix", part.working ? "" : ValidUtf8(part.fix)}};
    Print(line.dump(-1, ' ', true) + "\n");
    return;
  }
  const char* problem = part.essential ? "FAILED" : "missing";
  const std::string lines =
      part.detail + "\n" + (part.working || part.fix.empty() ? "" : part.fix + "\n");
  const size_t first_end = lines.find('\n');
  Print(fmt::format("{:<8} {:<14} {}\n{}", part.working ? "ok" : problem, part.name,
                    render::Printable(lines.substr(0, first_end)),
                    render::PrintableLines(lines.substr(first_end + 1), std::string(24, ' '))));
}

ExitCode Doctor(const DoctorFlags& flags) {
  using Parts = absl::StatusOr<std::vector<HostCheck>>;
  const auto stages = reviewer::MakeStages(flags.backend.sandbox);
  const std::vector<std::function<Parts(const Observer&)>> steps = {
      [&](const Observer&) {
        return std::vector{flags.backend.server.address.empty() ? TryStore(flags.backend)
                                                                : TryServer(flags.backend)};
      },
      [&](const Observer& observer) { return TryLint(*stages, observer); },
      [&](const Observer& observer) { return stages->CheckHost(observer); }};
  bool healthy = true;
  const auto take_step = [&](size_t index, const Observer& observer) -> absl::StatusOr<Reporter> {
    ASSIGN_OR_RETURN(const std::vector<HostCheck> parts, steps[index](observer));
    return [&, parts] {
      for (const HostCheck& part : parts) {
        PrintDiagnosis(part, flags.format);
        healthy = healthy && (part.working || !part.essential);
      }
    };
  };
  RETURN_IF_ERROR(RunAll(steps.size(), 1, true, take_step));
  return healthy ? kExitPassed : kExitBlocked;
}

}  // namespace

void AddDoctorCommand(CLI::App& program) {
  CLI::App& command = *program.add_subcommand(
      "doctor", "Try all that a review needs, and say how to fix what fails");
  command.footer(R"(Examples:
  scrutineer doctor
  scrutineer doctor --gpu 1 --server reviews.example.com:50051

Exit code: 0 if this host can review at least on its CPU, else 1.)");
  DoctorFlags& flags = Bind(command, Doctor);
  AddFormatFlag(command, flags.format, false);
  flags.backend.AddTo(command);
  AddSandboxFlags(command, flags.backend.sandbox);
}

}  // namespace scrutineer::cli
