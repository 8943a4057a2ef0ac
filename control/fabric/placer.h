#pragma once

#include "control/fabric/switch_record.h"
#include "control/fabric/trees.h"

namespace weft {

// A tree, and what it takes of each process: the main one, or a switch that is apart.
struct Placement {
  static constexpr NodeId kMain = 0;

  Tree tree;
  std::map<NodeId, Room> rooms;
};

// Finds switches and room for the groups of a lab.
class Placer {
 public:
  // Both must outlive it.
  Placer(SwitchRecord& lab, Spines& spines);

  // Over the switches that are working now.
  Tree TreeFor(const control::Plan& plan) const;
  // The one that the plan's addresses name.
  Tree TreeIn(const control::Plan& plan) const;
  // It drops the stripes that the window has no slots for.
  Placement Measure(Tree tree, const control::Plan& plan) const;
  // Against what is free, and the pod's quota. `own` is what would be given back first.
  absl::Status CheckRoom(const Placement& wanted, const PodState& pod, const Placement& own) const;
  // Whether it would fit if no group held anything.
  bool CouldFit(const Placement& wanted, const PodState& pod) const;

  // All or nothing, so that no two groups wait for each other's room.
  void Take(const Placement& placement, PodState& pod);
  void Release(const Placement& placement, PodState& pod);
  // True once after any Release.
  bool TakeNewsOfRoom() { return std::exchange(released_, false); }

  // Gives the plan the tree's addresses, which are taken until ReturnSites.
  void LeaseSites(const Tree& tree, control::Plan& plan);
  void HoldSites(const control::Plan& plan);
  void ReturnSites(control::Plan& plan);

  SwitchProcess& ProcessOf(NodeId key) const {
    return key == Placement::kMain ? lab_.main() : spines_.at(key);
  }
  // Whether it can reduce.
  bool Works(NodeId key) const;
  bool IsApart(NodeId node) const { return apart_.contains(node); }
  bool has_spines_apart() const { return !apart_.empty(); }
  IpAddress FirstSiteAt(NodeId node) const { return addresses_.SiteAt(node); }
  // "the switch at ADDRESS" or "the switch spine0".
  std::string NameOf(NodeId key) const;
  std::string NamesIn(const Tree& tree) const;

 private:
  Room QuotaOf(const PodState& pod) const;
  control::Port LeaseSite(NodeId node);

  SwitchRecord& lab_;
  Spines& spines_;
  const SwitchGraph graph_;
  const std::set<NodeId> apart_;
  AddressPlan addresses_;
  std::set<uint32_t> sites_;
  std::map<NodeId, uint32_t> leases_;  // How many each switch has had.
  bool released_ = false;
};

}  // namespace weft
