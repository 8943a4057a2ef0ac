// Damages the frames of a running group and repairs their CRCs or ICVs, so that the damage reaches
// every parser and state machine of the switch and of the ranks. The results may then be anything,
// but nothing may crash, spin or leak.
#include "control/fabric/shapes.h"
#include "tests/fuzz/damage.h"
#include "tests/simulation/cluster.h"
#include "tests/simulation/whole_lab.h"

namespace weft::test {
namespace {

void FuzzGroup(FuzzedDataProvider& input) {
  Cluster cluster(1);
  GroupPlan plan = SmallPlan();
  plan.sdi = 2;
  cluster.AddPod(plan.sdi, input.ConsumeBool());
  plan.deadline = std::chrono::milliseconds(20);
  const auto group = cluster.AddGroup(2, plan,
                                      {{.count = 1300},
                                       {Collective::kBarrier},
                                       {.collective = Collective::kAllToAll, .count = 300},
                                       {.collective = Collective::kReduceScatter, .count = 3},
                                       {.collective = Collective::kAllGather, .count = 3}});
  Sabotage(cluster.network(), input);
  cluster.network().RunFor(std::chrono::milliseconds(30));
  group[0]->host().member().Disconnect(cluster.network().now());
  cluster.network().RunFor(std::chrono::milliseconds(10));
  cluster.worker().RemoveGroup(1);
  const WorkerUsage usage = cluster.worker().Usage();
  if (usage.slots + usage.buffers + usage.connections != 0) std::abort();
}

// The frames of leaves, roots and aggregating hosts.
void FuzzTree(FuzzedDataProvider& input) {
  using enum Collective;
  Network network(1, {});
  WholeLab lab(network, {.topology = Clos(2, 2, 2, {}),
                         .spines_apart = true,
                         .window = 2,
                         .deadline = std::chrono::milliseconds(20)});
  const std::vector<ScriptedCall> script = {{.op = oracle::Op::kExactSum, .count = 30},
                                            {.collective = kAllGather, .count = 3},
                                            {.collective = kBroadcast, .count = 3},
                                            {.collective = kReduceScatter, .count = 3}};
  const auto ranks =
      lab.AddGroup({0, 1, 2}, script, input.ConsumeBool() ? control::HOST : control::SWITCH);
  network.RunUntil([&] { return lab.AllFormed(); });
  Sabotage(network, input);
  network.RunFor(std::chrono::milliseconds(30));
  for (WholeLab::Rank* rank : ranks) rank->Kill();
  network.RunFor(std::chrono::seconds(1));
  if (lab.Held() != 0) std::abort();
}

}  // namespace
}  // namespace weft::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  (input.ConsumeBool() ? weft::test::FuzzTree : weft::test::FuzzGroup)(input);
  return 0;
}
