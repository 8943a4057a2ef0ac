#include "control/fabric/trees.h"

#include <algorithm>

namespace weft {
namespace {

constexpr uint32_t kUnreachable = UINT32_MAX;

}  // namespace

SwitchGraph::SwitchGraph(NodeId hosts, size_t nodes, std::span<const NodeId> link_ends)
    : hosts_(hosts), leaves_(hosts, hosts), trunks_(std::max<size_t>(nodes, hosts + 1)) {
  for (size_t end = 0; end + 1 < link_ends.size(); end += 2)
    Link(link_ends[end], link_ends[end + 1]);
}

SwitchGraph::SwitchGraph(const Topology& topology)
    : SwitchGraph(topology.hosts, topology.nodes.size(), {}) {
  for (const Topology::Link& link : topology.links) Link(link.ends[0].node, link.ends[1].node);
}

void SwitchGraph::Link(NodeId a, NodeId b) {
  const auto [low, high] = std::minmax(a, b);
  if (high < hosts_ || high >= trunks_.size()) return;
  if (low < hosts_) {
    leaves_[low] = high;
  } else {
    trunks_[a].push_back(b);
    trunks_[b].push_back(a);
  }
}

std::vector<uint32_t> SwitchGraph::DistancesFrom(NodeId origin,
                                                 const std::set<NodeId>& down) const {
  std::vector<uint32_t> distances(trunks_.size(), kUnreachable);
  distances[origin] = 0;
  std::vector<NodeId> reached = {origin};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const NodeId node : trunks_[reached[next]]) {
      if (distances[node] != kUnreachable || down.contains(node)) continue;
      distances[node] = distances[reached[next]] + 1;
      reached.push_back(node);
    }
  }
  return distances;
}

Tree SwitchGraph::TreeFor(std::span<const NodeId> hosts_of_ranks, const std::set<NodeId>& down,
                          const std::set<NodeId>& unfit) const {
  Tree tree;
  for (const NodeId host : hosts_of_ranks) {
    const auto known = std::ranges::find(tree.leaves, leaves_[host]);
    tree.branches.push_back(known - tree.leaves.begin());
    if (known == tree.leaves.end()) tree.leaves.push_back(leaves_[host]);
  }
  std::vector<uint32_t> radius(trunks_.size());
  for (const NodeId leaf : tree.leaves) {
    std::ranges::transform(radius, DistancesFrom(leaf, down), radius.begin(), std::ranges::max);
  }
  for (const NodeId node : unfit) radius[node] = kUnreachable;
  const uint32_t least = std::ranges::min(radius);
  for (NodeId node = hosts_; node < radius.size() && least != kUnreachable; ++node) {
    if (radius[node] == least) tree.roots.push_back(node);
  }
  if (tree.leaves.size() == 1 || tree.leaves.size() == hosts_of_ranks.size())
    return {.roots = tree.roots};
  return tree;
}

}  // namespace weft
