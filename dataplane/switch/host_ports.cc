#include "dataplane/switch/host_ports.h"

#include <algorithm>

#include "proto/arp.h"

namespace weft {

PortId HostPorts::Add(std::unique_ptr<Port> port, std::optional<IpAddress> owner) {
  return Add({std::move(port), owner});
}

PortId HostPorts::AddLink(std::unique_ptr<Port> port, IpAddress member, uint32_t sdi) {
  return member_links_[member] = Add({std::move(port), member, sdi});
}

PortId HostPorts::AddRevoked(std::unique_ptr<Port> port) {
  return Add({.port = std::move(port), .revoked = true});
}

PortId HostPorts::AddTrunk(std::unique_ptr<Port> port, NodeId node) {
  const PortId id = Add({.port = std::move(port), .trunk_to = node});
  trunks_[node] = {id};
  return id;
}

const NextHop* HostPorts::FindFarther(IpAddress ip) const {
  if (!plan_.IsSite(ip) || (gateway_ && links_[gateway_->port].trunk_to))
    return gateway_ ? &*gateway_ : nullptr;
  const auto trunk = trunks_.find(plan_.SwitchOf(ip));
  return trunk != trunks_.end() ? &trunk->second : nullptr;
}

PortId HostPorts::Add(Link link) {
  auto place = std::ranges::find_if(links_, [](const Link& other) { return !other.port; });
  if (place == links_.end()) place = links_.emplace(place);
  const PortId id = place - links_.begin();
  polled_.push_back(link.port.get());
  auto share = std::ranges::find(shares_, link.sdi, &Share::sdi);
  if (share == shares_.end()) share = shares_.insert(share, {link.sdi});
  share->ports.push_back(id);
  if (link.owner) {
    neighbours_.Expect(*link.owner);
    neighbours_.Learn(*link.owner, {id, VirtualMac(*link.owner)});
  }
  link.outbox.reserve(kMaxBurst);
  *place = std::move(link);
  FreeRetired();
  return id;
}

void HostPorts::RevokeLinkOf(IpAddress member) {
  const auto found = member_links_.find(member);
  if (found == member_links_.end()) return;
  links_[found->second].revoked = true;
  Disown(found->second);
}

void HostPorts::Disown(PortId id) {
  neighbours_.OnPortRemoved(id);
  if (const std::optional<IpAddress> owner = std::exchange(links_[id].owner, std::nullopt)) {
    neighbours_.Forget(*owner);
    member_links_.erase(*owner);
  }
}

void HostPorts::Remove(PortId id) {
  Disown(id);
  absl::erase_if(trunks_, [&](const auto& trunk) { return trunk.second.port == id; });
  if (gateway_ && gateway_->port == id) gateway_.reset();
  Link& link = links_[id];
  const auto share = std::ranges::find(shares_, link.sdi, &Share::sdi);
  std::erase(share->ports, id);
  if (share->ports.empty()) shares_.erase(share);
  drops_ += link.port->drops();
  std::erase(polled_, link.port.get());
  retired_.push_back(std::move(link.port));
  FreeRetired();
}

void HostPorts::FreeRetired() {
  std::erase_if(retired_, [](const auto& port) { return port->lent() == 0; });
}

MaybeDrop HostPorts::OnArp(PortId id, Bytes frame) {
  const Parsed<Arp> arp = ParseArp(frame);
  if (!arp) return arp.drop();
  const NextHop* hop = neighbours_.Find(arp->target);
  const bool elsewhere = hop != nullptr && hop->port != id;
  if (!arp->is_request || (arp->target != plan_.switch_address && !elsewhere))
    return Drop::kNotForUs;
  Port& port = *links_[id].port;
  Frame reply{.head_bytes = kArpFrameBytes};
  WriteArpReply(*arp, port.traits().mac, reply.head_storage);
  port.Send({&reply, 1});
  return std::nullopt;
}

void HostPorts::Flush() {
  for (const PortId id : to_flush_) {
    links_[id].port->Relay(links_[id].outbox);
    links_[id].outbox.clear();
  }
  to_flush_.clear();
}

void HostPorts::Send(std::span<Frame> frames) {
  while (!frames.empty()) {
    const NextHop* first = Find(frames[0].destination());
    if (first == nullptr) {
      drops_.Count(Drop::kNoRoute);
      frames = frames.subspan(1);
      continue;
    }
    Port& port = *links_[first->port].port;
    size_t run = 0;
    for (const NextHop* hop = first; hop != nullptr && hop->port == first->port;) {
      WriteMacs(hop->mac, port.traits().mac, frames[run].head_storage);
      if (++run == frames.size()) break;
      if (frames[run].destination() != frames[run - 1].destination())
        hop = Find(frames[run].destination());
    }
    port.Send(frames.first(run));
    frames = frames.subspan(run);
  }
}

size_t HostPorts::packets_lent() const {
  size_t lent = 0;
  for (const Port* port : polled_) lent += port->lent();
  for (const auto& port : retired_) lent += port->lent();
  return lent;
}

DropCounters HostPorts::Drops() const {
  DropCounters drops = drops_;
  for (const Port* port : polled_) drops += port->drops();
  return drops;
}

}  // namespace weft
