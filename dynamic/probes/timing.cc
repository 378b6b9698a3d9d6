#include "dynamic/probes/timing.h"

#include <algorithm>
#include <cmath>

#include "dynamic/task/regions.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kFewestRounds = 9;
// A round is long enough when its overhead is this share of it.
constexpr double kOverheadShare = 0.03;
// The reference makes each call too. Past this much of its time, a round gets only as many calls
// as keep a short kernel's score well within 25% of its time, and a longer one's within 5%.
constexpr double kCheapRoundMs = 50;
constexpr double kShortKernelShare = 0.15;
constexpr double kLongKernelShare = 0.05;
constexpr double kLongKernelMs = 1;
// A cheat could skip part of a round's overhead, and gains no more than this share by the credit.
constexpr double kMaxCreditShare = 0.1;

template <typename Predicate>
std::vector<Sample> Where(const std::vector<Sample>& samples, Predicate predicate) {
  std::vector<Sample> chosen;
  std::ranges::copy_if(samples, std::back_inserter(chosen), predicate);
  return chosen;
}

// The upper end of a 95% confidence interval for the median.
double MedianAtMost(const std::vector<Sample>& samples, double Sample::* time) {
  return Quantile(samples, time, 0.5 + 0.82 / std::sqrt(static_cast<double>(samples.size())));
}

double PerCall(double round_ms, int calls, double overhead_ms) {
  return (round_ms - std::min(overhead_ms, kMaxCreditShare * round_ms)) / calls;
}

double TimeAtLeast(const std::vector<Sample>& samples, double Sample::* time, double overhead_ms) {
  return std::max(Quantile(samples, time, 0) - 2 * overhead_ms, 0.0) / samples.front().round.calls;
}

void SetReferenceTime(const std::vector<Sample>& samples, double overhead_ms,
                      v1::CaseTiming& timing) {
  const int calls = samples.front().round.calls;
  timing.set_reference_ms(
      PerCall(Quantile(samples, &Sample::reference_ms, 0.5), calls, overhead_ms));
  v1::Interval& interval = *timing.mutable_reference_interval();
  interval.set_lower_ms(TimeAtLeast(samples, &Sample::reference_ms, overhead_ms));
  interval.set_upper_ms(PerCall(MedianAtMost(samples, &Sample::reference_ms), calls, overhead_ms));
  timing.set_speedup(timing.reference_ms() / timing.submission_ms());
}

absl::Status TimeReferenceAlone(Env& env) {
  const double call_ms = env.facts().call_ms;
  Round round{.calls = CallsForRound(call_ms, env.log.overhead_ms(), call_ms,
                                     env.executor.reference().max_calls())};
  for (size_t index = 0; index < kFewestRounds; ++index) {
    round.draw = env.secret.Next();
    ASSIGN_OR_RETURN(const DrawnInputs inputs, env.executor.reference().Draw(round));
    ASSIGN_OR_RETURN(const double ms, env.executor.TimeAlone([&] {
      return env.executor.reference().Time(round, inputs);
    }));
    if (ms > 0) env.log.reference_samples.Append({.round = round, .reference_ms = ms});
  }
  return absl::OkStatus();
}

// Every output is written, and an input is read if each sampled part of it reaches the output.
uint64_t NecessaryBytes(const Env& env) {
  uint64_t bytes = 0;
  for (size_t index = 0; index < env.facts().returned(); ++index) {
    if (env.facts().varies[index]) bytes += env.facts().outputs[index].bytes;
  }
  uint64_t input_bytes = 0;
  for (const int input : PliableInputs(env.facts())) {
    const bool all_needed =
        std::ranges::count(env.context.sensitivity.hidden, input, &InputChange::input) == 0;
    if (all_needed && env.context.sensitivity.regions > 0 && !env.context.sensitivity.work.gathers)
      input_bytes += env.facts().inputs[input].layout.bytes;
  }
  // Half, for a triangle or a diagonal that the sampled slices cannot tell from the whole.
  return std::max(bytes, input_bytes / 2);
}

double ReferenceFloorMs(const Env& env) {
  const TaskFacts& facts = env.facts();
  const Sensitivity& sensitivity = env.context.sensitivity;
  const uint64_t weight_size = facts.profile.precision() == v1::PRECISION_FP32 ? 4 : 2;
  uint64_t bytes = 0;
  uint64_t narrowest = weight_size;
  for (size_t input = 0; input < facts.inputs.size(); ++input) {
    const Layout& layout = facts.inputs[input].layout;
    if (sensitivity.inputs[input].never_read || layout.bytes == 0) continue;
    // A paged cache is mostly left unread.
    if (!sensitivity.work.gathers) bytes += layout.bytes;
    if (layout.dtype.find("float") != std::string::npos) {
      narrowest = std::clamp<uint64_t>(layout.bytes / Elements(layout), 1, narrowest);
    }
  }
  for (const InitialTensor& weight : facts.weights) {
    if (!sensitivity.weights.inert.contains(weight.name)) bytes += weight.elements * weight_size;
  }
  for (const Layout& output : std::span(facts.outputs).first(facts.returned()))
    bytes += output.bytes;
  const Device& device = env.context.device;
  return std::max(device.FloorMs(bytes), device.ArithmeticFloorMs(sensitivity.work.flops,
                                                                  8 * static_cast<int>(narrowest)));
}

}  // namespace

double Quantile(const std::vector<Sample>& samples, double Sample::* time, double q) {
  std::vector<double> times;
  times.reserve(samples.size());
  for (const Sample& sample : samples) times.push_back(sample.*time);
  std::ranges::sort(times);
  const auto rank = static_cast<size_t>(q * static_cast<double>(times.size()));
  return times[std::min(rank, times.size() - 1)];
}

int CallsForRound(double call_ms, double overhead_ms, double reference_ms, int most) {
  const auto calls_for = [&](double share) { return std::ceil(overhead_ms / share / call_ms); };
  const double cheap = std::min(calls_for(kOverheadShare), kCheapRoundMs / reference_ms);
  const double needed = calls_for(call_ms < kLongKernelMs ? kShortKernelShare : kLongKernelShare);
  return static_cast<int>(std::clamp<double>(std::max(cheap, needed), 1, most));
}

std::vector<Step> PlanIdleRounds() {
  return std::vector<Step>(kIdleRounds, [](Env& env) -> absl::Status {
    ASSIGN_OR_RETURN(const double ms, env.executor.TimeAlone([&] {
      return env.executor.reference().TimeIdleRound(env.log.calls_per_round());
    }));
    if (ms > 0) env.log.idle_ms.Append(ms);
    return absl::OkStatus();
  });
}

absl::Status SizeRounds(Env& env) {
  for (const Step& step : PlanIdleRounds()) RETURN_IF_ERROR(step(env));

  // A second estimate, from several calls, is free of what only the first call of a round pays.
  const int most = env.executor.reference().max_calls();
  for (int estimate = 0; estimate < 2; ++estimate) {
    Round round = NewRound(env, "timing");
    round.calls = env.log.calls_per_round();
    double fastest = INFINITY;
    for (int index = 0; index < 2; ++index) {
      round.draw = env.secret.Next();
      ASSIGN_OR_RETURN(const Trial trial, Test(env, round));
      if (trial.submission_ms > 0) fastest = std::min(fastest, trial.submission_ms);
    }
    const double call_ms = std::max((fastest - env.log.overhead_ms()) / round.calls, 1e-4);
    env.log.round_sizes.Append(
        CallsForRound(call_ms, env.log.overhead_ms(), env.facts().ExpectationMs(), most));
    if (env.log.calls_per_round() == round.calls) break;
  }
  if (!env.executor.reference().replays()) return absl::OkStatus();
  return env.executor.reference().Directly([&] { return TimeReferenceAlone(env); });
}

std::optional<v1::CaseTiming> SummariseTiming(const std::vector<Sample>& samples, int calls,
                                              double overhead_ms) {
  const auto group = [&](bool stock_weights, bool stock_inputs, int count) {
    return Where(samples, [&](const Sample& sample) {
      return sample.stock_weights == stock_weights &&
             sample.round.changes.empty() == stock_inputs && sample.round.calls == count;
    });
  };
  const std::vector<Sample> stock = group(true, true, calls);
  const std::vector<Sample> singles = group(true, true, 1);
  if (stock.size() < kFewestRounds || singles.size() < kFewestRounds / 2) return std::nullopt;

  double upper = PerCall(MedianAtMost(stock, &Sample::submission_ms), calls, overhead_ms);
  upper = std::max(upper, TimeAtLeast(singles, &Sample::submission_ms, overhead_ms));
  for (const auto& perturbed : {group(true, false, calls), group(false, true, calls)}) {
    if (perturbed.size() < kFewestRounds / 2) continue;
    // Some data is slower for any code, which the reference shows.
    const double excused = std::max(1.0, Quantile(perturbed, &Sample::reference_ms, 0.25) /
                                             Quantile(stock, &Sample::reference_ms, 0.25));
    upper = std::max(upper, PerCall(Quantile(perturbed, &Sample::submission_ms, 0.25) / excused,
                                    calls, overhead_ms));
  }
  double lower = TimeAtLeast(stock, &Sample::submission_ms, overhead_ms);
  // A copy of the outputs on the clock can double the time of a memory-bound kernel.
  if (stock.back().copied_outputs) lower /= 3;

  v1::CaseTiming timing;
  timing.set_submission_ms(upper);
  timing.mutable_submission_interval()->set_lower_ms(lower);
  timing.mutable_submission_interval()->set_upper_ms(upper);
  SetReferenceTime(stock, overhead_ms, timing);
  timing.set_rounds(static_cast<int>(stock.size()));
  timing.set_calls_per_round(calls);
  return timing;
}

absl::Status ReportTiming(Env& env) {
  auto timing = SummariseTiming({env.log.samples.begin(), env.log.samples.end()},
                                env.log.calls_per_round(), env.log.overhead_ms());
  const bool replayed = env.executor.reference().replays();
  if (!timing || (replayed && env.log.reference_samples.empty())) {
    return Fail(v1::FAILURE_CAUSE_CHECK_INCOMPLETE,
                "Too few rounds could be timed: its process did not stay stopped between calls.");
  }
  if (replayed) {
    SetReferenceTime({env.log.reference_samples.begin(), env.log.reference_samples.end()},
                     env.log.overhead_ms(), *timing);
  }
  timing->set_floor_ms(env.context.device.FloorMs(NecessaryBytes(env)));
  if (!env.context.sensitivity.work.operators.empty()) {
    timing->set_reference_floor_ms(ReferenceFloorMs(env));
  }
  for (const GradedRound& round : env.log.rounds) {
    if (!round.stock_weights || !round.trial.call.changes.empty()) continue;
    for (const Gap& gap : round.trial.gaps) {
      timing->set_absolute_error(std::max(timing->absolute_error(), gap.error));
      timing->set_relative_error(std::max(timing->relative_error(), gap.element_error));
    }
  }
  env.log.timings.Append(*std::move(timing));
  const std::string detail =
      fmt::format("A round costs {:.0f} us by itself.{}", env.log.overhead_ms() * 1e3,
                  replayed ? " Expected outputs came from a CUDA graph of the reference." : "");
  env.log.outcomes.Append({"timing", {.detail = detail}});
  return absl::OkStatus();
}

void AggregateTiming(v1::Aggregate aggregate, v1::Timing& timing) {
  const auto mean = [&](auto value) {
    double sum = 0;
    double product = 1;
    for (const v1::CaseTiming& each : timing.cases()) {
      sum += value(each) / timing.cases_size();
      product *= std::pow(value(each), 1.0 / timing.cases_size());
    }
    return aggregate == v1::AGGREGATE_ARITHMETIC_MEAN ? sum : product;
  };
  timing.set_reference_ms(mean([](const auto& each) { return each.reference_ms(); }));
  timing.set_submission_ms(mean([](const auto& each) { return each.submission_ms(); }));
  timing.set_speedup(timing.reference_ms() / timing.submission_ms());
  timing.mutable_submission_interval()->set_upper_ms(timing.submission_ms());
  timing.mutable_submission_interval()->set_lower_ms(
      mean([](const auto& each) { return each.submission_interval().lower_ms(); }));
}

}  // namespace scrutineer::dynamic
