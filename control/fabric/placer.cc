#include "control/fabric/placer.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "proto/chunk.h"

namespace weft {
namespace {

IpAddress IpOf(const control::Port& port) { return AddressOf(port).ip; }

Room Total(const Placement& placement) {
  Room total{.ranks = 0};
  for (const auto& [key, room] : placement.rooms) total = total + room;
  return total;
}

bool Fits(Room wanted, Room free) {
  return wanted.slots <= free.slots && wanted.buffers <= free.buffers && wanted.ranks <= free.ranks;
}

}  // namespace

Placer::Placer(SwitchRecord& lab, Spines& spines)
    : lab_(lab),
      spines_(spines),
      graph_(lab.addresses().hosts, lab.hello().node_names_size(),
             {lab.hello().link_ends().data(), size_t(lab.hello().link_ends_size())}),
      apart_(lab.hello().apart().begin(), lab.hello().apart().end()),
      addresses_(lab.addresses()) {
  addresses_.switches = graph_.switches();
}

bool Placer::Works(NodeId key) const {
  if (key == Placement::kMain) return lab_.main().answers();
  const auto spine = spines_.find(key);
  return spine != spines_.end() && spine->second.attached && spine->second.answers();
}

Tree Placer::TreeFor(const control::Plan& plan) const {
  std::vector<NodeId> hosts;
  for (const control::Port& port : plan.peers()) hosts.push_back(addresses_.HostOf(IpOf(port)));
  std::set<NodeId> down;
  std::set<NodeId> unfit;
  for (const NodeId node : apart_) {
    if (Works(node)) continue;
    (spines_.contains(node) && spines_.at(node).attached ? unfit : down).insert(node);
  }
  return graph_.TreeFor(hosts, down, unfit);
}

Tree Placer::TreeIn(const control::Plan& plan) const {
  const auto node_of = [&](const control::Port& port) {
    return addresses_.IsSite(IpOf(port)) ? addresses_.SwitchOf(IpOf(port)) : addresses_.hosts;
  };
  Tree tree{.branches = {plan.branches().begin(), plan.branches().end()}};
  std::ranges::transform(plan.leaves(), std::back_inserter(tree.leaves), node_of);
  std::ranges::transform(plan.roots(), std::back_inserter(tree.roots), node_of);
  return tree;
}

Placement Placer::Measure(Tree tree, const control::Plan& plan) const {
  const size_t window = plan.window();
  const size_t ranks = plan.peers_size();
  tree.roots.resize(std::min(tree.roots.size(), window));
  Placement placement{tree, {{Placement::kMain, {.ranks = ranks}}}};
  const auto add = [&](NodeId node, size_t slots, size_t children) {
    const NodeId key = apart_.contains(node) ? node : Placement::kMain;
    Room& room = placement.rooms.try_emplace(key, Room{.ranks = 0}).first->second;
    room = room + RoomOf(slots, children);
  };
  for (size_t branch = 0; branch < tree.leaves.size(); ++branch)
    add(tree.leaves[branch], window, std::ranges::count(tree.branches, branch));
  for (size_t slot = 0; slot < window && !tree.roots.empty(); ++slot) {
    add(tree.roots[StripeOf(slot, window, tree.roots.size())], 1,
        tree.leaves.empty() ? ranks : tree.leaves.size());
  }
  return placement;
}

// Its share of the slots is its share of the rest, but for what one group of the largest size
// needs.
Room Placer::QuotaOf(const PodState& pod) const {
  const control::SwitchUp::Hello& hello = lab_.hello();
  const auto share = [&](size_t all, size_t least) {
    return std::max(all * pod.record.slots() / std::max(hello.slots(), 1U), least);
  };
  return {pod.record.slots(), share(hello.buffers(), 4 * (kMaxFanIn + 1)),
          share(kMostRanksPerSwitch, kMaxFanIn)};
}

absl::Status Placer::CheckRoom(const Placement& wanted, const PodState& pod,
                               const Placement& own) const {
  const size_t ranks = wanted.rooms.at(Placement::kMain).ranks;
  for (const auto& [key, room] : wanted.rooms) {
    Room free = ProcessOf(key).free();
    if (own.rooms.contains(key)) free = free + own.rooms.at(key);
    if (Fits(room, free)) continue;
    if (room.ranks > free.ranks) {
      return absl::ResourceExhaustedError(absl::StrCat("the switch has no room: it serves at most ",
                                                       kMostRanksPerSwitch, " ranks"));
    }
    return absl::ResourceExhaustedError(absl::StrCat(
        key == Placement::kMain ? "the switch" : NameOf(key), " has no room for a group of ", ranks,
        ": it needs ", room.slots, " of its ", free.slots, " free slots and ", room.buffers,
        " of its ", free.buffers, " free buffers"));
  }
  const Room quota = QuotaOf(pod);
  if (Fits(Total(wanted), quota - (pod.reserved - Total(own)))) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the pod ", pod.name(), " has no room for a group of ", ranks, ", which needs ",
      Total(wanted).slots, " slots and ", Total(wanted).buffers, " buffers: its groups hold ",
      pod.reserved.slots, " of its ", quota.slots, " slots, ", pod.reserved.buffers, " of its ",
      quota.buffers, " buffers and ", pod.reserved.ranks, " of its ", quota.ranks, " ranks"));
}

bool Placer::CouldFit(const Placement& wanted, const PodState& pod) const {
  const auto fits = [&](const auto& room) {
    return Fits(room.second, ProcessOf(room.first).capacity());
  };
  return std::ranges::all_of(wanted.rooms, fits) && Fits(Total(wanted), QuotaOf(pod));
}

void Placer::Take(const Placement& placement, PodState& pod) {
  for (const auto& [key, room] : placement.rooms)
    ProcessOf(key).reserved = ProcessOf(key).reserved + room;
  pod.reserved = pod.reserved + Total(placement);
}

void Placer::Release(const Placement& placement, PodState& pod) {
  for (const auto& [key, room] : placement.rooms)
    ProcessOf(key).reserved = ProcessOf(key).reserved - room;
  pod.reserved = pod.reserved - Total(placement);
  released_ |= !placement.rooms.empty();
}

control::Port Placer::LeaseSite(NodeId node) {
  EndpointAddress address = lab_.address();
  if (graph_.switches() > 1) {
    // In rotation, so that an address rests. Each site takes a slot, so they cannot run out.
    do {
      address = {addresses_.SiteAt(node, leases_[node]++)};
    } while (!sites_.insert(address.ip.value).second);
  }
  control::Port port;
  port.set_ip(address.ip.ToString());
  port.set_udp_port(address.port);
  return port;
}

void Placer::LeaseSites(const Tree& tree, control::Plan& plan) {
  for (const NodeId node : tree.leaves) *plan.add_leaves() = LeaseSite(node);
  for (const NodeId node : tree.roots) *plan.add_roots() = LeaseSite(node);
}

void Placer::HoldSites(const control::Plan& plan) {
  for (const auto* level : {&plan.leaves(), &plan.roots()}) {
    for (const control::Port& port : *level) sites_.insert(IpOf(port).value);
  }
}

void Placer::ReturnSites(control::Plan& plan) {
  for (auto* level : {plan.mutable_leaves(), plan.mutable_roots()}) {
    for (const control::Port& port : *level) sites_.erase(IpOf(port).value);
    level->Clear();
  }
}

std::string Placer::NameOf(NodeId key) const {
  const auto& names = lab_.hello().node_names();
  if (key == Placement::kMain || key >= static_cast<NodeId>(names.size()))
    return "the switch at " + lab_.address().ToString();
  return "the switch " + names[static_cast<int>(key)];
}

std::string Placer::NamesIn(const Tree& tree) const {
  constexpr size_t kMostNames = 8;
  if (graph_.switches() == 1) return NameOf(Placement::kMain);
  std::vector<std::string> names;
  for (const NodeId node : tree.roots) {
    if (names.size() < kMostNames) names.push_back(lab_.hello().node_names(static_cast<int>(node)));
  }
  return absl::StrCat(
      names.size() > 1 ? "the switches " : "the switch ", absl::StrJoin(names, ", "),
      tree.roots.size() > kMostNames ? " and more" : "",
      tree.leaves.empty() ? "" : absl::StrCat(", above ", tree.leaves.size(), " leaves"));
}

}  // namespace weft
