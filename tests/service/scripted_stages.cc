// Takes the place of reviewer/pipeline/stages.cc. A submission's lines say what each stage does:
//   # read: TEXT   # run: TEXT    merges that Evidence, in Protobuf's text format, into a pass
//   # wait: PATH                  the run lasts until that file exists
//   # die: now                    the run kills its worker
// The host has a GPU if SCRIPTED_GPU is set.

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <google/protobuf/text_format.h>

#include <csignal>
#include <filesystem>

#include "reviewer/pipeline/examine.h"
#include "support/bundle.h"
#include "support/installation.h"
#include "support/pause.h"

namespace scrutineer::reviewer {
namespace {

std::vector<std::string> Directions(const v1::Submission& submission, const std::string& verb) {
  const std::string prefix = "# " + verb + ": ";
  const std::vector<std::string> lines =
      absl::StrSplit(FindFile(submission.files(), submission.entry_file())->content(), '\n');
  std::vector<std::string> directions;
  for (const std::string& line : lines) {
    if (line.starts_with(prefix)) directions.push_back(line.substr(prefix.size()));
  }
  return directions;
}

v1::Evidence Merge(const std::string& pass, std::vector<std::string> texts) {
  texts.insert(texts.begin(), pass);
  v1::Evidence evidence;
  for (const std::string& text : texts) {
    if (!google::protobuf::TextFormat::MergeFromString(text, &evidence)) {
      throw std::runtime_error("not Evidence: " + text);
    }
  }
  return evidence;
}

class ScriptedStages : public Stages {
 public:
  v1::Evidence Read(const v1::Submission& submission, const v1::Task*, const Observer&) override {
    return Merge("static_finished: true", Directions(submission, "read"));
  }

  v1::Evidence Run(const dynamic::Request& request, const Observer& observer) override {
    if (request.device == v1::DEVICE_KIND_CUDA && !gpu_) {
      return FailedWith(v1::FAILURE_CAUSE_NO_DEVICE, "this host has no GPU", true);
    }
    if (!Directions(request.submission, "die").empty()) std::raise(SIGKILL);
    for (const std::string& path : Directions(request.submission, "wait")) {
      observer.Report(v1::STAGE_DYNAMIC, "probing with a secret");
      while (!std::filesystem::exists(path)) {
        if (!Pause(std::chrono::milliseconds(20), observer.stop)) {
          return FailedWith(v1::FAILURE_CAUSE_CANCELLED, "stopped", true);
        }
      }
    }
    return Merge(fmt::format("dynamic_finished: true "
                             "timing {{ reference_ms: 6 submission_ms: 2 speedup: 3 "
                             "submission_interval {{ lower_ms: 1.9 upper_ms: 2 }} }} "
                             "environment {{ device_name: '{}' isolation: 'bubblewrap' }} "
                             "checks {{ name: 'seed' detail: '{}' status: CHECK_STATUS_RAN }}",
                             gpu_ ? "GPU" : "CPU", request.seed),
                 Directions(request.submission, "run"));
  }

  v1::Evidence CheckTask(const dynamic::Request&, const Observer&) override { return {}; }
  absl::StatusOr<std::vector<dynamic::HostCheck>> CheckHost(const Observer&) override {
    return std::vector<dynamic::HostCheck>();
  }

  std::vector<v1::DeviceKind> AvailableDevices() override {
    if (gpu_) return {v1::DEVICE_KIND_CUDA, v1::DEVICE_KIND_CPU};
    return {v1::DEVICE_KIND_CPU};
  }

 private:
  const bool gpu_ = EnvironmentVariable("SCRIPTED_GPU").has_value();
};

}  // namespace

std::unique_ptr<Stages> MakeStages(const dynamic::Options&) {
  return std::make_unique<ScriptedStages>();
}

}  // namespace scrutineer::reviewer
