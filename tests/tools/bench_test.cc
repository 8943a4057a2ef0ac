#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>

#include "tools/bench/buffers.h"
#include "tools/bench/pattern.h"
#include "tools/bench/report.h"
#include "tools/bench/trial_run.h"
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

TEST(Values, AllSkipsThePairsThatDoNotExist) {
  const auto pairs = [](const char* types, const char* ops) {
    return PairUp(ParseTypes(types).value(), ParseOps(ops).value());
  };
  EXPECT_EQ(pairs("all", "bxor").value().size(), 8);
  EXPECT_EQ(pairs("double", "all").value().size(), 8);
  EXPECT_EQ(pairs("f8e5m2", "sum").value().at(0).type, DataType::kFloat8E5m2);
  EXPECT_EQ(pairs("float8_e4m3", "sum").value().at(0).type, DataType::kFloat8E4m3);
  EXPECT_THAT(pairs("half", "land").status().ToString(), HasSubstr("no land of half"));
}

// What `rank` must get from a call on int32 with the operator sum.
std::vector<uint8_t> ResultOf(const Trial& trial, const std::vector<Buffers>& ranks, int rank) {
  const bool scatters =
      trial.collective == Collective::kReduceScatter || trial.collective == Collective::kAllToAll;
  std::vector<uint32_t> result;
  for (int source = 0; source < trial.ranks; ++source) {
    if (trial.collective == Collective::kBroadcast && source != trial.root) continue;
    std::vector<uint32_t> block(trial.count);
    std::memcpy(block.data(), &ranks[source].in()[scatters ? rank * trial.block_bytes() : 0],
                trial.block_bytes());
    if (InfoOf(trial.collective)->reduces && source > 0) {
      std::ranges::transform(result, block, result.begin(), std::plus());
    } else {
      result.insert(result.end(), block.begin(), block.end());
    }
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(result.data());
  return {bytes, bytes + 4 * result.size()};
}

TEST(Buffers, AcceptEachCollectivesResultAndCountEachWrongElement) {
  const Pattern pattern(DataType::kInt32, ReduceOp::kSum, 3, 0);
  for (const CollectiveInfo& info : kCollectives) {
    for (const bool in_place : {false, true}) {
      if (info.id == Collective::kBarrier || (info.id == Collective::kAllToAll && in_place))
        continue;
      SCOPED_TRACE(testing::Message() << info.name << " " << in_place);
      const Trial trial{
          info.id,  DataType::kInt32, ReduceOp::kSum, 3, info.id == Collective::kReduce ? 1 : 2,
          in_place, 300'000};
      std::vector<Buffers> ranks;
      for (int rank = 0; rank < 3; ++rank) ranks.emplace_back(trial, rank).Fill(pattern);
      const Buffers& own = ranks[1];
      EXPECT_GT(own.CountWrong(pattern), trial.count / 2) << "nothing has been called";
      const std::vector<uint8_t> result = ResultOf(trial, ranks, 1);
      ASSERT_EQ(own.out().size(), result.size());
      std::ranges::copy(result, own.out().begin());
      EXPECT_EQ(own.CountWrong(pattern), 0);
      own.out().front() ^= 1;
      own.out().back() ^= 1;
      EXPECT_EQ(own.CountWrong(pattern), 2);
    }
  }
}

// One rank, whose calls take effect only when they are waited for.
struct LazyLibrary final : Library {
  int rank() const override { return 0; }
  int size() const override { return 1; }
  std::string algorithm() const override { return "lazy"; }
  void Call(const Trial& trial, void* in, void* out) override {
    started.emplace_back([=] { std::memcpy(out, in, trial.bytes()); });
    depths.push_back(started.size());
  }
  void AwaitOldest() override {
    started.at(0)();
    started.pop_front();
  }
  void Barrier() override {}

  std::deque<std::function<void()>> started;
  std::vector<size_t> depths;
};

TEST(TrialRun, KeepsCallsInFlightAndChecksThemOnlyOnceTheyHaveFinished) {
  LazyLibrary library;
  const Trial trial{.type = DataType::kInt32,
                    .count = 10,
                    .iterations = 1,
                    .calls_per_iteration = 2,
                    .checks = 1,
                    .in_flight = 3};
  EXPECT_EQ(RunTrial(library, trial).totals.wrong, 0);
  EXPECT_THAT(library.depths, ElementsAre(1, 2, 3, 3, 3, 3, 1, 2, 3));
  EXPECT_EQ(library.depths.size(), trial.calls());
  const Trial never_awaited{.type = DataType::kInt32, .count = 10, .iterations = 1, .checks = 1};
  EXPECT_EQ(RunTrial(library, never_awaited).totals.wrong, 20);
}

TEST(Statistics, ARankThatLeavesABarrierBeforeTheLastHasEnteredIsWrong) {
  const auto passage = [](int entered, int left) {
    const auto at = [](int seconds) {
      return std::chrono::steady_clock::time_point(std::chrono::seconds(seconds));
    };
    return RankResult{{1}, {.barrier = {at(entered), at(left)}}};
  };
  const std::vector<RankResult> ranks = {passage(1, 2), passage(1, 4), passage(3, 4)};
  EXPECT_EQ(Summarise({.iterations = 1}, ranks, Average::kMean, 0).wrong, 1);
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
  const CollectiveOptions options;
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

TEST(Report, AMoveGetsANoteAndTheAlgorithmsAreSummarisedApart) {
  const CollectiveOptions options;
  Report report{options};
  const Measurement before{.time = 1, .algorithm = "switch", .algorithm_reason = "it has room"};
  const Measurement after{.time = 1,
                          .moves_before = 1,
                          .moves_after = 1,
                          .algorithm = "host",
                          .algorithm_reason = "it died"};
  std::ostringstream out;
  std::vector<size_t> notes;
  for (const Row& row : {Row{{}, before, before}, Row{{}, before, after}, Row{{}, after, after}}) {
    PrintRow(report, row, out);
    report.rows.push_back(row);
    notes.push_back(row.Notes().size());
  }
  EXPECT_THAT(notes, ElementsAre(0, 1, 0));
  EXPECT_THAT(
      out.str(),
      HasSubstr(
          "ended with the algorithm host: it died\n# algorithm from here on: host (it died)\n"));
  EXPECT_EQ(report.Summaries().size(), 2);
}

TEST(Report, APeerThatIsEverWrongHasNoTime) {
  const CollectiveOptions options;
  Report report{options};
  report.rows.resize(2);
  report.rows[0].AddPeer("a", {.p50 = 1});
  report.rows[1].AddPeer("a", {.p50 = 1, .wrong = 7});
  EXPECT_THAT(report.rows[1].Notes(), ElementsAre("a is left out: 7 of its elements were wrong"));
  EXPECT_FALSE(report.Summaries().at(0).Speedup());
}

TEST(CpuPlacement, EvensOutTheWorkOnlyWhenCoresAreShort) {
  const CpuPlacement two = CpuPlacement::Of({4, 6}, 8, 0.45, 1);
  EXPECT_EQ(two.switch_cpu, 6);
  EXPECT_THAT(two.CpusOfRank(0), ElementsAre(6));
  EXPECT_THAT(two.CpusOfRank(1), ElementsAre(4));
  EXPECT_THAT(two.CpusForLatency(2), ElementsAre(4));
  EXPECT_TRUE(two.CpusForLatency(8).empty());
  EXPECT_THAT(CpuPlacement::Of({0, 1, 2, 3}, 8, 0.32, 0).CpusOfRank(0), ElementsAre(1, 2, 3));
  EXPECT_FALSE(CpuPlacement::Of({0, 1, 2, 3}, 3, 0.32, 0).switch_cpu);
  EXPECT_FALSE(CpuPlacement::Of({0}, 8, 0.32, 0).switch_cpu);
}

}  // namespace
}  // namespace weft::bench
