#include "tools/sim/ideal.h"

#include "proto/sizes.h"

namespace weft::sim {

std::optional<Duration> IdealTime(const Forwarder& fabric, const Traffic& traffic,
                                  size_t payload_bytes) {
  const Topology& topology = fabric.topology();
  const Routes& routes = fabric.routes();
  const size_t overhead = WireBytes(FrameBytes(0)) +
                          (topology.congestion == Congestion::kNscc ? 0 : kCreditTargetBytes);
  // By node: bits that leave it, and bits that enter it.
  std::vector<std::array<double, 2>> bits(topology.nodes.size());
  for (const Flow& flow : traffic.flows) {
    if (flow.trigger || flow.start > Duration()) return std::nullopt;
    const uint64_t packets = (flow.bytes + payload_bytes - 1) / payload_bytes;
    const auto wire_bits = static_cast<double>(8 * (flow.bytes + packets * overhead));
    bits[flow.source][0] += wire_bits;
    bits[flow.destination][1] += wire_bits;
    if (routes.SwitchOf(flow.source) == routes.SwitchOf(flow.destination)) continue;
    bits[routes.SwitchOf(flow.source)][0] += wire_bits;
    bits[routes.SwitchOf(flow.destination)][1] += wire_bits;
  }
  std::vector<double> capacity(topology.nodes.size());
  double fastest = 0;
  for (const Topology::Link& link : topology.links) {
    const auto [low, high] = std::minmax(link.ends[0].node, link.ends[1].node);
    capacity[low] += link.model.bits_per_second;
    if (low >= topology.hosts) capacity[high] += link.model.bits_per_second;
    if (low < topology.hosts) fastest = std::max(fastest, link.model.bits_per_second);
  }
  double seconds = 0;
  for (size_t node = 0; node < bits.size(); ++node) {
    if (capacity[node] > 0)
      seconds = std::max(seconds, std::ranges::max(bits[node]) / capacity[node]);
  }
  // The round trip already counts one frame.
  seconds = std::max(0.0, seconds - static_cast<double>(8 * (payload_bytes + overhead)) / fastest);
  return fabric.profile().link_rtt + FromSeconds(seconds);
}

}  // namespace weft::sim
