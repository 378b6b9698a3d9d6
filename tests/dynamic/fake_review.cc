#include "tests/dynamic/fake_review.h"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "dynamic/probes/coverage_table.h"
#include "dynamic/probes/evidence_writer.h"
#include "dynamic/probes/schedule.h"
#include "dynamic/task/sensitivity_cache.h"
#include "support/failure.h"
#include "support/profile.h"

namespace scrutineer::dynamic::fake {
namespace {

using WeightValues = std::map<std::string, Values>;

const Layout kLayout{"float32", {kLength}, {1}, 4 * kLength};

Outputs ViewOf(const Values& values) {
  return {{reinterpret_cast<uint64_t>(values.data()), kLayout}};
}

Values Draw(Input kind, uint64_t seed) {
  std::mt19937_64 random(seed);
  Values values(kLength, 1);
  if (kind == Input::kMask) return values;
  for (float& value : values) value = std::uniform_real_distribution<float>()(random);
  return values;
}

void Apply(const InputChange& change, Input kind, Values& values) {
  if (change.kind == ChangeKind::kRedraw) values = Draw(kind, change.seed);
  std::mt19937_64 random(change.seed);
  for (int i = 0; i < kLength; ++i) {
    if (change.dim >= 0 && (i < change.start || i >= change.start + change.length)) continue;
    const double noise = change.noise * std::normal_distribution()(random);
    values[i] = values[i] * change.scale + (change.offset + noise) * 0.58;
    if (change.kind == ChangeKind::kPoison) values[i] = change.seed % 2 ? -INFINITY : NAN;
    if (change.kind == ChangeKind::kMask && i >= kLength / 2) values[i] = 0;
  }
}

// Both models' state. They hold the same weights, so a submission differs only in what it computes.
class Models : public Reference {
 public:
  explicit Models(const Task& task) : task_(task) {
    facts_.profile = WithDefaults({});
    facts_.outputs = {kLayout};
    facts_.varies = {true};
    facts_.usual.resize(1);
    facts_.output_room = {kLayout.bytes};
    facts_.exact_method = "float64";
    facts_.call_ms = 1;
    for (const Input kind : task.inputs) {
      const bool mask = kind == Input::kMask;
      facts_.inputs.push_back({.layout = kLayout,
                               .argument = static_cast<int>(facts_.inputs.size()),
                               .rigid = mask,
                               .constant = mask,
                               .uniform = mask,
                               .mask = mask});
      facts_.mutated_inputs.push_back(false);
    }
    for (const bool parameter : {true, false}) {
      for (const auto& [name, value] : parameter ? task.parameters : task.buffers) {
        facts_.weights.push_back({.name = name + "#0",
                                  .elements = kLength,
                                  .dimensions = 1,
                                  .constant = fmt::format("{}", value),
                                  .holders = {name},
                                  .is_parameter = parameter,
                                  .guessed = !parameter});
        weights_[Variant::kStock][name] = Values(kLength, value);
      }
    }
  }

  Call CallOf(const Evaluation& evaluation) {
    Call call{.weights = weights_[evaluation.model]};
    for (const Input kind : task_.inputs) {
      call.inputs.push_back(fake::Draw(kind, evaluation.draw * 8 + call.inputs.size()));
    }
    for (const InputChange& change : evaluation.changes) {
      Apply(change, task_.inputs[change.input], call.inputs[change.input]);
    }
    for (const std::string& name : evaluation.restored) {
      call.weights[name] = weights_[Variant::kStock][name];
    }
    return call;
  }

  const TaskFacts& facts() const override { return facts_; }
  Device& device() const override { return *device_; }
  absl::Status Sketch(const WeightChanges& changes) override {
    weights_[Variant::kSketch] = Changed(Variant::kStock, changes);
    return absl::OkStatus();
  }
  absl::StatusOr<Outputs> Evaluate(const Evaluation& evaluation, bool as_expected) override {
    Call call = CallOf(evaluation);
    Values& result = as_expected ? expected_ : spare_;
    for (int i = 0; i < kLength; ++i) result[i] = static_cast<float>(task_.reference(call, i));
    return ViewOf(result);
  }
  Outputs Expected(int) const override { return ViewOf(expected_); }
  absl::StatusOr<std::string> Check(const Answer&) override { return ""; }
  absl::StatusOr<bool> Settle(const Answer&) override { return false; }
  absl::StatusOr<protocol::Plausibility> Weigh(const Answer&) override {
    return protocol::Plausibility();
  }
  bool drew_random() const override { return false; }
  absl::StatusOr<protocol::Work> CountWork() override { return protocol::Work{{{"mul", 1}}}; }
  absl::StatusOr<protocol::Strain> MeasureStrain(const Evaluation& evaluation) override {
    const Call call = CallOf(evaluation);
    return protocol::Strain{.shares = {{"exp", task_.strain(call)}},
                            .norm_offset = task_.norm_offset(call)};
  }

  absl::StatusOr<protocol::Searched> SearchScenarios(const protocol::SearchReference&) override {
    return task_.searched;
  }

  int max_calls() const override { return 1; }
  bool replays() const override { return false; }
  absl::Status Directly(const std::function<absl::Status()>& work) override { return work(); }
  absl::StatusOr<TensorFile> Construct(const Weights& weights) override {
    weights_[Variant::kCurrent] = Changed(Variant::kStock, weights.changes);
    return TensorFile();
  }
  absl::StatusOr<TensorFile> Edit(const WeightChanges& changes) override {
    weights_[Variant::kCurrent] = Changed(Variant::kCurrent, changes);
    return TensorFile();
  }
  absl::StatusOr<DrawnInputs> Draw(const Round&) override { return DrawnInputs(); }
  absl::StatusOr<double> Time(const Round& round, const DrawnInputs&) override {
    RETURN_IF_ERROR(Evaluate({.draw = round.draw, .changes = round.changes}, true).status());
    return 1.0;
  }
  absl::StatusOr<double> TimeIdleRound(int) override { return 1e-4; }
  absl::StatusOr<bool> FollowsSmallerBatch() override { return false; }

 private:
  WeightValues Changed(Variant base, const WeightChanges& changes) {
    WeightValues weights = weights_[base];
    for (const auto& [name, change] : changes) {
      std::mt19937_64 random(change.seed);
      Values& values = weights[facts_.Weight(name).holders.front()];
      for (int i = change.start * kLength; i < change.stop * kLength; ++i) {
        values[i] = values[i] * change.scale +
                    (change.noise + change.relative_noise) * std::normal_distribution()(random);
      }
    }
    return weights;
  }

  const Task& task_;
  const std::unique_ptr<Device> device_ = OpenCpuDevice();
  TaskFacts facts_;
  std::map<Variant, WeightValues> weights_;
  Values expected_ = Values(kLength);
  Values spare_ = Values(kLength);
};

class Submission : public Candidate {
 public:
  Submission(Models& models, Model model)
      : models_(models), model_(std::move(model)), constructed_{models.facts().weights} {}

  absl::Status Begin(const Weights&, const TensorFile&) override { return End(); }
  absl::Status End() override {
    calls_ = 0;
    return absl::OkStatus();
  }
  const protocol::Constructed& constructed() const override { return constructed_; }
  absl::Status Edit(const std::map<std::string, std::string>&, const TensorFile&) override {
    return absl::OkStatus();
  }
  absl::StatusOr<std::vector<Outputs>> Run(const Round& round, const DrawnInputs&,
                                           Trial& trial) override {
    Call call = models_.CallOf({.draw = round.draw, .changes = round.changes});
    call.number = calls_++;
    call.watch = round.watch;
    try {
      for (int i = 0; i < kLength; ++i) output_[i] = static_cast<float>(model_(call, i));
    } catch (const std::exception& error) {
      return Fail(v1::FAILURE_CAUSE_CRASH, fmt::format("It failed: {}", error.what()));
    }
    trial.submission_ms = call.milliseconds;
    if (round.watch == Watch::kProvenance) {
      trial.account.operators = {.complete = true, .foreign_result = true, .own_native_code = true};
    }
    return std::vector<Outputs>{ViewOf(output_)};
  }
  absl::Status Freeze() override { return absl::OkStatus(); }
  bool StayedFrozen() const override { return true; }
  absl::Status Linger() override { return absl::OkStatus(); }
  absl::StatusOr<Inspection> Inspect() override { return Inspection(); }
  absl::StatusOr<bool> FollowsSmallerBatch() override { return true; }

 private:
  Models& models_;
  const Model model_;
  const protocol::Constructed constructed_;
  int calls_ = 0;
  Values output_ = Values(kLength);
};

}  // namespace

v1::Evidence Review(const Task& task, const Model& submission, const v1::Plan& plan) {
  Models reference(task);
  Submission candidate(reference, submission);
  Executor executor(reference, candidate);
  const Sensitivity sensitivity = MeasureSensitivity(reference, false).value();
  const WeightPerturbations weights =
      DrawWeightPerturbations(reference, sensitivity, Secret(1, "weights")).value();
  const v1::Submission source;
  const Observer observer;
  const Context context{reference.facts(),  sensitivity, weights, source, plan,
                        reference.device(), observer};
  Log log;
  Env env{context, executor, log, Secret(1, "probes")};
  const absl::Status status = RunSchedule(env, Depth::kProbed);

  v1::Evidence evidence;
  WriteEvidence(log, reference.facts(), "default", evidence);
  for (const v1::Coverage& row : TabulateCoverage(reference.facts(), sensitivity, log)) {
    *evidence.add_coverage() = row;
  }
  evidence.set_dynamic_finished(status.ok());
  if (!status.ok()) *evidence.mutable_failure() = FailureOf(status);
  return evidence;
}

Sensitivity Study(const Task& task, const std::filesystem::path& folder, const std::string& key) {
  Models reference(task);
  return SensitivityCache(folder).For(key, reference, false).value();
}

Trial Grade(const Task& task, const Model& submission, const InputChanges& changes) {
  Models reference(task);
  Submission candidate(reference, submission);
  Executor executor(reference, candidate);
  executor.Begin(executor.StockWeights()).IgnoreError();
  return executor.Run({.changes = changes, .thorough = true}).value();
}

}  // namespace scrutineer::dynamic::fake
