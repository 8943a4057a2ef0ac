#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/simulation/cluster.h"

namespace weft::test {
namespace {

using std::chrono::seconds;
using testing::HasSubstr;

constexpr Faults kRough{.loss = 0.1, .duplication = 0.05, .jitter = std::chrono::microseconds(50)};

void ExpectAllRight(const std::vector<SimRank*>& group) {
  for (SimRank* rank : group) {
    EXPECT_EQ(rank->status(), absl::OkStatus());
    EXPECT_EQ(rank->calls_done(), rank->script.size());
    EXPECT_EQ(rank->wrong(), 0);
  }
}

void ExpectAllFailed(const std::vector<SimRank*>& group, absl::StatusCode code,
                     const std::string& text) {
  for (SimRank* rank : group) {
    EXPECT_EQ(rank->status().code(), code);
    EXPECT_THAT(std::string(rank->status().message()), HasSubstr(text));
  }
}

void ExpectNothingHeld(Cluster& cluster) {
  EXPECT_TRUE(cluster.TearDown());
  const WorkerUsage usage = cluster.worker().Usage();
  EXPECT_EQ(usage.slots + usage.buffers + usage.connections, 0);
}

TEST(Group, HasUpTo256Ranks) {
  Cluster cluster(1, {.loss = 0.02});
  const auto group = cluster.AddGroup(256, SmallPlan(), {{.count = 1100}, {Collective::kBarrier}});
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllRight(group);
  EXPECT_THROW(cluster.AddGroup(257, SmallPlan(), {}), std::invalid_argument);
}

TEST(Group, ATrickleOfSmallCallsIsNeverSentTwice) {
  Cluster cluster(1, {.delay = std::chrono::microseconds(900)});
  GroupPlan plan = SmallPlan();
  plan.window = 256;
  const auto group = cluster.AddGroup(2, plan, std::vector<ScriptedCall>(500, {.count = 1}));
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllRight(group);
  EXPECT_EQ(cluster.worker().Usage().retransmissions, 0);
}

TEST(Group, EveryGroupThatIsAdmittedGetsItsConnections) {
  Cluster cluster(1);
  std::vector<SimRank*> last;
  for (int group = 0; group < 4; ++group) last = cluster.AddGroup(250, SmallPlan(), {{.count = 1}});
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllRight(last);
}

TEST(Group, SequenceNumbersAndPsnsWrap) {
  Cluster cluster(2, kRough);
  GroupPlan plan = SmallPlan();
  plan.start_psn = Psn(0) - 2000;
  plan.first_chunk = (int64_t{1} << 32) - 3000;
  bool wrapped = false;
  cluster.network().tap = [&](const Wire& wire) {
    const auto request = HeaderIn<PdsRequest>(wire);
    wrapped |= request && request->psn == Psn(0);
    return true;
  };
  const auto group = cluster.AddGroup(3, plan, std::vector<ScriptedCall>(4200, {.count = 3}));
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllRight(group);
  EXPECT_TRUE(wrapped);
}

TEST(Group, BarrierHoldsEveryRankUntilTheLastArrives) {
  Cluster cluster(3);
  const auto group = cluster.AddGroup(3, SmallPlan(), {{Collective::kBarrier}});
  group[1]->script[0].pause_before = seconds(5);
  cluster.network().RunFor(seconds(4));
  for (SimRank* rank : group) EXPECT_EQ(rank->calls_done(), 0);
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllRight(group);
}

struct Disagreement {
  ScriptedCall odd;
  std::string text;
};

TEST(Group, EveryRankLearnsWhoDisagreesAndOnWhat) {
  const std::vector<Disagreement> cases = {
      {{.count = 0},
       "count: rank 2 called all-reduce (sum of 0 float32), but rank 0 called all-reduce (sum of "
       "3000 float32)"},
      {{.count = 3001}, "count: rank 2 called all-reduce (sum of 3001 float32)"},
      {{.type = oracle::Type::kInt32, .count = 3000},
       "type: rank 2 called all-reduce (sum of 3000 int32)"},
      {{.op = oracle::Op::kMax, .count = 3000}, "operator: rank 2 called all-reduce (max of"},
      {{Collective::kBarrier}, "collective: rank 2 called barrier"}};
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Cluster cluster(seed, kRough);
    const auto group = cluster.AddGroup(4, SmallPlan(), {{.count = 2000}, {.count = 3000}});
    const auto bystanders = cluster.AddGroup(2, SmallPlan(), {{.count = 9000}});
    group[2]->script[1] = cases[seed % cases.size()].odd;
    ASSERT_TRUE(cluster.RunUntilFinished());
    ExpectAllFailed(group, absl::StatusCode::kFailedPrecondition, cases[seed % cases.size()].text);
    // Even a rank that was still waiting for the first call's results when the second failed.
    for (SimRank* rank : group)
      EXPECT_EQ(std::pair(rank->calls_done(), rank->wrong()), std::pair(1UL, 0UL));
    ExpectAllRight(bystanders);
    ExpectNothingHeld(cluster);
  }
}

TEST(Group, TheMinorityIsBlamedEvenIfItHoldsRankZero) {
  Cluster cluster(4);
  const auto group = cluster.AddGroup(5, SmallPlan(), {{.count = 8}});
  group[0]->script[0].count = group[3]->script[0].count = 9;
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllFailed(group, absl::StatusCode::kFailedPrecondition, "ranks 0, 3 differ from rank 1");
}

TEST(Group, ALongStallCostsFewRetransmissions) {
  Cluster cluster(5);
  const auto group = cluster.AddGroup(3, SmallPlan(), {{.count = 20'000}});
  cluster.network().RunFor(std::chrono::microseconds(22));
  cluster.network().Stall(group[1]->ip(), seconds(20));
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllRight(group);
  EXPECT_EQ(group[0]->host().station().Stats().sender.retransmissions, 0)
      << "a straggler must not look like loss";
  EXPECT_LE(cluster.worker().Usage().retransmissions, 30);
}

TEST(Group, SilentRanksAreNamedAtTheDeadline) {
  Cluster cluster(6, kRough);
  GroupPlan plan = SmallPlan();
  plan.deadline = seconds(30);
  const auto group = cluster.AddGroup(5, plan, {{.count = 10}, {.count = 5000}});
  group[1]->script[1].pause_before = group[2]->script[1].pause_before = seconds(100);
  cluster.network().RunFor(seconds(29));
  EXPECT_FALSE(group[0]->finished());
  cluster.network().RunFor(seconds(3));
  EXPECT_TRUE(group[0]->finished());
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllFailed(group, absl::StatusCode::kDeadlineExceeded,
                  "30s passed while all-reduce (sum of 5000 float32) waited for ranks 1-2");
  ExpectNothingHeld(cluster);
}

TEST(Group, ASilentSwitchIsNamedAtTheDeadline) {
  Cluster cluster(7, {.loss = 1});
  const auto group = cluster.AddGroup(2, SmallPlan(), {{.count = 10}});
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllFailed(group, absl::StatusCode::kDeadlineExceeded,
                  "no word from the switch at 10.0.0.1:4793");
}

TEST(Group, ASwitchThatStalledBlamesNoRankWhoseChunksAreWaiting) {
  Cluster cluster(8);
  GroupPlan plan = SmallPlan();
  plan.deadline = seconds(5);
  const auto group = cluster.AddGroup(20, plan, {{.count = 1024, .pause_before = seconds(2)}});
  group[0]->script[0].pause_before = {};
  cluster.network().RunFor(seconds(1));
  cluster.network().Stall(kSwitch.ip, seconds(5));
  ASSERT_TRUE(cluster.RunUntilFinished());
  ExpectAllRight(group);
}

TEST(Group, AnEndSparesTheCallsBeforeIt) {
  Cluster cluster(9);
  const auto group = cluster.AddGroup(1, SmallPlan(), {{.count = 512}, {.count = 1}});
  group[0]->host().member().End(2, absl::AbortedError("rank 9 left"));
  ASSERT_TRUE(cluster.RunUntilFinished());
  EXPECT_EQ(group[0]->calls_done(), 1);
  ExpectAllFailed(group, absl::StatusCode::kAborted, "rank 9 left");
}

TEST(Group, SmallCallsInARowNeedAlmostNoAcks) {
  Cluster cluster(10);
  size_t frames = 0;
  cluster.network().tap = [&](const Wire&) { return ++frames > 0; };
  cluster.AddGroup(2, SmallPlan(), std::vector<ScriptedCall>(1000, {.count = 2}));
  ASSERT_TRUE(cluster.RunUntilFinished());
  EXPECT_LT(frames, 4000 * 1.02);
}

}  // namespace
}  // namespace weft::test
