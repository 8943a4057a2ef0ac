// Whole groups under random faults. WEFT_SEED=N replays one seed, and WEFT_SEEDS=N runs more.
#include <gtest/gtest.h>

#include "tests/simulation/cluster.h"
#include "tests/support/seeds.h"

namespace weft::test {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

template <typename T>
T Pick(Network& network, std::initializer_list<T> choices) {
  return choices.begin()[network.random()() % choices.size()];
}

Faults RandomFaults(Network& network) {
  return {.loss = Pick(network, {0.0, 0.01, 0.1, 0.3}),
          .duplication = Pick(network, {0.0, 0.02, 0.3}),
          .corruption = Pick(network, {0.0, 0.02}),
          .delay = microseconds(Pick(network, {1, 20, 3000})),
          .jitter = microseconds(Pick(network, {0, 10, 200, 5000})),
          .straggling = Pick(network, {0.0, 0.01})};
}

GroupPlan RandomPlan(Network& network) {
  GroupPlan plan = SmallPlan();
  plan.window = Pick(network, {1, 2, 3, 4, 5, 8, 21, 80});
  plan.chunk_bytes = plan.window == 21 ? 8192 : 1024;
  if (network.Chance(0.5)) plan.start_psn = Psn(0) - static_cast<int64_t>(network.random()() % 40);
  if (network.Chance(0.5))
    plan.first_chunk = (int64_t{1} << 32) - static_cast<int64_t>(network.random()() % 40);
  return plan;
}

ScriptedCall RandomCall(Network& network, const GroupPlan& plan) {
  using oracle::Op;
  using oracle::Type;
  if (network.Chance(0.1)) return {.collective = Collective::kBarrier};
  ScriptedCall call{.type = Pick(network, {Type::kFloat32, Type::kFloat32, Type::kBfloat16,
                                           Type::kFloat16, Type::kInt32}),
                    .op = Pick(network, {Op::kSum, Op::kSum, Op::kMin, Op::kMax})};
  const size_t packet = plan.chunk_bytes / oracle::BytesOf(call.type);
  const size_t window = packet * plan.window;
  const size_t long_call = plan.window < 10 ? 5 * window : 3 * window / 2;
  call.count = Pick<size_t>(network, {1, 2, 13, 131, packet, window, long_call}) +
               network.random()() % 3 - 1;
  return call;
}

std::vector<SimRank*> AddRandomGroup(Cluster& cluster) {
  Network& network = cluster.network();
  const GroupPlan plan = RandomPlan(network);
  std::vector<ScriptedCall> script(2 + network.random()() % 4);
  for (ScriptedCall& call : script) call = RandomCall(network, plan);
  const int ranks =
      plan.window < 10 ? Pick(network, {1, 2, 3, 8, 8, 33}) : Pick(network, {1, 2, 3});
  std::vector<SimRank*> group = cluster.AddGroup(ranks, plan, script);
  for (SimRank* rank : group) {
    for (ScriptedCall& call : rank->script) {
      call.in_place = network.Chance(0.5);
      call.misalignment = network.random()() % 8;
      call.pause_before = network.Chance(0.1) ? network.UpTo(milliseconds(400)) : Duration();
    }
  }
  return group;
}

// Returns the time it took, which any difference between two runs would change.
Duration RunSeed(uint64_t seed) {
  Cluster cluster(seed);
  Network& network = cluster.network();
  const Time start = network.now();
  network.faults = RandomFaults(network);
  std::vector<SimRank*> ranks;
  for (int groups = Pick(network, {1, 1, 3}); groups > 0; --groups) {
    for (SimRank* rank : AddRandomGroup(cluster)) ranks.push_back(rank);
  }
  for (int stalls = Pick(network, {0, 4}); stalls > 0; --stalls) {
    network.RunFor(network.UpTo(4 * network.faults.delay + network.faults.jitter));
    const IpAddress victim =
        network.Chance(0.3) ? kSwitch.ip : ranks[network.random()() % ranks.size()]->ip();
    network.Stall(victim, network.UpTo(milliseconds(Pick(network, {2, 500, 20'000}))));
  }

  EXPECT_TRUE(cluster.RunUntilFinished());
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
  return network.now() - start;
}

TEST(Seeds, EveryCallGivesTheOraclesBits) {
  for (const uint64_t seed : SeedsToRun()) {
    EXPECT_NO_THROW(RunSeed(seed));
    ASSERT_FALSE(HasFailure()) << "replay with WEFT_SEED=" << seed;
  }
}

TEST(Seeds, ASeedReplaysExactly) {
  for (uint64_t seed = 1; seed <= 10; ++seed) EXPECT_EQ(RunSeed(seed), RunSeed(seed)) << seed;
}

}  // namespace
}  // namespace weft::test
