#pragma once

#include <set>
#include <span>
#include <vector>

#include "proto/topology.h"

namespace weft {

// The switches that reduce for a group.
struct Tree {
  // By rank, as in GroupPlan. It depends only on where the ranks are. Empty if it would save no
  // uplink anything: the ranks share one leaf, or no two share any.
  std::vector<uint32_t> branches;
  std::vector<NodeId> leaves;  // By branch.
  std::vector<NodeId> roots;   // By stripe. Empty if the ranks cannot reach each other.
};

// A lab's switches, and the links between them.
class SwitchGraph {
 public:
  // `link_ends` has two nodes for each link.
  SwitchGraph(NodeId hosts, size_t nodes, std::span<const NodeId> link_ends);
  explicit SwitchGraph(const Topology& topology);

  // Its roots are all the switches whose farthest leaf is nearest. Those that are `down` forward
  // nothing, and those that are `unfit` only forward.
  Tree TreeFor(std::span<const NodeId> hosts_of_ranks, const std::set<NodeId>& down = {},
               const std::set<NodeId>& unfit = {}) const;

  NodeId switches() const { return trunks_.size() - hosts_; }

 private:
  void Link(NodeId a, NodeId b);
  std::vector<uint32_t> DistancesFrom(NodeId origin, const std::set<NodeId>& down) const;

  NodeId hosts_;
  std::vector<NodeId> leaves_;               // By host.
  std::vector<std::vector<NodeId>> trunks_;  // By node.
};

}  // namespace weft
