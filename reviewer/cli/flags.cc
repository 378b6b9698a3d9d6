#include "reviewer/cli/flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <limits>

#include "reviewer/access/secrets.h"
#include "reviewer/backend/local_backend.h"
#include "reviewer/intake/lines.h"
#include "reviewer/intake/tasks.h"
#include "reviewer/pipeline/assess.h"
#include "reviewer/pipeline/examine.h"
#include "reviewer/pipeline/stages.h"
#include "rules/spelling.h"
#include "support/bundle.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kConnectionGroup = "Server and store";
constexpr const char* kSandboxGroup = "Running on this host";
constexpr const char* kProfileGroup = "The task's profile";
constexpr int64_t kDaySeconds = 86'400;
constexpr int64_t kMostMebibytes = int64_t{1} << 30;

absl::StatusOr<std::unique_ptr<store::Store>> OpenStore(const BackendFlags& flags, size_t reviews) {
  const std::string url = StoreUrl(flags.db);
  std::error_code ignored;
  const bool absent = url.find("://") == std::string::npos && !fs::exists(url, ignored);
  if (flags.no_store && absent) return store::Store::Open(std::string(store::kInMemory));
  auto opened = store::Store::Open(url);
  // A container may have no home to write to, and a verdict does not need one.
  if (opened.ok() || !flags.db.empty() || reviews == 0) return opened;
  spdlog::warn("reviews are not kept: {}", MessageOf(opened.status()));
  return store::Store::Open(std::string(store::kInMemory));
}

}  // namespace

void ServerFlags::AddTo(CLI::App& command) {
  command.add_option("--server", address, "The server to use, as HOST:PORT")
      ->type_name("ADDR")
      ->group(kConnectionGroup);
  command.add_option("--token-file", token_file, "Holds your token; else SCRUTINEER_TOKEN does")
      ->type_name("FILE")
      ->group(kConnectionGroup);
  command.add_flag("--tls", tls, "Use TLS on loopback too; other addresses always do")
      ->group(kConnectionGroup);
  command.add_option("--tls-ca", authority_file, "Trust these authorities, not the system's")
      ->type_name("FILE")
      ->envname("SCRUTINEER_TLS_CA")
      ->group(kConnectionGroup);
}

absl::StatusOr<transport::Endpoint> ServerFlags::Read() const {
  transport::Endpoint endpoint{.address = address, .tls = tls};
  std::string token = EnvironmentVariable("SCRUTINEER_TOKEN").value_or("");
  if (!token_file.empty()) {
    ASSIGN_OR_RETURN(token, access::ReadPrivateFile(token_file));
  }
  endpoint.token = intake::WithoutByteOrderMark(token);
  absl::StripAsciiWhitespace(&endpoint.token);
  if (!authority_file.empty()) {
    ASSIGN_OR_RETURN(endpoint.authorities, ReadFile(authority_file));
  }
  return endpoint;
}

void AddStoreFlag(CLI::App& command, std::string& url) {
  command.add_option("--db", url, "A SQLite file or a postgresql:// URL")
      ->type_name("URL")
      ->envname("SCRUTINEER_DB")
      ->group(kConnectionGroup);
}

std::string StoreUrl(const std::string& url) {
  if (!url.empty()) return url;
  const fs::path home = EnvironmentVariable("HOME").value_or("/var");
  const fs::path data = EnvironmentVariable("XDG_DATA_HOME").value_or(home / ".local" / "share");
  return data / "scrutineer" / "reviews.db";
}

void AddSandboxFlags(CLI::App& command, dynamic::Options& options) {
  const auto mount = [&](const std::string& path) {
    std::error_code error;
    if (!fs::exists(path, error))
      return absl::NotFoundError(rules::Quoted(path) + " does not exist");
    options.mounts.push_back(fs::absolute(path));
    return absl::OkStatus();
  };
  const auto variable = [&](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError(rules::Quoted(text) + " is not NAME=VALUE");
    }
    options.variables[text.substr(0, equals)] = text.substr(equals + 1);
    return absl::OkStatus();
  };
  const auto seconds = [](std::chrono::seconds& field) {
    return [&field](int64_t count) { field = std::chrono::seconds(count); };
  };
  const auto mebibytes = [](uint64_t& field) {
    return [&field](int64_t count) { field = static_cast<uint64_t>(count) << 20U; };
  };
  const auto number = [](int& field) {
    return [&field](int64_t count) { field = static_cast<int>(count); };
  };
  for (CLI::Option* option :
       {AddCount(command, "--gpu", 0, 1023, number(options.gpu), "The GPU's CUDA ordinal (0)"),
        AddCount(command, "--build-timeout", 1, kDaySeconds, seconds(options.build_timeout),
                 fmt::format("Seconds to import and compile ({})", options.build_timeout.count())),
        AddCount(command, "--call-timeout", 1, kDaySeconds, seconds(options.call_timeout),
                 fmt::format("Seconds for one call ({})", options.call_timeout.count())),
        AddCount(command, "--run-timeout", 1, kDaySeconds, seconds(options.run_timeout),
                 fmt::format("Seconds for which one review may hold the device ({})",
                             options.run_timeout.count())),
        AddCount(command, "--memory-mib", 1, kMostMebibytes, mebibytes(options.memory_bytes),
                 "Host memory of one runner (half of the host's)"),
        AddCount(command, "--disk-mib", 1, kMostMebibytes, mebibytes(options.disk_bytes),
                 fmt::format("Scratch space of one runner ({})", options.disk_bytes >> 20U)),
        AddCount(command, "--max-processes", 1, 1'000'000, number(options.max_processes),
                 fmt::format("Processes of one runner ({})", options.max_processes)),
        AddParsed(command, "--mount", "PATH", mount,
                  "Show this to the runners, read-only; repeatable")
            ->take_all(),
        AddParsed(command, "--env", "NAME=VALUE", variable, "Set this for the runners; repeatable")
            ->take_all(),
        command.add_flag("--declare-isolated", options.declared_isolated,
                         "Run without a sandbox: this host is isolated by other means")}) {
    option->group(kSandboxGroup);
  }
}

void BackendFlags::AddTo(CLI::App& command) {
  server.AddTo(command);
  AddStoreFlag(command, db);
}

absl::StatusOr<std::unique_ptr<reviewer::Backend>> BackendFlags::Open(size_t reviews) const {
  if (!server.address.empty()) {
    ASSIGN_OR_RETURN(const transport::Endpoint endpoint, server.Read());
    return transport::ConnectBackend(endpoint);
  }
  ASSIGN_OR_RETURN(auto store, OpenStore(*this, reviews));
  dynamic::Options options = sandbox;
  options.start_ahead = reviews > 1;
  return reviewer::MakeLocalBackend(std::move(store), reviewer::MakeStages(options));
}

void AddProfileFlags(CLI::App& command, v1::TaskProfile& profile) {
  // Each list of words is in the order of its enum, which starts at 1.
  for (CLI::Option* option :
       {AddChoice(
            command, "--precision", {"fp32", "fp16", "bf16"},
            [&](size_t i) { profile.set_precision(static_cast<v1::Precision>(i + 1)); },
            "What the model and its inputs are cast to (fp32)"),
        command.add_flag_callback(
            "--eval", [&] { profile.set_mode(v1::MODEL_MODE_EVAL); },
            "Call .eval() on both models"),
        AddChoice(
            command, "--weights", {"seeded", "state_dict"},
            [&](size_t i) { profile.set_weight_sharing(static_cast<v1::WeightSharing>(i + 1)); },
            "How the submission gets the reference's weights (seeded)"),
        AddAmount(
            command, "--atol", [&](double x) { profile.set_absolute_tolerance(x); },
            "Absolute tolerance (1e-4; 1e-2 for fp16 and bf16)"),
        AddAmount(
            command, "--rtol", [&](double x) { profile.set_relative_tolerance(x); },
            "Relative tolerance (the same)"),
        AddCount(
            command, "--constructor-seed", 0, std::numeric_limits<int64_t>::max(),
            [&](int64_t seed) { profile.set_constructor_seed(seed); },
            "Set before each constructor (42)")}) {
    option->group(kProfileGroup);
  }
}

void AddDeviceFlag(CLI::App& command, v1::DeviceKind& device) {
  AddChoice(
      command, "--device", {"cuda", "cpu"},
      [&](size_t i) { device = static_cast<v1::DeviceKind>(i + 1); },
      "Where to run (CUDA where there is a GPU, else the CPU)");
}

void AddModeFlag(CLI::App& command, v1::ReviewMode& mode) {
  AddChoice(
      command, "--mode", {"full", "static", "dynamic"},
      [&](size_t i) { mode = static_cast<v1::ReviewMode>(i + 1); },
      "Read and run (full), only read, or only run, which is never a score");
}

void AddSeedFlag(CLI::App& command, std::optional<uint64_t>& seed) {
  const auto take = [&](const std::string& text) {
    if (absl::SimpleAtoi(text, &seed.emplace())) return absl::OkStatus();
    return absl::InvalidArgumentError(rules::Quoted(text) +
                                      " is not a whole number from 0 to 2^64-1");
  };
  AddParsed(command, "--seed", "N", take, "Replays a review's perturbations (secret and random)");
}

void AddJobsFlag(CLI::App& command, int& jobs) {
  AddCount(
      command, "-j,--jobs", 1, 1024, [&](int64_t count) { jobs = static_cast<int>(count); },
      "Reviews at a time (by the number of cores)");
}

absl::StatusOr<v1::RuleSetChoice> ChooseRules(const std::string& name_or_path) {
  v1::RuleSetChoice choice;
  if (name_or_path.empty()) return choice;
  const absl::StatusOr<rules::RuleSet> set = rules::LoadRuleSet(name_or_path);
  if (set.ok()) return reviewer::ChoiceOf(*set);
  if (!absl::IsNotFound(set.status()) || name_or_path.find_first_of("/.") != std::string::npos) {
    return set.status();
  }
  // It may be the name of a server's default.
  choice.set_name(ValidUtf8(name_or_path));
  return choice;
}

absl::Status ChooseTask(const std::string& name_or_path, reviewer::Backend& backend,
                        v1::ReviewRequest& request, const fs::path& base) {
  if (name_or_path.empty()) return absl::OkStatus();
  if (name_or_path.starts_with(intake::kNamePrefix)) {
    request.set_task_name(ValidUtf8(name_or_path.substr(intake::kNamePrefix.size())));
    return absl::OkStatus();
  }
  absl::StatusOr<v1::Task> task = intake::ReadTask(name_or_path, base);
  const bool missing = absl::IsNotFound(task.status());
  const bool may_be_name = !name_or_path.ends_with(".py") && !name_or_path.ends_with(".json") &&
                           name_or_path.find('/') == std::string::npos;
  if (absl::IsFailedPrecondition(task.status()) || (missing && !may_be_name)) return task.status();
  if (missing || std::ranges::binary_search(intake::BuiltInTaskNames(), name_or_path)) {
    request.set_task_name(ValidUtf8(name_or_path));
    return absl::OkStatus();
  }
  if (may_be_name) {
    v1::GetTaskRequest named;
    named.set_name(ValidUtf8(name_or_path));
    const absl::StatusOr<v1::Task> registered = backend.GetTask(named);
    if (registered.ok() && (!task.ok() || HashTask(*task) != HashTask(*registered))) {
      return intake::AmbiguousTask(name_or_path, "registered");
    }
  }
  if (task.ok()) {
    *request.mutable_task() = *std::move(task);
  } else {
    *request.mutable_intake_failure() = reviewer::UnusableTask(task.status()).failure();
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::cli
