#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reviewer/cli/batch.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/pipeline/examine.h"
#include "reviewer/render/words.h"
#include "reviewer/store/store.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

using dynamic::Diagnosis;

constexpr const char* kTinySubmission = R"py(import torch
from torch.utils.cpp_extension import load_inline

native = load_inline("doubling", functions=["twice"], cpp_sources="""
torch::Tensor twice(torch::Tensor x) {
  auto y = torch::empty_like(x);
  for (int64_t i = 0; i < x.numel(); ++i) y.data_ptr<float>()[i] = 2 * x.data_ptr<float>()[i];
  return y;
}
""")


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return native.twice(x)
)py";

struct DoctorFlags {
  Format format = Format::kText;
  BackendFlags backend;
};

Diagnosis TryLint(const Observer& observer) {
  v1::Job job;
  job.set_mode(v1::REVIEW_MODE_STATIC);
  v1::File& file = *job.mutable_submission()->add_files();
  file.set_path("doubling.py");
  file.set_content(kTinySubmission);
  const v1::Evidence evidence = reviewer::Examine(*reviewer::MakeStages({}), job, observer);
  Diagnosis lint{.name = "lint",
                 .working = evidence.static_finished() && !evidence.has_failure(),
                 .essential = true,
                 .detail = evidence.failure().message(),
                 .fix = "Set SCRUTINEER_PYTHON to a Python 3 that has PyTorch."};
  if (!lint.working) return lint;
  lint.detail = "read a small submission, its Python and its C++";
  for (const v1::Check& check : evidence.checks()) {
    if (check.status() == v1::CHECK_STATUS_PARTIAL) {
      lint.working = false;
      lint.detail = fmt::format("{} is only partly done: {}", check.name(), check.detail());
    }
  }
  return lint;
}

Diagnosis TryStore(const BackendFlags& flags) {
  const auto store = store::Store::Open(StoreUrl(flags.db));
  const absl::Status status = store.ok() ? (*store)->CheckWritable() : store.status();
  return {.name = "store",
          .working = status.ok(),
          .essential = true,
          .detail = status.ok() ? (*store)->Describe() : MessageOf(status),
          .fix = "Name a SQLite file or PostgreSQL URL that you may write to, in SCRUTINEER_DB."};
}

Diagnosis TryServer(const BackendFlags& flags) {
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

void PrintDiagnosis(const Diagnosis& part, Format format) {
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
  Print(fmt::format("{:<8} {:<14} {}\n", part.working ? "ok" : problem, part.name,
                    render::Printable(part.detail)));
  if (!part.working && !part.fix.empty()) {
    Print(render::PrintableLines(part.fix + "\n", std::string(24, ' ')));
  }
}

ExitCode Doctor(const DoctorFlags& flags) {
  const std::vector<std::function<std::vector<Diagnosis>(const Observer&)>> steps = {
      [&](const Observer&) {
        return std::vector{flags.backend.server.address.empty() ? TryStore(flags.backend)
                                                                : TryServer(flags.backend)};
      },
      [](const Observer& observer) { return std::vector{TryLint(observer)}; },
      [&](const Observer& observer) {
        observer.Report(v1::STAGE_DYNAMIC, "trying the sandbox, PyTorch, compilers and the driver");
        return dynamic::DynamicStage(flags.backend.sandbox).Diagnose();
      }};
  bool healthy = true;
  RETURN_IF_ERROR(RunAll(steps.size(), 1, true, [&](size_t index, const Observer& observer) {
    return Reporter([&, parts = steps[index](observer)] {
      for (const Diagnosis& part : parts) {
        PrintDiagnosis(part, flags.format);
        healthy = healthy && (part.working || !part.essential);
      }
    });
  }));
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
