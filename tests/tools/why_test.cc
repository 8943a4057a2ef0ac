#include <gmock/gmock.h>

#include "proto/management.pb.h"
#include "tools/manage/diagnosis.h"

namespace weft {
namespace {

using testing::HasSubstr;

// A group of 8 with a window of 32, on a link of 1 Gb/s, read twice a second apart.
class Why : public testing::Test {
 protected:
  Why() {
    control::FabricStatus::Group& group = *before.add_groups();
    group.set_cid(7);
    group.set_state("running");
    group.set_size(8);
    group.set_window(32);
    group.set_chunk_bytes(1024);
    control::SwitchUsage& first = *before.add_switches()->mutable_usage();
    first.set_uptime_seconds(100);
    first.set_busy_seconds(90);
    (*first.mutable_drops())["link_loss"] = 500;
    first.add_groups()->set_cid(7);
    first.mutable_groups(0)->set_chunks_reduced(kEarlier);
    first.mutable_groups(0)->set_retransmissions(kEarlier);
    first.add_hops()->set_from("leaf0:host3");
    first.mutable_hops(0)->set_bits_per_second(1e9);
    first.mutable_hops(0)->set_wire_bytes(kEarlier);
    after = before;
    usage().set_uptime_seconds(101);
  }

  control::SwitchUsage& usage() { return *after.mutable_switches(0)->mutable_usage(); }
  void Reduce(uint64_t chunks) { usage().mutable_groups(0)->set_chunks_reduced(kEarlier + chunks); }
  void Resend(uint64_t count) { usage().mutable_groups(0)->set_retransmissions(kEarlier + count); }
  void Lose(uint64_t frames) { (*usage().mutable_drops())["link_loss"] += frames; }
  void FillPort() { usage().mutable_hops(0)->set_wire_bytes(kEarlier + 120'000'000); }
  void Wait(double seconds) {
    control::GroupUsage& group = *usage().mutable_groups(0);
    for (const uint32_t rank : {1, 4, 5, 6}) group.add_missing_ranks(rank);
    group.set_waited_seconds(seconds);
    group.set_call("barrier");
  }
  Diagnosis Result() const { return Diagnose(before, after).groups.at(0); }

  static constexpr uint64_t kEarlier = 9'000'000'000;
  control::FabricStatus before;
  control::FabricStatus after;
};

TEST_F(Why, AGroupThatDidNothingIsIdleWhateverOthersDo) {
  FillPort();
  Lose(1000);
  EXPECT_EQ(Result().limit, Limit::kIdle);
}

TEST_F(Why, AStalledCallNamesItsRanksEvenBesideAFullPort) {
  Wait(12.5);
  FillPort();
  EXPECT_EQ(Result().limit, Limit::kRanks);
  EXPECT_EQ(Result().explanation, "missing ranks: barrier has waited 12.5 s for ranks 1, 4-6");
}

TEST_F(Why, ResultsResentToAStoppedRankAreNotLoss) {
  Wait(3);
  Resend(20);
  Lose(20);
  EXPECT_THAT(Result().explanation, HasSubstr("for ranks 1, 4-6; 20 packets were sent again"));
}

TEST_F(Why, AShortWaitInARunningGroupBlamesNoRank) {
  Reduce(50'000);
  Wait(0.0002);
  EXPECT_EQ(Result().limit, Limit::kRankCpu);
  EXPECT_THAT(Result().missing_ranks, testing::IsEmpty());
}

TEST_F(Why, ARankThatIsLateForEachCallIsNamed) {
  Reduce(300);
  Wait(0.3);
  EXPECT_EQ(Result().limit, Limit::kRanks);
}

TEST_F(Why, AFullPortExplainsTheResendsThatItCauses) {
  Reduce(10'000);
  FillPort();
  Lose(400);
  Resend(400);
  EXPECT_THAT(Result().explanation, HasSubstr("port rate: leaf0:host3 was 96% busy at 1 Gb/s"));
}

TEST_F(Why, LossCountsOnceItTouchesManyWindows) {
  Reduce(10'000);
  Lose(200);
  Resend(10);
  EXPECT_EQ(Result().limit, Limit::kRankCpu);
  Resend(200);
  Wait(0.3);
  EXPECT_THAT(Result().explanation, HasSubstr("loss: 200 packets were sent again for 10000"));
}

TEST_F(Why, ResendsWithNoLossInSightMustBeMany) {
  Reduce(10'000);
  Resend(200);
  EXPECT_EQ(Result().limit, Limit::kRankCpu);
  Resend(4000);
  EXPECT_EQ(Result().limit, Limit::kLoss);
  Reduce(12);
  Resend(6);
  EXPECT_EQ(Result().limit, Limit::kRankCpu);
}

TEST_F(Why, TheSwitchIsBlamedOnlyWhenItsCoreIsFull) {
  Reduce(10'000);
  usage().set_busy_seconds(90.5);
  EXPECT_EQ(Result().limit, Limit::kRankCpu);
  usage().set_busy_seconds(90.95);
  EXPECT_THAT(Result().explanation, HasSubstr("the switch's CPU: the switch's core was 95% busy"));
}

TEST_F(Why, OnLongLinksItIsTheWindowOnlyIfCallsFillIt) {
  after.mutable_switches(0)->set_link_rtt_seconds(0.02);
  Reduce(3000);
  EXPECT_THAT(Result().explanation, HasSubstr("window: 30.0 chunks in each round trip of 10 ms"));
  Reduce(95);
  EXPECT_EQ(Result().limit, Limit::kDelay);
}

TEST_F(Why, NothingIsConcludedFromASilentOrRestartedSwitch) {
  usage().set_uptime_seconds(1);
  EXPECT_EQ(Result().limit, Limit::kUnknown);
  after.clear_switches();
  EXPECT_EQ(Result().limit, Limit::kUnknown);
}

TEST_F(Why, AGroupOfEndpointsIsShownOnlyWhileItForms) {
  control::FabricStatus::Group& group = *after.mutable_groups(0);
  group.set_endpoints(true);
  EXPECT_THAT(Diagnose(before, after).groups, testing::IsEmpty());
  group.set_state("forming");
  group.add_missing_ranks(2);
  group.set_waited_seconds(0.25);
  EXPECT_EQ(Result().explanation, "forming: it has waited 250 ms for rank 2 to join");
}

}  // namespace
}  // namespace weft
