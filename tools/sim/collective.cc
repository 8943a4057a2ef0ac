#include "tools/sim/collective.h"

#include "control/fabric/admission.h"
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
  explicit SwitchNode(VirtualFabric& fabric)
      : station(fabric.TransportOf(fabric.aggregator()), fabric.PortOf(fabric.aggregator())),
        aggregator(station.endpoint()) {
    fabric.Attach(fabric.aggregator(), *this);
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
        host({fabric.TransportOf(rank), plan, rank, VirtualFabric::kSwitch}, fabric.PortOf(rank)),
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
  WEFT_ASSIGN_OR_RETURN(const Admission admission,
                        Admit(port, std::vector(ranks, port), {SIZE_MAX, SIZE_MAX}, profile));
  return GroupPlan{1, 1, admission.window, admission.chunk_bytes, std::chrono::minutes(10)};
}

}  // namespace

absl::StatusOr<Outcome> RunAllReduce(const VirtualFabric::Config& config, const AllReduce& call,
                                     const Progress& progress) {
  WEFT_ASSIGN_OR_RETURN(const GroupPlan plan, PlanFor(config, call.ranks));
  VirtualFabric fabric(config);
  Tally tally;
  tally.outcome.spans.resize(call.ranks);
  const bench::Pattern pattern(call.type, call.op, static_cast<int>(call.ranks), 0);
  const uint64_t count = call.bytes / InfoOf(call.type)->bytes;
  std::vector<std::unique_ptr<RankNode>> ranks;
  std::vector<EndpointAddress> addresses;
  for (uint32_t rank = 0; rank < call.ranks; ++rank) {
    RankNode& node = *ranks.emplace_back(std::make_unique<RankNode>(fabric, plan, rank, tally));
    node.tensor.resize(count * InfoOf(call.type)->bytes);
    pattern.FillInput(static_cast<int>(rank), node.tensor);
    node.host.member().Start(fabric.now(), {Collective::kAllReduce, call.type, call.op, count,
                                            node.tensor.data(), node.tensor.data()});
    addresses.push_back(fabric.AddressOf(rank));
  }
  SwitchNode centre(fabric);
  WEFT_RETURN_IF_ERROR(centre.aggregator.AddGroup(plan, addresses, fabric.pool()));

  const auto share_done = [&] {
    return static_cast<double>(centre.aggregator.chunks_reduced()) /
           static_cast<double>(ranks[0]->host.member().next_chunk());
  };
  WEFT_RETURN_IF_ERROR(RunToEnd(fabric, tally.finished, tally.status, share_done, progress));
  for (const auto& rank : ranks) {
    tally.outcome.wrong += pattern.CountWrong(rank->tensor);
    tally.outcome.Count(rank->host.station());
  }
  tally.outcome.Count(centre.station);
  tally.outcome.Count(fabric.forwarder());
  return tally.outcome;
}

}  // namespace weft::sim
