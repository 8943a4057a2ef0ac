#pragma once

#include <memory>
#include <vector>

#include "dataplane/forwarding/neighbours.h"
#include "dataplane/port/port.h"
#include "proto/profile.h"

namespace weft {

// The ports by which hosts and other switch processes reach a worker, and which of them each
// address is behind.
class HostPorts {
 public:
  // Ports that together get one share of a worker's turn: a pod's links, or those of no pod.
  struct Share {
    uint32_t sdi = 0;
    std::vector<PortId> ports;
    size_t turns = 0;  // How often one of them has been polled.
  };
  static constexpr uint32_t kCommon = 0;

  explicit HostPorts(const AddressPlan& plan) : plan_(plan) {}

  // With `owner`, the port is that address's own, and takes frames from no other.
  PortId Add(std::unique_ptr<Port> port, std::optional<IpAddress> owner);
  // The same for a link that a member of that pod has for itself.
  PortId AddLink(std::unique_ptr<Port> port, IpAddress member, uint32_t sdi);
  // From now on the link, if there is one, carries nothing either way.
  void RevokeLinkOf(IpAddress member);
  PortId AddRevoked(std::unique_ptr<Port> port);
  // To the process of a switch that is apart, in place of any earlier one.
  PortId AddTrunk(std::unique_ptr<Port> port, NodeId node);
  bool HasTrunk(NodeId node) const { return trunks_.contains(node); }
  // The port lives on, unpolled, until nothing holds one of its packets.
  void Remove(PortId id);
  // Frames for hosts not yet heard from go to this port, which has its own way to find them.
  void SetGateway(PortId id) { gateway_ = NextHop{id, links_[id].port->traits().mac}; }
  const std::optional<NextHop>& gateway() const { return gateway_; }
  void FreeRetired();
  Neighbours& neighbours() { return neighbours_; }

  std::span<Share> shares() { return shares_; }
  // Null while the id is free.
  Port* At(PortId id) const { return links_[id].port.get(); }
  std::span<Port* const> polled() const { return polled_; }

  // Checks that a frame may come from this port, and learns from it.
  MaybeDrop Admit(PortId id, const Envelope& envelope);
  // Answers for the switch, and for the other hosts, since it is the way to them.
  MaybeDrop OnArp(PortId id, Bytes frame);

  // The frame leaves at the next Flush.
  void Relay(const Envelope& envelope, Packet& packet);
  void Flush();
  // Hands each run of frames that leave by one port to it as a burst.
  void Send(std::span<Frame> frames);

  size_t count() const { return polled_.size() + retired_.size(); }
  size_t packets_lent() const;
  DropCounters Drops() const;

 private:
  struct Link {
    std::unique_ptr<Port> port;
    std::optional<IpAddress> owner;
    uint32_t sdi = kCommon;
    bool revoked = false;
    std::optional<NodeId> trunk_to;
    std::vector<Relayed> outbox;
  };

  PortId Add(Link link);
  void Disown(PortId id);
  const NextHop* Find(IpAddress ip) const {
    const NextHop* hop = neighbours_.Find(ip);
    return hop != nullptr ? hop : FindFarther(ip);
  }
  const NextHop* FindFarther(IpAddress ip) const;

  const AddressPlan plan_;
  std::vector<Link> links_;
  std::vector<std::unique_ptr<Port>> retired_;
  std::vector<Port*> polled_;
  std::vector<Share> shares_;
  absl::flat_hash_map<IpAddress, PortId> member_links_;
  std::vector<PortId> to_flush_;
  Neighbours neighbours_;
  absl::flat_hash_map<NodeId, NextHop> trunks_;
  std::optional<NextHop> gateway_;
  DropCounters drops_;
};

inline MaybeDrop HostPorts::Admit(PortId id, const Envelope& envelope) {
  const Link& link = links_[id];
  if (link.trunk_to) {
    const bool its_own =
        plan_.IsSite(envelope.source) && plan_.SwitchOf(envelope.source) == *link.trunk_to;
    return its_own ? MaybeDrop() : Drop::kSpoofedSource;
  }
  if (!SameMac(envelope.destination_mac, link.port->traits().mac)) return Drop::kNotForUs;
  if (link.owner) return envelope.source == *link.owner ? MaybeDrop() : Drop::kSpoofedSource;
  if (link.revoked) return Drop::kNoPod;
  if (envelope.source == plan_.switch_address || plan_.IsSite(envelope.source))
    return Drop::kSpoofedSource;
  neighbours_.Learn(envelope.source, {id, envelope.source_mac});
  return std::nullopt;
}

inline void HostPorts::Relay(const Envelope& envelope, Packet& packet) {
  const NextHop* hop = Find(envelope.destination);
  if (hop == nullptr) return drops_.Count(Drop::kNoRoute);
  Link& link = links_[hop->port];
  if (link.outbox.empty()) to_flush_.push_back(hop->port);
  Relayed& frame = link.outbox.emplace_back(Relayed{envelope, std::move(packet)});
  frame.envelope.destination_mac = hop->mac;
  frame.envelope.source_mac = link.port->traits().mac;
}

}  // namespace weft
