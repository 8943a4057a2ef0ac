#include "dataplane/switch/worker.h"

#include <algorithm>

#include "dataplane/base/status.h"
#include "proto/arp.h"

namespace weft {

Worker::Worker(const WorkerConfig& config, BufferPool& pool)
    : pool_(pool),
      endpoint_(config.transport),
      aggregator_(endpoint_, pool),
      link_model_(config.loss, config.transport.seed) {}

PortId Worker::AddPort(std::unique_ptr<Port> port, std::optional<IpAddress> only_source) {
  auto link = std::find_if(links_.begin(), links_.end(), [](const Link& l) { return !l.port; });
  if (link == links_.end()) link = links_.emplace(link);
  *link = {std::move(port), only_source};
  OnPortsChanged();
  return link - links_.begin();
}

void Worker::RemovePort(PortId id) {
  neighbours_.OnPortRemoved(id);
  drops_ += links_[id].port->drops();
  retired_.push_back(std::move(links_[id].port));
  OnPortsChanged();
}

void Worker::OnPortsChanged() {
  std::erase_if(retired_, [](const auto& port) { return port->lent() == 0; });
  polled_.clear();
  for (const Link& link : links_) {
    if (link.port) polled_.push_back(link.port.get());
  }
}

absl::Status Worker::AddGroup(const GroupPlan& plan, std::vector<EndpointAddress> children) {
  WEFT_RETURN_IF_ERROR(aggregator_.AddGroup(plan, children));
  for (const EndpointAddress child : children) neighbours_.Expect(child.ip);
  children_by_cid_[plan.cid] = std::move(children);
  return absl::OkStatus();
}

void Worker::RemoveGroup(uint32_t cid) {
  aggregator_.RemoveGroup(cid);
  if (const auto node = children_by_cid_.extract(cid)) {
    for (const EndpointAddress child : node.mapped()) neighbours_.Forget(child.ip);
  }
  OnPortsChanged();
}

WorkerUsage Worker::Usage() {
  OnPortsChanged();
  WorkerUsage usage{.slots = aggregator_.slots_in_use(),
                    .buffers = pool_.in_use(),
                    .connections = endpoint_.pdcs_in_use(),
                    .ports = polled_.size() + retired_.size(),
                    .chunks_reduced = aggregator_.chunks_reduced(),
                    .retransmissions = endpoint_.stats().retransmissions,
                    .drops = drops_};
  for (const Port* port : polled_) {
    usage.buffers += port->lent();
    usage.drops += port->drops();
  }
  for (const auto& port : retired_) usage.buffers += port->lent();
  return usage;
}

bool Worker::RunOnce(Time now) {
  size_t moved = 0;
  for (PortId id = 0; id < links_.size(); ++id) {
    if (links_[id].port) moved += Receive(now, id);
  }
  if (moved == 0 || now >= drained_by_) aggregator_.OnTime(now);
  return moved + Transmit(now) > 0;
}

void Worker::OnStall(Time now) {
  endpoint_.OnStall(now);
  // What waits in the ports may be the very chunks that a deadline is about to blame a rank for.
  if (now >= drained_by_) drained_by_ = now + std::chrono::milliseconds(100);
}

size_t Worker::Receive(Time now, PortId id) {
  Port& port = *links_[id].port;
  const size_t count = port.Receive(std::span(received_).first(port.traits().burst));
  Consume(std::span(received_).first(count), [&](Packet& packet) {
    if (const MaybeDrop drop = OnFrame(now, id, packet)) drops_.Count(*drop);
  });
  return count;
}

MaybeDrop Worker::OnFrame(Time now, PortId id, Packet& packet) {
  if (const MaybeDrop drop = Unseal(packet, inbound_)) {
    return drop == Drop::kNotIpv4 ? OnArp(id, packet.bytes()) : drop;
  }
  if (link_model_.LosesNext()) return Drop::kLinkLoss;
  const Link& link = links_[id];
  const Envelope& envelope = inbound_.envelope;
  if (!SameMac(envelope.destination_mac, link.port->traits().mac)) return Drop::kNotForUs;
  if (link.only_source && envelope.source != *link.only_source) return Drop::kSpoofedSource;
  neighbours_.Learn(envelope.source, {id, envelope.source_mac});
  return endpoint_.OnPacket(now, inbound_, packet, aggregator_);
}

MaybeDrop Worker::OnArp(PortId id, Bytes frame) {
  const Parsed<Arp> arp = ParseArp(frame);
  if (!arp) return arp.drop();
  if (!arp->is_request || arp->target != transport().address.ip) return Drop::kNotForUs;
  Port& port = *links_[id].port;
  Frame reply{.head_bytes = kArpFrameBytes};
  WriteArpReply(*arp, port.traits().mac, reply.head_storage);
  port.Send({&reply, 1});
  return std::nullopt;
}

// It ends by itself, since nothing new is posted and every window is finite.
size_t Worker::Transmit(Time now) {
  size_t total = 0;
  for (size_t count = frames_.size(); count == frames_.size(); total += count) {
    count = endpoint_.PollTransmit(now, frames_);
    Route(std::span(frames_).first(count));
  }
  return total;
}

// Hands each run of frames that leave by one port to it as a burst.
void Worker::Route(std::span<Frame> frames) {
  Port* port = nullptr;
  size_t start = 0;
  size_t end = 0;
  const auto flush = [&] {
    if (end > start) port->Send(frames.subspan(start, end - start));
    start = end;
  };
  const NextHop* hop = nullptr;
  IpAddress looked_up;
  for (Frame& frame : frames) {
    if (std::exchange(looked_up, frame.destination()) != frame.destination()) {
      hop = neighbours_.Find(looked_up);
    }
    if (hop == nullptr || link_model_.LosesNext()) {
      drops_.Count(hop != nullptr ? Drop::kLinkLoss : Drop::kNoRoute);
      continue;
    }
    if (links_[hop->port].port.get() != port) flush();
    port = links_[hop->port].port.get();
    WriteMacs(hop->mac, port->traits().mac, frame.head_storage);
    if (&frames[end] != &frame) frames[end] = frame;
    ++end;
  }
  flush();
}

}  // namespace weft
