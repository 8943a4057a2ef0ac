// Whole groups under random faults. WEFT_SEED=N replays one seed, and WEFT_SEEDS=N runs more.
#include <gtest/gtest.h>

#include "tests/simulation/cluster.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/key_keeper.h"
#include "tests/support/seeds.h"

namespace weft::test {
namespace {

using std::chrono::milliseconds;

GroupPlan RandomPlan(Network& network) {
  GroupPlan plan = SmallPlan();
  plan.window = Pick(network, {1, 2, 3, 4, 5, 8, 21, 80});
  plan.chunk_bytes = plan.window == 21 ? 8192 : 1024;
  if (network.Chance(0.5)) plan.start_psn = Psn(0) - static_cast<int64_t>(network.random()() % 40);
  if (network.Chance(0.5))
    plan.first_chunk = (int64_t{1} << 32) - static_cast<int64_t>(network.random()() % 40);
  return plan;
}

std::vector<SimRank*> AddRandomGroup(Cluster& cluster, uint32_t sdi) {
  Network& network = cluster.network();
  GroupPlan plan = RandomPlan(network);
  plan.sdi = sdi;
  const int ranks =
      plan.window < 10 ? Pick(network, {1, 2, 3, 8, 8, 33}) : Pick(network, {1, 2, 3});
  std::vector<ScriptedCall> script(2 + network.random()() % 4);
  for (ScriptedCall& call : script) {
    call = RandomCall(network, ranks, plan.chunk_bytes, plan.window);
    // Its ranks would need a controller to leave in good order.
    if (call.collective == Collective::kAllToAll) call.collective = Collective::kAllGather;
  }
  std::vector<SimRank*> group = cluster.AddGroup(ranks, plan, script);
  for (SimRank* rank : group) Vary(network, rank->script);
  return group;
}

struct Trial {
  Duration took{};  // Any difference between two runs would change it.
  size_t sealed_frames = 0;
  uint64_t lacked_key = 0;
  bool operator==(const Trial&) const = default;
};

// With `encrypted`, group i is in pod 2 + i. The first two are encrypted, and the first rotates
// keys.
Trial RunSeed(uint64_t seed, bool encrypted = false) {
  Cluster cluster(seed);
  Network& network = cluster.network();
  const Time start = network.now();
  network.faults = RandomFaults(network);
  std::vector<SimRank*> ranks;
  const NonceWatch nonces(network);
  KeyKeeper keeper(network, 2);
  const uint32_t groups = Pick(network, {1, 1, 3});
  for (uint32_t sdi = 2; sdi < 2 + groups; ++sdi) {
    if (encrypted) cluster.AddPod(sdi, sdi < 4);
    for (SimRank* rank : AddRandomGroup(cluster, encrypted ? sdi : kOpenPod)) {
      ranks.push_back(rank);
      if (sdi == 2) keeper.Add(std::bind_front(&Station::SetKeys, &rank->host().station()));
    }
  }
  keeper.Add([&](const DomainKeys& keys) { cluster.worker().SetKeys(2, keys); });
  for (int stalls = Pick(network, {0, 4}); stalls > 0; --stalls) {
    network.RunFor(network.UpTo(4 * network.faults.delay + network.faults.jitter));
    const IpAddress victim =
        network.Chance(0.3) ? kSwitch.ip : ranks[network.random()() % ranks.size()]->ip();
    network.Stall(victim, network.UpTo(milliseconds(Pick(network, {2, 500, 20'000}))));
  }

  const auto finished = [&] { return std::ranges::all_of(ranks, &SimRank::finished); };
  EXPECT_TRUE(keeper.RunUntil(finished, encrypted ? 300 : 0,
                              8 * (network.faults.delay + network.faults.jitter)));
  for (SimRank* rank : ranks) {
    EXPECT_EQ(rank->status(), absl::OkStatus());
    EXPECT_EQ(rank->calls_done(), rank->script.size());
    EXPECT_EQ(rank->wrong(), 0);
  }
  EXPECT_TRUE(cluster.TearDown());
  const WorkerUsage usage = cluster.worker().Usage();
  EXPECT_EQ(usage.slots + usage.buffers + usage.connections, 0);
  // Honest members never give the aggregator cause to refuse them.
  for (const Drop drop : {Drop::kEarlyChunk, Drop::kStaleChunk, Drop::kBadChunk, Drop::kNoBuffer}) {
    EXPECT_EQ(usage.drops[drop], 0) << Name(drop);
  }
  return {network.now() - start, nonces.sealed_frames(), usage.drops[Drop::kNoKey]};
}

TEST(Seeds, EveryCallGivesTheOraclesBits) {
  for (const uint64_t seed : SeedsToRun()) {
    EXPECT_NO_THROW(RunSeed(seed));
    ASSERT_FALSE(HasFailure()) << "replay with WEFT_SEED=" << seed;
  }
}

TEST(Seeds, SoDoesEveryCallOfEncryptedPodsWhileKeysRotate) {
  uint64_t lacked_key = 0;
  for (const uint64_t seed : SeedsToRun(2)) {
    const Trial run = RunSeed(seed, true);
    ASSERT_FALSE(HasFailure()) << "replay with WEFT_SEED=" << seed;
    EXPECT_GT(run.sealed_frames, 0);
    lacked_key += run.lacked_key;
  }
  EXPECT_TRUE(lacked_key > 0 || SeedsToRun(2).size() == 1);
}

TEST(Seeds, ASeedReplaysExactly) {
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    EXPECT_EQ(RunSeed(seed, seed > 5), RunSeed(seed, seed > 5)) << seed;
  }
}

}  // namespace
}  // namespace weft::test
