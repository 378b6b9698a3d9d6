#pragma once

#include <map>
#include <string>

#include "dynamic/bench/round.h"
#include "dynamic/bench/task_facts.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::dynamic {

struct Observation {
  std::string rule;
  v1::Confidence confidence = v1::CONFIDENCE_PROVED;
  std::string detector;
  std::string message;
  std::string subject;
  std::string perturbation;
  std::map<std::string, double> measurements;
  v1::Location location;
};

// The numbers of a gap, as a finding's measurements.
std::map<std::string, double> MeasurementsOf(const Gap& gap);

// Writes one case's results into the evidence, which must outlive it.
class Report {
 public:
  Report(v1::Evidence& evidence, std::string case_name)
      : evidence_(evidence), case_name_(std::move(case_name)) {}

  // Only the first finding for a rule and subject is kept, unless a later one is surer.
  void Add(const Observation& observation);
  bool Has(const std::string& rule) const;
  void Clear(const std::string& rule, const std::string& probe, const std::string& subject = "");
  // A check keeps the least complete status that it has been given.
  void Cover(const std::string& name, v1::CheckStatus status, const std::string& detail = "");
  void AddProbe(const std::string& probe, const std::string& perturbation, const Trial& trial);
  void AddShapes(const TaskFacts& facts);
  void AddKernel(v1::KernelActivity kernel);
  void AddTiming(v1::CaseTiming timing);

 private:
  v1::Evidence& evidence_;
  std::string case_name_;
};

}  // namespace scrutineer::dynamic
