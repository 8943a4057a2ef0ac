#include "dataplane/transport/nscc.h"

#include <gtest/gtest.h>

#include <cmath>

namespace weft {
namespace {

using std::chrono::microseconds;

constexpr Duration kRtt = microseconds(12);

// 100 Gb/s, a 12 us base RTT and 4096 B packets: a largest window of 225,000 B. With trimming the
// target delay is 9 us.
class NsccTest : public testing::Test {
 protected:
  void Start(bool trimming, int64_t window) {
    nscc.emplace(NsccConfig{Rate::Gbps(100), kRtt, trimming, 4096});
    Ack(0, microseconds(2), false);  // Starts the periods.
    nscc->OnLoss(std::lround(nscc->window()) - window);
  }

  void Ack(int64_t bytes, Duration delay, bool marked) {
    nscc->Charge(bytes);
    nscc->OnArrived(bytes);
    nscc->OnAck(now, {.marked = marked, .sent_at = now - kRtt - delay, .rtt = kRtt + delay});
  }

  Time now = Time() + std::chrono::seconds(1);
  std::optional<Nscc> nscc;
};

TEST_F(NsccTest, StartsAtOneAndAHalfBdpAndStopsWhenAPacketWouldNotFit) {
  Start(true, 225'000);
  nscc->Charge(225'000 - 4096);
  EXPECT_TRUE(nscc->CanSend());
  nscc->Charge(1);
  EXPECT_FALSE(nscc->CanSend());
}

TEST_F(NsccTest, GrowsInProportionToTheRoomBelowTheTarget) {
  Start(true, 100'000);
  Ack(36'864, microseconds(3), false);
  EXPECT_NEAR(nscc->window(), 103'019, 1);
}

TEST_F(NsccTest, GrowsFairlyWhenDelayedButUnmarked) {
  Start(true, 100'000);
  Ack(36'864, microseconds(10), false);
  EXPECT_NEAR(nscc->window(), 107'549, 1);
}

TEST_F(NsccTest, AMarkWithLittleDelayLeavesTheWindow) {
  Start(true, 100'000);
  Ack(36'864, microseconds(3), true);
  EXPECT_NEAR(nscc->window(), 100'000, 1);
}

TEST_F(NsccTest, CutsByTheAverageDelayOncePerRoundTripAndAtMostByHalf) {
  for (const auto& [delay, share] : {std::pair(18, 0.6), std::pair(40, 0.5)}) {
    Start(true, 200'000);
    for (int i = 0; i < 2000; ++i) Ack(0, microseconds(delay), true);
    const double before = nscc->window();
    EXPECT_GT(before, 190'000) << "only one cut, when the average had just passed the target";
    now += kRtt + microseconds(1);
    Ack(0, microseconds(delay), true);
    EXPECT_NEAR(nscc->window(), share * before + 614.4, 1);
  }
}

TEST_F(NsccTest, AfterAWindowWithNoDelayItGrowsFast) {
  Start(true, 8192);
  Ack(8192, {}, false);
  EXPECT_NEAR(nscc->window(), 8192, 1);
  Ack(4096, {}, false);
  EXPECT_NEAR(nscc->window(), 8192 + 1024, 1);
}

TEST_F(NsccTest, NeverFallsBelowOnePacket) {
  Start(true, 0);
  EXPECT_EQ(nscc->window(), 4096);
  EXPECT_TRUE(nscc->CanSend());
}

TEST_F(NsccTest, QuickAdaptTakesWhatWasDeliveredUnlessWeOurselvesStalled) {
  for (const bool stalled : {false, true}) {
    Start(false, 200'000);
    nscc->OnAck(now, {.sent_at = now, .rtt = kRtt / 2});
    const double before = nscc->window();
    now += microseconds(100);
    if (stalled) nscc->OnStall(now);
    Ack(8192, microseconds(48), true);
    EXPECT_NEAR(nscc->window(), stalled ? before : 8192, 1);
  }
}

TEST_F(NsccTest, ATrimCostsItsPacketUnlessCreditGuardsTheLastHop) {
  Start(true, 100'000);
  nscc->OnTrim(now, 4096, false);
  EXPECT_NEAR(nscc->window(), 100'000, 1);
  nscc->OnTrim(now, 4096, true);
  EXPECT_NEAR(nscc->window(), 100'000 - 4096, 1);
}

TEST_F(NsccTest, ATrimInAPeriodThatDeliveredLittleSetsTheWindowToThat) {
  Start(true, 200'000);
  Ack(12'288, microseconds(3), true);
  now += microseconds(22);
  nscc->Charge(150'000);
  nscc->OnTrim(now, 4096, true);
  EXPECT_NEAR(nscc->window(), 12'288, 1);
  nscc->OnTrim(now, 4096, true);
  EXPECT_NEAR(nscc->window(), 12'288, 1) << "that packet left before the cut";
}

TEST_F(NsccTest, AProbeUncoversAQueueThatStoodFromTheStart) {
  for (const bool probed : {false, true}) {
    Start(true, 100'000);
    if (probed) nscc->OnBaseRtt(now, kRtt - microseconds(3));
    Ack(36'864, microseconds(3), false);
    EXPECT_NEAR(nscc->window(), probed ? 101'510 : 103'019, 1);
  }
}

TEST_F(NsccTest, APaddedRoundTripHidesNoQueue) {
  nscc.emplace(NsccConfig{Rate::Gbps(100), kRtt, true, 4096, true, microseconds(1)});
  Ack(0, microseconds(1), true);  // 12 us of it in queues, for a target of 9.
  EXPECT_NEAR(nscc->window(), 0.8 * 225'000 + 1228.8, 1);
}

TEST_F(NsccTest, TheReceiversPenaltyShrinksTheWindowUntilItIsRestored) {
  Start(true, 100'000);
  nscc->Charge(140'000);
  nscc->OnArrived(40'000);
  nscc->OnAck(now, {.penalty = 64});
  EXPECT_NEAR(nscc->window(), 80'000, 1);
  nscc->OnAck(now, {.restore_window = true});
  EXPECT_NEAR(nscc->window(), 100'000, 1);
}

}  // namespace
}  // namespace weft
