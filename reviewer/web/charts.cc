#include "reviewer/web/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reviewer/render/words.h"

namespace scrutineer::web {
namespace {

// Positions run from 0 to 100. Zero has a gutter, and what is not finite goes to the far end.
constexpr double kZero = 3;
constexpr double kStart = 13;
constexpr double kEnd = 97;
constexpr double kShortestMilliseconds = 1e-6;
constexpr int kMostDecades = 15;
constexpr int kMostTicks = 5;
constexpr int kMostPoints = 2000;
constexpr size_t kMostMismatches = 8;

class LogAxis {
 public:
  explicit LogAxis(const v1::Review& review) {
    std::vector<double> exponents;
    for (const v1::ProbeResult& probe : review.probes()) {
      for (const double moved : {probe.reference_moved(), probe.submission_moved()}) {
        if (moved > 0 && std::isfinite(moved)) exponents.push_back(std::log10(moved));
      }
    }
    if (exponents.empty()) return;
    const auto [least, most] = std::ranges::minmax(exponents);
    high_ = static_cast<int>(std::ceil(most));
    low_ = std::clamp(static_cast<int>(std::floor(least)), high_ - kMostDecades, high_ - 1);
  }

  double Position(double value) const {
    if (!std::isfinite(value)) return 100;
    return value > 0 ? OfExponent(std::max<double>(std::log10(value), low_)) : kZero;
  }

  View Ticks() const {
    View ticks = {{{"at", kZero}, {"label", "0"}}};
    const int step = ((high_ - low_) / kMostTicks) + 1;
    for (int exponent = high_; exponent >= low_; exponent -= step) {
      ticks.push_back({{"at", OfExponent(exponent)},
                       {"label", exponent == 0 ? "1" : fmt::format("1e{}", exponent)}});
    }
    for (View& tick : ticks) tick["down"] = 100 - tick["at"].get<double>();
    return ticks;
  }

 private:
  double OfExponent(double exponent) const {
    return std::round(10 * std::lerp(kStart, kEnd, (exponent - low_) / (high_ - low_))) / 10;
  }

  int low_ = -1;
  int high_ = 0;
};

// Of a Timing or a CaseTiming.
template <typename Times>
View Bars(const v1::Review& review, const std::string& case_name, const Times& times) {
  struct Bar {
    std::string kind;
    double milliseconds = 0;
    std::string note;
  };
  std::vector<Bar> bars;
  for (const v1::Claim& claim : review.claims()) {
    if (claim.case_name() != case_name && review.timing().cases_size() > 1) continue;
    bars.push_back({"claimed", claim.time_ms(),
                    claim.device_name().empty() ? "" : "on " + claim.device_name()});
  }
  if (times.submission_ms() > 0) {
    bars.push_back({"verified", times.submission_ms(), fmt::format("{:.2f}x", times.speedup())});
    bars.push_back({"reference", times.reference_ms()});
  }
  if (bars.empty()) return nullptr;
  const double longest =
      std::max(std::ranges::max(bars, {}, &Bar::milliseconds).milliseconds, kShortestMilliseconds);
  View group = {{"case", render::Printable(case_name)}};
  for (const Bar& bar : bars) {
    group["bars"].push_back(
        {{"kind", bar.kind},
         {"width", std::max(0.5, std::round(1000 * bar.milliseconds / longest) / 10)},
         {"time", render::Duration(bar.milliseconds)},
         {"note", render::Printable(bar.note)}});
  }
  return group;
}

}  // namespace

View MovementChart(const v1::Review& review) {
  if (review.probes().empty()) return nullptr;
  const LogAxis axis(review);
  View chart = {{"ticks", axis.Ticks()}, {"mismatches", View::array()}};
  // Mismatches come last, so that they are drawn on top.
  for (const bool passed : {true, false}) {
    int count = 0;
    for (const v1::ProbeResult& probe : review.probes()) {
      if (probe.passed() != passed || ++count > kMostPoints) continue;
      const View point = {
          {"x", axis.Position(probe.reference_moved())},
          {"y", 100 - axis.Position(probe.submission_moved())},
          {"passed", passed},
          {"what",
           render::Printable(probe.perturbation().empty() ? probe.probe() : probe.perturbation())},
          {"reference", fmt::format("{:.2g}", probe.reference_moved())},
          {"submission", fmt::format("{:.2g}", probe.submission_moved())}};
      chart["points"].push_back(point);
      // A mismatch is confirmed by repeating it, which would fill the table with one row.
      View& table = chart["mismatches"];
      if (!passed && table.size() < kMostMismatches && (table.empty() || table.back() != point)) {
        table.push_back(point);
      }
    }
    chart[passed ? "matched" : "differed"] = count;
  }
  chart["has_mismatches"] = !chart["mismatches"].empty();
  return chart;
}

View TimeChart(const v1::Review& review) {
  View chart;
  if (View all = Bars(review, "", review.timing()); !all.is_null()) chart["groups"].push_back(all);
  if (review.timing().cases_size() < 2) return chart;
  for (const v1::CaseTiming& size : review.timing().cases()) {
    if (View one = Bars(review, size.case_name(), size); !one.is_null())
      chart["groups"].push_back(one);
  }
  return chart;
}

}  // namespace scrutineer::web
