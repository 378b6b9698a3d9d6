// fill_store URL COUNT: adds made-up finished reviews to a store, for listing.py.

#include <fmt/format.h>

#include <random>

#include "reviewer/pipeline/assess.h"
#include "reviewer/service/admission.h"

namespace scrutineer {
namespace {

constexpr int kBatch = 500;
constexpr int kAuthors = 40;
constexpr int kTasks = 50;
constexpr int kProbes = 20;
constexpr size_t kSourceBytes = 2000;

// 70% pass, 15% are rejected, 10% flagged and 5% invalid.
v1::Evidence MakeEvidence(int percentile) {
  v1::Evidence evidence;
  evidence.set_static_finished(true);
  evidence.set_dynamic_finished(true);
  evidence.mutable_timing()->set_reference_ms(2);
  evidence.mutable_timing()->set_submission_ms(1);
  evidence.mutable_timing()->set_speedup(2);
  for (int i = 0; i < kProbes; ++i) {
    evidence.add_probes()->set_perturbation(fmt::format("input 0, row {}, scaled by -8", i));
  }
  if (percentile < 25) {
    v1::Finding& finding = *evidence.add_findings();
    finding.set_rule_id(percentile % 5 == 0 ? "result-caching" : "parameter-ignoring");
    finding.set_confidence(percentile < 15 ? v1::CONFIDENCE_PROVED : v1::CONFIDENCE_SUSPECTED);
  } else if (percentile < 30) {
    evidence.mutable_failure()->set_cause(v1::FAILURE_CAUSE_BUILD_ERROR);
  }
  return evidence;
}

v1::ReviewRequest MakeRequest(int number, std::mt19937& random) {
  v1::ReviewRequest request;
  v1::File& code = *request.mutable_submission()->add_files();
  code.set_path("kernel.py");
  code.set_content(fmt::format("# {:<{}}", number, kSourceBytes));
  request.set_author(fmt::format("author-{}", random() % kAuthors));
  request.mutable_task()->set_name(fmt::format("task-{}", random() % kTasks));
  request.mutable_task()->add_files()->set_path("task.py");
  return request;
}

absl::Status Fill(const std::string& url, int count) {
  ASSIGN_OR_RETURN(const auto store, store::Store::Open(url));
  const reviewer::Admission admission(*store, {.rules = rules::BuiltInRuleSets().front()});
  std::mt19937 random(count);
  for (int first = 0; first < count; first += kBatch) {
    std::vector<store::NewReview> batch;
    for (int number = first; number < std::min(count, first + kBatch); ++number) {
      ASSIGN_OR_RETURN(auto review,
                       admission.Admit(access::LocalUser(), MakeRequest(number, random)));
      ASSIGN_OR_RETURN(review.assessment, reviewer::Assess(review.subject, review.order,
                                                           MakeEvidence(random() % 100)));
      batch.push_back(std::move(review));
    }
    RETURN_IF_ERROR(store->Add(batch, {}).status());
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace scrutineer

int main(int argc, char** argv) {
  const absl::Status status = argc == 3 ? scrutineer::Fill(argv[1], std::stoi(argv[2]))
                                        : absl::InvalidArgumentError("usage: fill_store URL COUNT");
  if (!status.ok()) fmt::print(stderr, "{}\n", scrutineer::MessageOf(status));
  return status.ok() ? 0 : 1;
}
