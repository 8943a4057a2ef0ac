#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "dataplane/transport/congestion_context.h"
#include "dataplane/transport/credit_scheduler.h"

namespace weft {
namespace {

using News = PathSelector::News;
using std::chrono::microseconds;
using std::chrono::milliseconds;
using testing::ElementsAre;

constexpr Time kNow = Time() + std::chrono::hours(1);

std::vector<int> Take(PathSelector& paths, size_t count) {
  std::vector<int> taken(count);
  std::ranges::generate(taken, [&] { return paths.Next(); });
  return taken;
}

std::set<int> Distinct(PathSelector& paths, size_t count) {
  const std::vector<int> taken = Take(paths, count);
  return {taken.begin(), taken.end()};
}

TEST(PathSelector, EcmpHasOnePathAndObliviousUsesAllInEachRound) {
  PathSelector ecmp(Paths::kEcmp, 1, {});
  EXPECT_EQ(Distinct(ecmp, 300).size(), 1);
  PathSelector oblivious(Paths::kOblivious, 1, {});
  oblivious.OnNews(kNow, 5, News::kLost);
  EXPECT_EQ(Distinct(oblivious, 256).size(), 256);
}

TEST(PathSelector, BitmapRestsAPathForAsManyRoundsAsItsPenalty) {
  for (const auto& [news, rounds] :
       {std::pair(News::kMarked, 1), std::pair(News::kTrimmed, 4), std::pair(News::kLost, 15)}) {
    PathSelector paths(Paths::kBitmap, 1, {});
    paths.OnNews(kNow, 5, news);
    for (int round = 0; round < rounds; ++round) EXPECT_FALSE(Distinct(paths, 255).contains(5));
    EXPECT_TRUE(Distinct(paths, 256).contains(5));
  }
}

TEST(PathSelector, RepsAndMixedUseGoodPathsAgainOnceEach) {
  for (const Paths scheme : {Paths::kReps, Paths::kMixed}) {
    PathSelector paths(scheme, 1, {});
    for (const int path : {7, 9, 11})
      paths.OnNews(kNow, path, path == 9 ? News::kMarked : News::kGood);
    EXPECT_THAT(Take(paths, 2), ElementsAre(7, 11));
    EXPECT_GT(Distinct(paths, 50).size(), 40);
  }
}

TEST(PathSelector, FrozenRepsExploresNothingForTenMilliseconds) {
  PathSelector paths(Paths::kReps, 1, {});
  for (const int path : {7, 11}) paths.OnNews(kNow, path, News::kGood);
  paths.Freeze(kNow);
  EXPECT_THAT(Distinct(paths, 50), ElementsAre(7, 11));
  paths.OnNews(kNow + milliseconds(10), 7, News::kGood);
  EXPECT_GT(Distinct(paths, 16).size(), 12);
}

TEST(PathSelector, KernelSocketsChangePortOnlyBetweenBursts) {
  const std::vector<uint16_t> ports = {10, 20, 30, 40};
  PathSelector paths(Paths::kMixed, 1, ports);
  std::set<uint16_t> used;
  for (int burst = 0; burst < 4; ++burst) {
    paths.StartBurst();
    EXPECT_EQ(Distinct(paths, 9).size(), 1);
    paths.OnNews(kNow, paths.Next(), News::kGood);
    used.insert(paths.EntropyLike(999));
  }
  EXPECT_THAT(used, ElementsAre(10, 20, 30, 40));
}

// 100 Gb/s and 10.24 us: a largest window of 192,000 B, which is 750 units.
TransportConfig CreditConfig() {
  return {.address = {{1}},
          .fabric = {.plan = {{0}, 1, 1}, .host_bits_per_second = {100e9}, .shared_cores = false},
          .nscc = {Rate::Gbps(100), std::chrono::nanoseconds(10'240), true, 4096}};
}

TEST(Credit, ASenderSpeculatesUntilItHearsAndThenSpendsOnlyWhatItIsGiven) {
  const TransportConfig config = CreditConfig();
  CreditBalance credit(config.nscc, config.timers);
  credit.Spend(4096);
  EXPECT_TRUE(credit.CanSend());
  credit.OnAnswer();
  EXPECT_FALSE(credit.CanSend());
  EXPECT_EQ(credit.Ask(kNow, 1'000'000), 750);
  credit.OnCredit(kNow, 16);
  credit.Spend(4096);
  credit.OnCredit(kNow, 10);  // Overtaken.
  EXPECT_FALSE(credit.CanSend());
  credit.OnCredit(kNow, 17);
  EXPECT_TRUE(credit.CanSend());
}

TEST(Credit, AReceiverServesSendersInTurnAtItsLinksRateAcrossTheCountersWrap) {
  CreditScheduler scheduler(CreditConfig());
  std::array<CreditAccount, 3> accounts;
  for (CreditAccount& account : accounts) account.granted = account.target = kCounterMask - 1000;
  Time now = kNow;
  for (; now < kNow + milliseconds(1); now = std::max(now, scheduler.NextDeadline())) {
    for (CreditAccount& account : accounts)
      scheduler.OnTarget(account, (account.granted + 750) & kCounterMask);
    scheduler.Grant(now);
  }
  for (const CreditAccount& account : accounts) {
    EXPECT_NEAR((account.granted - (kCounterMask - 1000)) * kCounterUnit, 0.99 * 12.5e6 / 3,
                30'000);
  }
}

TEST(Credit, AnIdleSenderGetsAWindowAheadAndNoMore) {
  CreditScheduler scheduler(CreditConfig());
  CreditAccount account;
  scheduler.OnTarget(account, 100);
  while (scheduler.NextDeadline() != kNever)
    scheduler.Grant(std::max(kNow, scheduler.NextDeadline()));
  EXPECT_EQ(account.granted, 850);
}

}  // namespace
}  // namespace weft
