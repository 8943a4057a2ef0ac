#pragma once

#include <set>
#include <span>
#include <vector>

#include "proto/envelope.h"
#include "proto/topology.h"

namespace weft {

// One direction of a link: 2 i leaves ends[0] of link i, and 2 i + 1 leaves ends[1].
using HopId = uint32_t;
inline constexpr HopId kNoHop = UINT32_MAX;

// What ECMP tells flows apart by. It never changes, so an entropy value keeps its path.
inline uint64_t FlowOf(const Envelope& envelope) {
  const uint64_t addresses = uint64_t{envelope.source.value} << 32 | envelope.destination.value;
  return addresses * 0x9e3779b97f4a7c15 +
         (uint64_t{envelope.source_port} << 16 | envelope.destination_port);
}

// The paths with fewest hops between all the nodes of a topology.
class Routes {
 public:
  // No path uses a switch that is `down`. Those have no hosts.
  explicit Routes(const Topology& topology, const std::set<NodeId>& down = {});

  // From any node but the destination itself. A host sends even to itself through its switch.
  // kNoHop if there is no way.
  HopId Next(NodeId at, NodeId destination, uint64_t flow) const {
    if (at < hosts_) return uplinks_[at];
    const NodeId last_switch = destination < hosts_ ? SwitchOf(destination) : destination;
    if (at == last_switch) return uplinks_[destination] ^ 1;
    const std::span<const HopId> hops = Between(at, last_switch);
    if (hops.empty()) return kNoHop;
    // The node is mixed in, or every tier would split the flows alike.
    uint64_t hash = (flow ^ (flow >> 32) ^ uint64_t{at} << 40) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ (hash >> 29)) * 0x94d049bb133111eb;
    return hops[(hash >> 32) * hops.size() >> 32];
  }

  NodeId FarEnd(HopId hop) const { return far_ends_[hop]; }
  HopId UplinkOf(NodeId host) const { return uplinks_[host]; }
  NodeId SwitchOf(NodeId host) const { return FarEnd(uplinks_[host]); }
  // The first hops from one switch to another.
  std::span<const HopId> Between(NodeId from, NodeId to) const {
    return groups_[group_of_[(to - hosts_) * switches_ + from - hosts_]];
  }
  // The switch whose farthest host is nearest. The lab's own address is there.
  NodeId centre() const { return centre_; }

 private:
  NodeId hosts_;
  NodeId switches_;
  NodeId centre_;
  std::vector<NodeId> far_ends_;
  std::vector<HopId> uplinks_;
  std::vector<uint32_t> group_of_;
  std::vector<std::vector<HopId>> groups_;
};

}  // namespace weft
