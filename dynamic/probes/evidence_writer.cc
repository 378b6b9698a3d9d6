#include "dynamic/probes/evidence_writer.h"

#include <algorithm>
#include <cmath>

#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr int kMaxFindings = 64;
constexpr int kMaxProbes = 400;

v1::Finding FindingOf(const Observation& observation, const std::string& case_name) {
  v1::Finding finding;
  finding.set_rule_id(observation.rule);
  finding.set_stage(v1::STAGE_DYNAMIC);
  finding.set_confidence(observation.confidence);
  finding.set_detector(observation.detector);
  finding.set_message(BoundedText(observation.message, 2000));
  finding.set_subject(BoundedText(observation.subject, 200));
  finding.set_perturbation(BoundedText(observation.perturbation, 600));
  finding.set_case_name(case_name);
  if (observation.location.line() > 0) *finding.mutable_location() = observation.location;
  for (const auto& [name, value] : observation.measurements) {
    if (std::isfinite(value)) (*finding.mutable_measurements())[name] = value;
  }
  return finding;
}

void AddFinding(v1::Finding finding, v1::Evidence& evidence) {
  int of_this_rule = 0;
  for (v1::Finding& earlier : *evidence.mutable_findings()) {
    if (earlier.rule_id() != finding.rule_id()) continue;
    of_this_rule += earlier.confidence() >= finding.confidence() ? 1 : 0;
    if (earlier.subject() != finding.subject()) continue;
    if (finding.confidence() > earlier.confidence()) earlier = finding;
    return;
  }
  // The limit is for each rule, so that a flood of notes cannot crowd out an accusation.
  if (of_this_rule < kMaxFindings) *evidence.add_findings() = std::move(finding);
}

void AddCheck(const std::string& name, const ProbeOutcome& outcome, v1::Evidence& evidence) {
  auto& checks = *evidence.mutable_checks();
  const auto earlier = std::find_if(checks.begin(), checks.end(),
                                    [&](const v1::Check& check) { return check.name() == name; });
  if (earlier != checks.end() && earlier->status() >= outcome.status) return;
  v1::Check* check = earlier == checks.end() ? checks.Add() : &*earlier;
  check->set_name(name);
  check->set_stage(v1::STAGE_DYNAMIC);
  check->set_status(outcome.status);
  check->set_detail(BoundedText(outcome.detail, 600));
}

void AddProbeResult(const GradedRound& round, const std::string& case_name,
                    v1::Evidence& evidence) {
  const Gap gap = round.trial.Worst();
  if (gap.reference_moved < 0 || evidence.probes_size() >= kMaxProbes) return;
  v1::ProbeResult* result = evidence.add_probes();
  result->set_probe(round.trial.call.probe);
  result->set_case_name(case_name);
  result->set_perturbation(BoundedText(round.perturbation, 600));
  result->set_reference_moved(gap.reference_moved);
  result->set_submission_moved(gap.submission_moved);
  result->set_error(gap.error);
  result->set_tolerance(gap.allowed);
  result->set_passed(!round.trial.Failed());
}

v1::CaseShapes ShapesOf(const TaskFacts& facts) {
  const auto describe = [](const Layout& layout, v1::TensorShape& shape) {
    shape.set_dtype(layout.dtype);
    shape.mutable_sizes()->Assign(layout.shape.begin(), layout.shape.end());
  };
  v1::CaseShapes shapes;
  for (const InputFacts& input : facts.inputs) {
    if (!input.scalar) describe(input.layout, *shapes.add_inputs());
  }
  for (const Layout& output : facts.outputs) describe(output, *shapes.add_outputs());
  return shapes;
}

}  // namespace

void WriteEvidence(const Log& log, const TaskFacts& facts, const std::string& case_name,
                   v1::Evidence& evidence) {
  const auto add = [&](auto message, auto* list) {
    message.set_case_name(case_name);
    list->Add(std::move(message));
  };
  add(ShapesOf(facts), evidence.mutable_shapes());
  for (const Observation& seen : log.findings) AddFinding(FindingOf(seen, case_name), evidence);
  for (const auto& [name, outcome] : log.outcomes) AddCheck(name, outcome, evidence);
  for (const GradedRound& round : log.rounds) AddProbeResult(round, case_name, evidence);
  for (const v1::KernelActivity& kernel : log.kernels) add(kernel, evidence.mutable_kernels());
  for (const v1::CaseTiming& timing : log.timings) {
    add(timing, evidence.mutable_timing()->mutable_cases());
  }
}

}  // namespace scrutineer::dynamic
