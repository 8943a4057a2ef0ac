#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/oracle.h"
#include "tools/bench/pattern.h"
#include "tools/bench/report.h"
#include "tools/cli/values.h"
#include "tools/lab/placement.h"

namespace weft::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Values, SizesAsPeopleTypeThem) {
  for (const char* text : {"1572864", "1.5M", "1.5m", "1536K", "1.5 MiB", " 1.5MB\r", "1572864B"}) {
    EXPECT_EQ(ParseSize(text).value(), 1'572'864) << text;
  }
  for (const char* text : {"", "M", "-1", "1T", "1x", "nan", "1e30", "8iB"})
    EXPECT_FALSE(ParseSize(text).ok()) << text;
}

TEST(Values, SweepsEndAndAreBounded) {
  EXPECT_THAT(SizeSweep(0, 9, 1, 3).value(), ElementsAre(0, 1, 3, 9));
  EXPECT_THAT(SizeSweep(8, 30, 10, 1).value(), ElementsAre(8, 18, 28));
  EXPECT_FALSE(SizeSweep(8, 30, 0, 1).ok());
  EXPECT_FALSE(SizeSweep(9, 8, 1, 1).ok());
}

TEST(Pattern, AcceptsTheOraclesResultAndCountsEachWrongElement) {
  constexpr size_t kCount = 9000;
  constexpr int kRanks = 33;
  for (const DataTypeInfo& type : kDataTypes) {
    for (const ReduceOpInfo& op : kReduceOps) {
      const Pattern pattern(type.id, op.id, kRanks, 1);
      std::vector<uint8_t> tensor(kCount * type.bytes);
      std::vector<std::vector<uint32_t>> elements(kCount, std::vector<uint32_t>(kRanks));
      for (int rank = 0; rank < kRanks; ++rank) {
        pattern.FillInput(rank, tensor);
        for (size_t i = 0; i < kCount; ++i)
          std::memcpy(&elements[i][rank], &tensor[i * type.bytes], type.bytes);
      }
      EXPECT_GT(pattern.CountWrong(tensor), kCount / 2) << "an input is no result";
      for (size_t i = 0; i < kCount; ++i) {
        const uint32_t result = oracle::Reduce(static_cast<oracle::Type>(type.id),
                                               static_cast<oracle::Op>(op.id), elements[i]);
        std::memcpy(&tensor[i * type.bytes], &result, type.bytes);
      }
      EXPECT_EQ(pattern.CountWrong(tensor), 0) << type.name << " " << op.name;
      tensor.front() ^= 1;
      tensor.back() ^= 1;
      EXPECT_EQ(pattern.CountWrong(tensor), 2);
    }
  }
}

TEST(Statistics, AnIterationTakesAsLongAsItsSlowestRank) {
  const std::vector<RankResult> ranks = {{{100, 1, 6, 3}, {1, {400, 0, 4}}},
                                         {{2, 4, 2, 8}, {2, {800, 0, 4}}}};
  const Trial trial{.iterations = 4};
  const Measurement all = Summarise(trial, ranks, Average::kMean, 0);
  EXPECT_EQ(
      std::tuple(all.time, all.min, all.p50, all.p99, all.wrong, all.sent, all.retransmissions),
      std::tuple(15.75, 4, 6, 100, 3, 150, 2));
  const Measurement later = Summarise(trial, ranks, Average::kFastest, 1);
  EXPECT_EQ(std::tuple(later.time, later.max, later.mean), std::tuple(4, 8, 6));
}

TEST(Report, AWrongElementFailsTheFooterAndSpeedupIsOverTheFasterPeer) {
  const AllReduceOptions options;
  Report report{options};
  report.rows.push_back(
      {{.type = DataType::kFloat32, .op = ReduceOp::kSum, .count = 1000, .checks = 1},
       {.time = 2, .p50 = 2},
       {.time = 2, .wrong = 5},
       {{"a", {.p50 = 9}}, {"b", {.p50 = 6}}}});
  std::ostringstream out;
  PrintFooter(report, out);
  EXPECT_THAT(out.str(),
              HasSubstr("# Out of bounds values : 5 FAILED\n# Avg bus bandwidth    : 3\n"));
  EXPECT_EQ(report.Summaries().at(0).Speedup(), 3);
}

TEST(Placement, EvensOutTheWorkOnlyWhenCoresAreShort) {
  const Placement two = Placement::Of({4, 6}, 8, 0.45, 1);
  EXPECT_EQ(two.switch_cpu, 6);
  EXPECT_THAT(two.CpusOfRank(0), ElementsAre(6));
  EXPECT_THAT(two.CpusOfRank(1), ElementsAre(4));
  EXPECT_THAT(two.CpusForLatency(2), ElementsAre(4));
  EXPECT_TRUE(two.CpusForLatency(8).empty());
  EXPECT_THAT(Placement::Of({0, 1, 2, 3}, 8, 0.32, 0).CpusOfRank(0), ElementsAre(1, 2, 3));
  EXPECT_FALSE(Placement::Of({0, 1, 2, 3}, 3, 0.32, 0).switch_cpu);
  EXPECT_FALSE(Placement::Of({0}, 8, 0.32, 0).switch_cpu);
}

}  // namespace
}  // namespace weft::bench
