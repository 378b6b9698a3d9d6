#include "reviewer/telemetry/metrics.h"

#include <absl/strings/ascii.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace scrutineer::telemetry {
namespace {

template <typename Builder>
auto& Declare(prometheus::Registry& registry, Builder builder, const std::string& name,
              const std::string& help) {
  return builder.Name("scrutineer_" + name).Help(help).Register(registry);
}

std::string Label(const std::string& enumerator, std::string_view prefix) {
  return absl::AsciiStrToLower(enumerator.substr(prefix.size()));
}

}  // namespace

struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& calls =
      Declare(registry, prometheus::BuildCounter(), "calls_total", "gRPC calls that have ended.");
  prometheus::Counter& submitted = Declare(registry, prometheus::BuildCounter(),
                                           "reviews_submitted_total", "New reviews stored.")
                                       .Add({});
  prometheus::Family<prometheus::Counter>& finished = Declare(
      registry, prometheus::BuildCounter(), "reviews_finished_total", "Reviews given a verdict.");
  prometheus::Family<prometheus::Histogram>& seconds =
      Declare(registry, prometheus::BuildHistogram(), "review_seconds",
              "Time from submission to the first verdict.");
  prometheus::Counter& stale = Declare(registry, prometheus::BuildCounter(), "stale_results_total",
                                       "Results refused because their lease had ended.")
                                   .Add({});
  prometheus::Family<prometheus::Gauge>& jobs = Declare(
      registry, prometheus::BuildGauge(), "jobs", "Unfinished reviews in the store, by state.");
  prometheus::Gauge& store_up =
      Declare(registry, prometheus::BuildGauge(), "store_up", "Whether the store answers.").Add({});
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::CountCall(const std::string& method, const std::string& code) {
  families_->calls.Add({{"method", method}, {"code", code}}).Increment();
}

void Metrics::CountSubmitted() { families_->submitted.Increment(); }

void Metrics::CountFinished(v1::Verdict verdict, v1::ReviewMode mode, double seconds) {
  const std::string mode_label = Label(v1::ReviewMode_Name(mode), "REVIEW_MODE_");
  families_->finished
      .Add({{"verdict", Label(v1::Verdict_Name(verdict), "VERDICT_")}, {"mode", mode_label}})
      .Increment();
  const prometheus::Histogram::BucketBoundaries buckets = {0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000};
  families_->seconds.Add({{"mode", mode_label}}, buckets).Observe(seconds);
}

void Metrics::CountStaleResult() { families_->stale.Increment(); }

void Metrics::SetQueue(int64_t waiting, int64_t running) {
  families_->jobs.Add({{"state", "queued"}}).Set(static_cast<double>(waiting));
  families_->jobs.Add({{"state", "running"}}).Set(static_cast<double>(running));
}

void Metrics::SetStoreUp(bool up) { families_->store_up.Set(up ? 1 : 0); }

std::string Metrics::Text() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace scrutineer::telemetry
