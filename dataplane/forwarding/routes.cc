#include "dataplane/forwarding/routes.h"

#include <algorithm>
#include <map>

namespace weft {
namespace {

// In hops, by node; -1 for hosts.
std::vector<int> DistancesFrom(NodeId origin, const std::vector<std::vector<HopId>>& trunks,
                               const std::vector<NodeId>& far_ends) {
  std::vector<int> distances(trunks.size(), -1);
  distances[origin] = 0;
  std::vector<NodeId> reached = {origin};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const HopId hop : trunks[reached[next]]) {
      if (distances[far_ends[hop]] >= 0) continue;
      distances[far_ends[hop]] = distances[reached[next]] + 1;
      reached.push_back(far_ends[hop]);
    }
  }
  return distances;
}

}  // namespace

Routes::Routes(const Topology& topology, const std::set<NodeId>& down)
    : hosts_(topology.hosts),
      switches_(topology.nodes.size() - hosts_),
      centre_(hosts_),
      uplinks_(hosts_) {
  std::vector<std::vector<HopId>> trunks(topology.nodes.size());  // Between switches, by node.
  for (HopId hop = 0; hop < 2 * topology.links.size(); ++hop) {
    const auto& ends = topology.links[hop / 2].ends;
    const NodeId from = ends[hop % 2].node;
    const NodeId to = far_ends_.emplace_back(ends[1 - hop % 2].node);
    if (from < hosts_) uplinks_[from] = hop;
    if (from >= hosts_ && to >= hosts_ && !down.contains(from) && !down.contains(to))
      trunks[from].push_back(hop);
  }

  std::map<std::vector<HopId>, uint32_t> known_groups;
  int least_radius = INT32_MAX;
  std::vector<HopId> group;
  for (NodeId to = hosts_; to < topology.nodes.size(); ++to) {
    const std::vector<int> distances = DistancesFrom(to, trunks, far_ends_);
    for (NodeId from = hosts_; from < topology.nodes.size(); ++from) {
      group.clear();
      std::ranges::copy_if(trunks[from], std::back_inserter(group),
                           [&](HopId hop) { return distances[FarEnd(hop)] < distances[from]; });
      const auto [known, is_new] = known_groups.try_emplace(group, groups_.size());
      if (is_new) groups_.push_back(group);
      group_of_.push_back(known->second);
    }
    int radius = 0;
    for (NodeId host = 0; host < hosts_; ++host)
      radius = std::max(radius, distances[SwitchOf(host)]);
    if (down.contains(to)) continue;
    if (radius < least_radius) std::tie(least_radius, centre_) = std::pair(radius, to);
  }
}

}  // namespace weft
