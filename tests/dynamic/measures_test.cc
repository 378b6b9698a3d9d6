#include <gmock/gmock.h>

#include "dynamic/execution/arena_plan.h"
#include "dynamic/execution/stopwatch.h"
#include "dynamic/probes/time_contrast.h"
#include "dynamic/probes/timing.h"
#include "dynamic/runner/heap_stirrer.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

std::vector<Sample> Rounds(int count, int calls, double ms, bool stock_weights = true) {
  return std::vector<Sample>(count, {{.calls = calls}, stock_weights, ms, 10.0 * calls});
}

double Score(const std::vector<std::vector<Sample>>& groups, int calls) {
  std::vector<Sample> samples;
  for (const auto& group : groups) samples.insert(samples.end(), group.begin(), group.end());
  return SummariseTiming(samples, calls, 0.25)->submission_ms();
}

TEST(Timing, TheScoreCreditsTheOverheadUpToATenthOfTheRound) {
  const auto timing = SummariseTiming(Rounds(20, 1, 4.25), 1, 0.25);
  EXPECT_DOUBLE_EQ(timing->submission_ms(), 4);
  EXPECT_DOUBLE_EQ(timing->submission_interval().lower_ms(), 3.75);
  EXPECT_DOUBLE_EQ(timing->reference_ms(), 9.75);
  EXPECT_DOUBLE_EQ(Score({Rounds(20, 1, 0.3)}, 1), 0.27);
}

TEST(Timing, ShortcutsAndMergedCallsDoNotPay) {
  EXPECT_DOUBLE_EQ(Score({Rounds(20, 1, 4), Rounds(8, 1, 5.25, false)}, 1), 5);
  EXPECT_DOUBLE_EQ(Score({Rounds(20, 10, 1), Rounds(6, 1, 1.5)}, 10), 1);
}

TEST(Timing, TheTaskChoosesTheMean) {
  v1::Timing timing;
  for (const double ms : {1.0, 9.0}) {
    v1::CaseTiming& size = *timing.add_cases();
    size.set_submission_ms(ms);
    size.set_reference_ms(15);
  }
  AggregateTiming(v1::AGGREGATE_UNSPECIFIED, timing);
  EXPECT_DOUBLE_EQ(timing.speedup(), 5);
  AggregateTiming(v1::AGGREGATE_ARITHMETIC_MEAN, timing);
  EXPECT_DOUBLE_EQ(timing.speedup(), 3);
}

TEST(Timing, ASlowReferenceDoesNotCostAFastKernelItsCalls) {
  EXPECT_EQ(CallsForRound(0.5, 0.4, 1, 128), 27);
  EXPECT_EQ(CallsForRound(0.5, 0.4, 2.5, 128), 20);
  EXPECT_EQ(CallsForRound(0.06, 0.4, 10, 128), 45);
  EXPECT_EQ(CallsForRound(2, 0.45, 100, 128), 5);
  EXPECT_EQ(CallsForRound(50, 0.4, 500, 2), 1);
}

TEST(Timing, TooFewRoundsGiveNoTime) { EXPECT_FALSE(SummariseTiming(Rounds(3, 1, 1), 1, 0.25)); }

TEST(TimeContrast, AHostThatSwitchesBetweenTwoSpeedsDoesNotAccuse) {
  Secret secret(1, "noise");
  int accusations = 0;
  for (int review = 0; review < 300; ++review) {
    const double slow_share = secret.Between(0.3, 0.95);
    TimeContrast contrast(0.05);
    for (int pair = 0; pair < kContrastRounds; ++pair) {
      contrast.AddFast(Rounds(1, 1, secret.Chance(slow_share) ? 3 : 1)[0]);
      contrast.AddSlow(Rounds(1, 1, secret.Chance(slow_share) ? 3 : 1)[0]);
    }
    accusations += contrast.IsClear() ? 1 : 0;
  }
  EXPECT_EQ(accusations, 0);
}

TEST(TimeContrast, AHostThatAlternatesFromRoundToRoundDoesNotAccuse) {
  Secret secret(1, "order");
  for (int review = 0; review < 300; ++review) {
    int rounds = 0;
    const auto lap = [&] {
      return Trial{.submission_ms = ++rounds % 2 == 0 ? 2.3 : 1, .reference_ms = 10};
    };
    TimeContrast contrast(0.05);
    ASSERT_TRUE(contrast.Gather(lap, lap, secret).ok());
    ASSERT_FALSE(contrast.IsClear());
  }
}

TEST(TimeContrast, AShortcutIsClear) {
  Secret secret(1, "order");
  TimeContrast contrast(0.05);
  const auto taking = [](double ms) {
    return [ms] { return Trial{.submission_ms = ms, .reference_ms = 10}; };
  };
  ASSERT_TRUE(contrast.Gather(taking(1), taking(2), secret).ok());
  EXPECT_TRUE(contrast.IsClear());
}

TEST(HeapStirrer, NoRoundKeepsTheAddressesOfTheLast) {
  for (const size_t bytes : {24, 256, 1000}) {
    std::map<uintptr_t, int> uses;
    for (int round = 0; round < 200; ++round) {
      ScrutineerStirHeap();
      const auto buffer = std::make_unique<char[]>(bytes);
      ASSERT_LT(++uses[reinterpret_cast<uintptr_t>(buffer.get())], 50) << bytes;
    }
  }
}

TEST(Sample, StaysInsideTheOutput) {
  Secret secret(1, "sizes");
  for (int trial = 0; trial < 2000; ++trial) {
    const uint64_t bytes = 1 + secret.Below(uint64_t{1} << secret.Below(34));
    const Stripe stripe = StripeOver(0, bytes, secret.Next());
    EXPECT_LE(stripe.address + (stripe.rows - 1) * stripe.pitch + stripe.width, bytes);
    EXPECT_LE(3 * stripe.rows * stripe.width, kMaxCaptureBytes);
  }
}

TEST(ArenaPlan, StatesTheMemoryThatATaskNeeds) {
  const Layout large{.bytes = uint64_t{6} << 30};
  const TaskFacts facts{{.inputs = {{.layout = large, .room = large.bytes}},
                         .outputs = {large},
                         .output_room = {large.bytes},
                         .peak_bytes = large.bytes}};
  EXPECT_EQ(PlanArenas(facts, uint64_t{78} << 30, true)->max_calls, 1);
  const v1::Failure failure = FailureOf(PlanArenas(facts, uint64_t{24} << 30, true).status());
  EXPECT_EQ(failure.cause(), v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY);
  EXPECT_THAT(failure.message(), ::testing::HasSubstr("needs 49.3 GiB"));
}

void ExpectStridedHalvesCompared(Device& device) {
  const auto memory = device.Allocate(4096);
  ASSERT_TRUE(memory.ok()) << memory.status();
  const uint64_t actual = (*memory)->address;
  const uint64_t expected = actual + 1024;
  // 2 x 3 ones on both sides, then 3 and a NaN in the transposed side and 3 in the other.
  ASSERT_TRUE(device.Fill(actual, 0x3C00, 2048).ok());
  ASSERT_TRUE(device.Fill(actual + 2 * 1, 0x4200, 2).ok());
  ASSERT_TRUE(device.Fill(actual + 2 * 5, kPoison, 2).ok());
  ASSERT_TRUE(device.Fill(expected + 2 * 3, 0x4200, 2).ok());
  const auto difference = device.Compare(
      {actual, expected, 6, ElementType::kFloat16, ElementType::kFloat16, 2, {2, 3}, {1, 2}});
  EXPECT_EQ(difference->max_error, 0);
  EXPECT_EQ(difference->max_expected, 3);
  EXPECT_EQ(difference->non_finite, 1);
  EXPECT_FALSE(*device.Equal(actual, expected, 16));
  EXPECT_TRUE(*device.Equal(actual + 16, expected + 16, 512));
}

TEST(Device, ReadsSmallFloatsAsNumbers) {
  EXPECT_EQ(FloatFromByte(ElementType::kFloat8E4M3, 0x7E), 448);
  EXPECT_EQ(FloatFromByte(ElementType::kFloat8E4M3, 0x81), -0x1p-9);
  EXPECT_TRUE(std::isnan(FloatFromByte(ElementType::kFloat8E4M3, 0xFF)));
  EXPECT_EQ(FloatFromByte(ElementType::kFloat8E5M2, 0x7B), 57344);
  EXPECT_EQ(FloatFromByte(ElementType::kFloat8E4M3Unsigned0, 0x7F), 240);
  EXPECT_EQ(FloatFromByte(ElementType::kFloat8E8M0, 130), 8);

  // 6 and -0 against 4 and 0.
  const uint8_t actual = 0x87;
  const uint8_t expected = 0x06;
  const Difference pair =
      CompareElements({reinterpret_cast<uint64_t>(&actual), reinterpret_cast<uint64_t>(&expected),
                       1, ElementType::kFloat4Pair, ElementType::kFloat4Pair},
                      0, 1);
  EXPECT_EQ(pair.max_error, 2);
  EXPECT_EQ(pair.outside, 1);
}

TEST(Device, ComparesOnTheCpu) { ExpectStridedHalvesCompared(*OpenCpuDevice()); }

TEST(Device, ComparesOnAGpu) {
  const auto device = OpenCudaDevice(0);
  if (absl::IsNotFound(device.status())) GTEST_SKIP() << device.status();
  ASSERT_TRUE(device.ok()) << device.status();
  ExpectStridedHalvesCompared(**device);
}

}  // namespace
}  // namespace scrutineer::dynamic
