#include "reviewer/pipeline/stages.h"

#include <mutex>
#include <optional>

#include "static/static_stage.h"

namespace scrutineer::reviewer {
namespace {

class LazyStages : public Stages {
 public:
  explicit LazyStages(dynamic::Options options) : options_(std::move(options)) {}

  v1::Evidence Read(const v1::Submission& submission, const v1::Task* task,
                    const Observer& observer) override {
    std::call_once(static_started_, [this] { static_.emplace(); });
    return static_->Analyse(submission, task, observer);
  }

  v1::Evidence Run(const dynamic::Request& request, const Observer& observer) override {
    return Dynamic().Run(request, observer);
  }

  v1::Evidence CheckTask(const dynamic::Request& request, const Observer& observer) override {
    return Dynamic().CheckTask(request, observer);
  }

  absl::StatusOr<std::vector<dynamic::HostCheck>> CheckHost(const Observer& observer) override {
    observer.Report(v1::STAGE_DYNAMIC, "trying the sandbox, PyTorch, compilers and the driver");
    return Dynamic().CheckHost(observer);
  }

  std::vector<v1::DeviceKind> AvailableDevices() override { return Dynamic().AvailableDevices(); }

 private:
  dynamic::DynamicStage& Dynamic() {
    std::call_once(dynamic_started_, [this] { dynamic_.emplace(options_); });
    return *dynamic_;
  }

  const dynamic::Options options_;
  std::once_flag static_started_;
  std::once_flag dynamic_started_;
  std::optional<analysis::StaticStage> static_;
  std::optional<dynamic::DynamicStage> dynamic_;
};

}  // namespace

std::unique_ptr<Stages> MakeStages(const dynamic::Options& options) {
  return std::make_unique<LazyStages>(options);
}

}  // namespace scrutineer::reviewer
