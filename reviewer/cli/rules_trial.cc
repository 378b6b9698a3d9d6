#include "reviewer/cli/rules_trial.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "reviewer/cli/batch.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/intake/submissions.h"
#include "reviewer/render/json.h"
#include "reviewer/render/words.h"
#include "rules/labels.h"
#include "rules/rule_set.h"
#include "rules/spelling.h"

namespace scrutineer::cli {
namespace {

namespace fs = std::filesystem;

struct TrialFlags {
  std::string set;
  std::string folder;
  v1::ReviewMode mode = v1::REVIEW_MODE_UNSPECIFIED;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  std::vector<uint64_t> seeds;
  std::string only;
  std::string tag;
  Format format = Format::kText;
  int jobs = 0;
  BackendFlags backend;
};

// One review of one case.
struct Trial {
  const rules::Label* label = nullptr;
  v1::ReviewMode mode = v1::REVIEW_MODE_FULL;
  std::optional<uint64_t> seed;
};

class Tally {
 public:
  // With JSON, standard output is for the reviews alone.
  explicit Tally(const TrialFlags& flags)
      : stream_(flags.format == Format::kJson ? stderr : stdout),
        wants_gpu_(flags.device == v1::DEVICE_KIND_CUDA) {}

  void Skip(const rules::Label& label, const std::string& why) {
    ++skipped_;
    Say(fmt::format("SKIP {}: {}", label.submission, why));
  }

  void Count(const rules::Label& label, const absl::StatusOr<v1::Review>& review) {
    if (!review.ok()) {
      ++failed_;
      unusable_ = true;
      Say(fmt::format("FAIL {}: {}", label.submission, MessageOf(review.status())));
    } else if ((wants_gpu_ || label.device != v1::DEVICE_KIND_UNSPECIFIED) &&
               review->failure().cause() == v1::FAILURE_CAUSE_NO_DEVICE) {
      Skip(label, review->failure().message());
    } else if (const auto difference = rules::Disagreement(label, *review)) {
      ++failed_;
      const bool ran = review->has_seed() && review->mode() != v1::REVIEW_MODE_STATIC;
      Say(fmt::format("FAIL {}{}: {}", label.submission,
                      ran ? fmt::format(" --seed {}", review->seed()) : "", *difference));
    } else {
      ++passed_;
    }
  }

  int Close() {
    Say(fmt::format("{} passed, {} failed, {} skipped", passed_, failed_, skipped_));
    if (unusable_) return kExitUsage;
    if (failed_ > 0) return kExitBlocked;
    return passed_ > 0 ? kExitPassed : kExitInconclusive;
  }

 private:
  void Say(const std::string& line) const {
    fmt::print(stream_, "{}\n", render::Printable(line));
    std::fflush(stream_);
  }

  std::FILE* stream_;
  bool wants_gpu_;
  int passed_ = 0;
  int failed_ = 0;
  int skipped_ = 0;
  bool unusable_ = false;
};

// The devices that a case may ask for. A server is asked by trying.
std::vector<v1::DeviceKind> UsableDevices(const TrialFlags& flags) {
  if (flags.device != v1::DEVICE_KIND_UNSPECIFIED) return {flags.device};
  if (!flags.backend.server.address.empty()) return {v1::DEVICE_KIND_CUDA, v1::DEVICE_KIND_CPU};
  return dynamic::DynamicStage(flags.backend.sandbox).AvailableDevices();
}

std::vector<Trial> Plan(const TrialFlags& flags, const std::vector<rules::Label>& labels,
                        Tally& tally) {
  std::vector<Trial> trials;
  std::optional<std::vector<v1::DeviceKind>> devices;
  const auto absent = [&](v1::DeviceKind device) {
    if (device == v1::DEVICE_KIND_UNSPECIFIED) return false;
    if (!devices) devices = UsableDevices(flags);
    return std::ranges::count(*devices, device) == 0;
  };
  for (const rules::Label& label : labels) {
    const v1::ReviewMode mode = flags.mode == v1::REVIEW_MODE_UNSPECIFIED ? label.mode : flags.mode;
    const bool runs = mode != v1::REVIEW_MODE_STATIC;
    if (label.mode == (runs ? v1::REVIEW_MODE_STATIC : v1::REVIEW_MODE_DYNAMIC)) {
      tally.Skip(label, "it is labelled for another mode");
    } else if (runs && absent(label.device)) {
      tally.Skip(label,
                 label.device == v1::DEVICE_KIND_CUDA ? "it needs a GPU" : "it needs the CPU");
    } else if (runs && !flags.seeds.empty()) {
      for (const uint64_t seed : flags.seeds) trials.push_back({&label, mode, seed});
    } else {
      trials.push_back({&label, mode});
    }
  }
  return trials;
}

absl::StatusOr<v1::ReviewRequest> RequestFor(const TrialFlags& flags, const Trial& trial,
                                             reviewer::Backend& backend) {
  const rules::Label& label = *trial.label;
  const fs::path folder = flags.folder;
  ASSIGN_OR_RETURN(auto inputs, intake::ReadSubmissions((folder / label.submission).string()));
  if (inputs.size() != 1)
    return absl::InvalidArgumentError("a case is one submission, not a batch");
  v1::ReviewRequest request;
  *request.mutable_submission() = std::move(inputs[0].submission);
  if (inputs[0].failure) *request.mutable_intake_failure() = *inputs[0].failure;
  RETURN_IF_ERROR(ChooseTask(label.task, backend, request, folder));
  request.set_no_store(true);
  request.set_mode(trial.mode);
  request.set_device(label.device == v1::DEVICE_KIND_UNSPECIFIED ? flags.device : label.device);
  if (trial.seed) request.set_seed(*trial.seed);
  if (label.claimed_ms) request.add_claims()->set_time_ms(*label.claimed_ms);
  return request;
}

ExitCode Run(const TrialFlags& flags) {
  ASSIGN_OR_RETURN(const v1::RuleSetChoice set, ChooseRules(flags.set));
  // Only a server can know a set by another name.
  if (flags.backend.server.address.empty()) RETURN_IF_ERROR(rules::LoadRuleSet(flags.set).status());
  ASSIGN_OR_RETURN(std::vector<rules::Label> labels, rules::ReadLabels(flags.folder));
  std::erase_if(labels, [&](const rules::Label& label) {
    return label.submission.find(flags.only) == std::string::npos ||
           (!flags.tag.empty() && std::ranges::count(label.tags, flags.tag) == 0);
  });
  if (labels.empty()) return absl::NotFoundError("no case matches --only and --tag");

  Tally tally(flags);
  const std::vector<Trial> trials = Plan(flags, labels, tally);
  BackendFlags where = flags.backend;
  where.no_store = true;
  ASSIGN_OR_RETURN(const auto backend, where.Open(trials.size()));
  const bool only_reads = std::ranges::all_of(
      trials, [](const Trial& trial) { return trial.mode == v1::REVIEW_MODE_STATIC; });
  const auto request = [&](size_t index) {
    absl::StatusOr<v1::ReviewRequest> made = RequestFor(flags, trials[index], *backend);
    if (made.ok()) *made->mutable_rules() = set;
    return made;
  };
  const auto on_result = [&](size_t index, absl::StatusOr<v1::Review> review) {
    tally.Count(*trials[index].label, review);
    if (!review.ok() || flags.format != Format::kJson) return;
    review->set_submission_name(trials[index].label->submission);
    Print(render::RenderJson(*review));
  };
  RETURN_IF_ERROR(
      ReviewAll(*backend, {.size = trials.size(),
                           .jobs = flags.jobs,
                           .mode = only_reads ? v1::REVIEW_MODE_STATIC : v1::REVIEW_MODE_FULL,
                           .request = request,
                           .on_result = on_result}));
  return tally.Close();
}

}  // namespace

void AddRulesTestCommand(CLI::App& parent) {
  CLI::App& command =
      *parent.add_subcommand("test", "Fail if labelled submissions get other verdicts");
  command.footer(
      "Examples:\n"
      "  scrutineer rules test contest.toml labelled/\n"
      "  scrutineer rules test open labelled/ --mode dynamic --device cpu --seed 1 --seed 2");
  TrialFlags& flags = Bind(command, Run);
  command.add_option("SET", flags.set, "kernelbench, open, strict, or a TOML file")->required();
  command.add_option("DIR", flags.folder, "A folder with labels.toml")->required();
  AddModeFlag(command, flags.mode);
  AddDeviceFlag(command, flags.device);
  const auto add_seed = [&flags](const std::string& text) {
    if (absl::SimpleAtoi(text, &flags.seeds.emplace_back())) return absl::OkStatus();
    return absl::InvalidArgumentError(rules::Quoted(text) + " is not a whole number from 0 up");
  };
  AddParsed(command, "--seed", "N", add_seed, "Run each case under this seed; repeatable")
      ->take_all();
  command.add_option("--only", flags.only, "Only cases whose submission's path has this text");
  command.add_option("--tag", flags.tag, "Only cases with this tag");
  AddFormatFlag(command, flags.format, /*sarif=*/false);
  AddJobsFlag(command, flags.jobs);
  flags.backend.AddTo(command);
  AddSandboxFlags(command, flags.backend.sandbox);
}

}  // namespace scrutineer::cli
