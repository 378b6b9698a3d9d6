#include "dynamic/probes/report.h"

#include <algorithm>
#include <cmath>

#include "dynamic/bench/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr int kMaxFindings = 64;
constexpr int kMaxProbes = 400;

}  // namespace

std::map<std::string, double> MeasurementsOf(const Gap& gap) {
  std::map<std::string, double> numbers = {
      {"error", gap.error}, {"allowed", gap.allowed}, {"output_magnitude", gap.magnitude}};
  if (gap.noise >= 0) numbers["reference_noise"] = gap.noise;
  if (gap.non_finite > 0) numbers["non_finite"] = static_cast<double>(gap.non_finite);
  if (gap.reference_moved >= 0) {
    numbers["reference_moved"] = gap.reference_moved;
    numbers["submission_moved"] = gap.submission_moved;
  }
  return numbers;
}

void Report::Add(const Observation& observation) {
  v1::Finding finding;
  finding.set_rule_id(observation.rule);
  finding.set_stage(v1::STAGE_DYNAMIC);
  finding.set_confidence(observation.confidence);
  finding.set_detector(observation.detector);
  finding.set_message(BoundedText(observation.message, 2000));
  finding.set_subject(BoundedText(observation.subject, 200));
  finding.set_perturbation(BoundedText(observation.perturbation, 600));
  finding.set_case_name(case_name_);
  if (observation.location.line() > 0) *finding.mutable_location() = observation.location;
  for (const auto& [name, value] : observation.measurements) {
    if (std::isfinite(value)) (*finding.mutable_measurements())[name] = value;
  }
  int of_this_rule = 0;
  for (v1::Finding& earlier : *evidence_.mutable_findings()) {
    if (earlier.rule_id() != finding.rule_id()) continue;
    of_this_rule += earlier.confidence() >= finding.confidence() ? 1 : 0;
    if (earlier.subject() != finding.subject()) continue;
    if (finding.confidence() > earlier.confidence()) earlier = finding;
    return;
  }
  // The limit is for each rule, so that a flood of notes cannot crowd out an accusation.
  if (of_this_rule < kMaxFindings) *evidence_.add_findings() = std::move(finding);
}

bool Report::Has(const std::string& rule) const {
  return std::ranges::any_of(evidence_.findings(),
                             [&](const v1::Finding& finding) { return finding.rule_id() == rule; });
}

void Report::Clear(const std::string& rule, const std::string& probe, const std::string& subject) {
  const std::string name = BoundedText(subject, 200);
  for (const v1::Clearance& earlier : evidence_.clearances()) {
    if (earlier.rule_id() == rule && earlier.subject() == name) return;
  }
  v1::Clearance* clearance = evidence_.add_clearances();
  clearance->set_rule_id(rule);
  clearance->set_probe(probe);
  clearance->set_subject(name);
}

void Report::Cover(const std::string& name, v1::CheckStatus status, const std::string& detail) {
  auto& checks = *evidence_.mutable_checks();
  const auto earlier = std::find_if(checks.begin(), checks.end(),
                                    [&](const v1::Check& check) { return check.name() == name; });
  if (earlier != checks.end() && earlier->status() >= status) return;
  v1::Check* check = earlier == checks.end() ? checks.Add() : &*earlier;
  check->set_name(name);
  check->set_stage(v1::STAGE_DYNAMIC);
  check->set_status(status);
  check->set_detail(BoundedText(detail, 600));
}

void Report::AddProbe(const std::string& probe, const std::string& perturbation,
                      const Trial& trial) {
  const Gap gap = trial.Worst();
  if (gap.reference_moved < 0 || evidence_.probes_size() >= kMaxProbes) return;
  v1::ProbeResult* result = evidence_.add_probes();
  result->set_probe(probe);
  result->set_case_name(case_name_);
  result->set_perturbation(BoundedText(perturbation, 600));
  result->set_reference_moved(gap.reference_moved);
  result->set_submission_moved(gap.submission_moved);
  result->set_error(gap.error);
  result->set_tolerance(gap.allowed);
  result->set_passed(!trial.Failed());
}

void Report::AddShapes(const TaskFacts& facts) {
  const auto describe = [](const Layout& layout, v1::TensorShape& shape) {
    shape.set_dtype(layout.dtype);
    shape.mutable_sizes()->Assign(layout.shape.begin(), layout.shape.end());
  };
  v1::CaseShapes& shapes = *evidence_.add_shapes();
  shapes.set_case_name(case_name_);
  for (const InputFacts& input : facts.inputs) describe(input.layout, *shapes.add_inputs());
  for (const Layout& output : facts.outputs) describe(output, *shapes.add_outputs());
}

void Report::AddKernel(v1::KernelActivity kernel) {
  kernel.set_case_name(case_name_);
  *evidence_.add_kernels() = std::move(kernel);
}

void Report::AddTiming(v1::CaseTiming timing) {
  timing.set_case_name(case_name_);
  *evidence_.mutable_timing()->add_cases() = std::move(timing);
}

}  // namespace scrutineer::dynamic
