#include "tools/sim/ideal.h"

#include <cmath>

#include "proto/sizes.h"

namespace weft::sim {
namespace {

// Of the flow's first packet, on the fastest of a few of its paths, less the time that the packet
// takes to leave.
double SecondsBeyondSending(const Forwarder& fabric, const Flow& flow, size_t frame_bytes) {
  constexpr uint64_t kPaths = 8;
  const Routes& routes = fabric.routes();
  const auto link = [&](HopId hop) { return fabric.topology().links[hop / 2].model; };
  double least = INFINITY;
  for (uint64_t path = 0; path < kPaths; ++path) {
    double seconds = 0;
    for (NodeId at = flow.source; at != flow.destination;) {
      const HopId hop = routes.Next(at, flow.destination, path);
      seconds += SecondsOfRoundTrip(link(hop), frame_bytes);
      at = routes.FarEnd(hop);
    }
    least = std::min(least, seconds);
  }
  const double slower_end = std::min(link(routes.UplinkOf(flow.source)).bits_per_second,
                                     link(routes.UplinkOf(flow.destination)).bits_per_second);
  return least - 8 * static_cast<double>(WireBytes(frame_bytes)) / slower_end;
}

}  // namespace

std::optional<Duration> IdealTime(const Forwarder& fabric, const Traffic& traffic,
                                  size_t payload_bytes) {
  const Topology& topology = fabric.topology();
  const Routes& routes = fabric.routes();
  const size_t overhead = WireBytes(FrameBytes(0)) +
                          (topology.congestion == Congestion::kNscc ? 0 : kCreditTargetBytes);
  // By node: bits that leave it, and bits that enter it.
  std::vector<std::array<double, 2>> bits(topology.nodes.size());
  double beyond = 0;
  for (const Flow& flow : traffic.flows) {
    if (flow.trigger || flow.start > Duration()) return std::nullopt;
    beyond = std::max(
        beyond, SecondsBeyondSending(fabric, flow,
                                     FrameBytes(std::min<uint64_t>(flow.bytes, payload_bytes))));
    const uint64_t packets = (flow.bytes + payload_bytes - 1) / payload_bytes;
    const auto wire_bits = static_cast<double>(8 * (flow.bytes + packets * overhead));
    bits[flow.source][0] += wire_bits;
    bits[flow.destination][1] += wire_bits;
    if (routes.SwitchOf(flow.source) == routes.SwitchOf(flow.destination)) continue;
    bits[routes.SwitchOf(flow.source)][0] += wire_bits;
    bits[routes.SwitchOf(flow.destination)][1] += wire_bits;
  }
  std::vector<double> capacity(topology.nodes.size());
  for (const Topology::Link& link : topology.links) {
    const auto [low, high] = std::minmax(link.ends[0].node, link.ends[1].node);
    capacity[low] += link.model.bits_per_second;
    if (low >= topology.hosts) capacity[high] += link.model.bits_per_second;
  }
  double seconds = 0;
  for (size_t node = 0; node < bits.size(); ++node) {
    if (capacity[node] > 0)
      seconds = std::max(seconds, std::ranges::max(bits[node]) / capacity[node]);
  }
  return FromSeconds(seconds + beyond);
}

}  // namespace weft::sim
