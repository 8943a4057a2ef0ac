#include "tools/sim/collective.h"

#include "control/fabric/admission.h"
#include "control/fabric/trees.h"
#include "dataplane/base/status.h"
#include "dataplane/collective/aggregator.h"
#include "dataplane/endpoint/host.h"
#include "tools/bench/pattern.h"

namespace weft::sim {
namespace {

struct Tally {
  Outcome outcome;
  size_t ended = 0;
  bool finished = false;
  absl::Status status;
};

struct SwitchNode final : VirtualFabric::Node {
  SwitchNode(VirtualFabric& fabric, NodeId place)
      : station(fabric.TransportOf(place), fabric.PortOf(place)), aggregator(station.endpoint()) {
    fabric.Attach(place, *this);
  }
  bool RunOnce(Time now) override { return station.RunOnce(now, aggregator); }
  Time NextDeadline() const override {
    return std::min(station.NextDeadline(), aggregator.NextDeadline());
  }

  Station station;
  Aggregator aggregator;
};

struct RankNode final : VirtualFabric::Node {
  RankNode(VirtualFabric& fabric, const GroupPlan& plan, uint32_t number, Tally& shared)
      : rank(number),
        host({fabric.TransportOf(rank), plan, rank}, fabric.PortOf(rank)),
        tally(shared) {
    fabric.Attach(rank, *this);
    fabric.Wake(rank, fabric.now());
  }

  bool RunOnce(Time now) override {
    const bool worked = host.RunOnce(now);
    if (host.member().busy() || std::exchange(ended, true)) return worked;
    tally.status.Update(host.member().status());
    tally.outcome.spans[rank].end = now - VirtualFabric::kStart;
    tally.finished = ++tally.ended == tally.outcome.spans.size();
    return worked;
  }
  Time NextDeadline() const override { return host.NextDeadline(); }

  const uint32_t rank;
  std::vector<uint8_t> tensor;
  Host host;
  Tally& tally;
  bool ended = false;
};

absl::StatusOr<GroupPlan> PlanFor(const VirtualFabric::Config& config, uint32_t ranks) {
  control::Port port;
  port.set_mtu(config.mtu);
  control::Profile profile;
  profile.set_congestion(static_cast<uint32_t>(config.topology.congestion));
  WEFT_ASSIGN_OR_RETURN(const Sizing sizing, SizeGroup(port, std::vector(ranks, port), profile));
  return GroupPlan{1, 1, sizing.window, sizing.chunk_bytes, std::chrono::minutes(10)};
}

// Rank r is on host r. It fills in the plan's addresses.
absl::StatusOr<std::deque<SwitchNode>> PlaceTree(VirtualFabric& fabric, uint32_t ranks,
                                                 GroupPlan& plan) {
  std::vector<NodeId> hosts;
  for (NodeId host = 0; host < ranks; ++host)
    plan.members.push_back(fabric.AddressOf(hosts.emplace_back(host)));
  Tree tree = SwitchGraph(fabric.forwarder().topology()).TreeFor(hosts);
  tree.roots.resize(std::min<size_t>(tree.roots.size(), plan.window));
  plan.branches = tree.branches;
  std::deque<SwitchNode> switches;
  const auto add = [&](NodeId node) {
    return switches.emplace_back(fabric, fabric.AddAggregator(node)).station.transport().address;
  };
  std::ranges::transform(tree.leaves, std::back_inserter(plan.leaves), add);
  std::ranges::transform(tree.roots, std::back_inserter(plan.roots), add);
  for (SwitchNode& node : switches)
    WEFT_RETURN_IF_ERROR(node.aggregator.AddGroup(plan, fabric.pool()));
  return switches;
}

}  // namespace

absl::StatusOr<Outcome> RunAllReduce(const VirtualFabric::Config& config, const AllReduce& call,
                                     const Progress& progress) {
  WEFT_ASSIGN_OR_RETURN(GroupPlan plan, PlanFor(config, call.ranks));
  VirtualFabric fabric(config);
  WEFT_ASSIGN_OR_RETURN(std::deque<SwitchNode> switches, PlaceTree(fabric, call.ranks, plan));
  Tally tally;
  tally.outcome.spans.resize(call.ranks);
  const bench::Pattern pattern(call.type, call.op, static_cast<int>(call.ranks), 0);
  const uint64_t count = call.bytes / ElementBytes(call.type, call.op);
  std::vector<std::unique_ptr<RankNode>> ranks;
  for (uint32_t rank = 0; rank < call.ranks; ++rank) {
    RankNode& node = *ranks.emplace_back(std::make_unique<RankNode>(fabric, plan, rank, tally));
    node.tensor.resize(count * ElementBytes(call.type, call.op));
    pattern.FillInput(static_cast<int>(rank), node.tensor);
    node.host.member().Start(fabric.now(), {Collective::kAllReduce, call.type, call.op, count,
                                            node.tensor.data(), node.tensor.data()});
  }

  const int64_t chunks = Cut({Collective::kAllReduce, call.type, call.op, count}, plan, 0).chunks();
  const auto share_done = [&] {
    uint64_t reduced = 0;
    for (const SwitchNode& node : switches) reduced += node.aggregator.chunks_reduced();
    return static_cast<double>(reduced) / static_cast<double>(chunks);
  };
  WEFT_RETURN_IF_ERROR(RunToEnd(fabric, tally.finished, tally.status, share_done, progress));
  for (const auto& rank : ranks) {
    tally.outcome.wrong += pattern.CountWrong(rank->tensor);
    tally.outcome.Count(rank->host.station());
  }
  for (SwitchNode& node : switches) tally.outcome.Count(node.station);
  tally.outcome.Count(fabric.forwarder());
  return tally.outcome;
}

}  // namespace weft::sim
