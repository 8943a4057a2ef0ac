#include "dataplane/switch/worker.h"

#include <algorithm>

#include "dataplane/base/status.h"

namespace weft {
namespace {

// For frames on modelled links and in their queues. Only those that are used become resident.
constexpr size_t kQueuedBuffers = 32768;
// Of those, the ones that forwarded traffic leaves for collectives.
constexpr size_t kQueuedForCollectives = kQueuedBuffers / 4;

AddressPlan PlanOf(const WorkerConfig& config) {
  return {config.address.ip, config.host_addresses, config.topology.hosts};
}

TransportConfig TransportOf(const WorkerConfig& config, const FabricProfile& profile) {
  TransportConfig transport = TransportConfig::For(profile, config.address, config.mtu);
  transport.seed = config.seed;
  transport.source_ports = config.source_ports;
  return transport;
}

}  // namespace

Worker::Worker(const WorkerConfig& config, BufferPool& pool)
    : pool_(pool),
      reserved_buffers_(config.reserved_buffers),
      queued_(HeapPool::Create(kQueuedBuffers + config.reserved_buffers).value()),
      ports_(PlanOf(config)),
      forwarder_(config.topology, {PlanOf(config), config.mtu, true, config.kernel_hosts},
                 config.seed, *queued_),
      captures_(forwarder_),
      endpoint_(TransportOf(config, forwarder_.profile())),
      aggregator_(endpoint_, pool) {}

absl::Status Worker::AddGroup(const GroupPlan& plan, std::vector<EndpointAddress> children) {
  WEFT_RETURN_IF_ERROR(aggregator_.AddGroup(plan, children));
  for (const EndpointAddress child : children) ports_.neighbours().Expect(child.ip);
  children_by_cid_[plan.cid] = std::move(children);
  return absl::OkStatus();
}

void Worker::RemoveGroup(uint32_t cid) {
  aggregator_.RemoveGroup(cid);
  if (const auto node = children_by_cid_.extract(cid)) {
    for (const EndpointAddress child : node.mapped()) ports_.neighbours().Forget(child.ip);
  }
  ports_.FreeRetired();
}

WorkerUsage Worker::Usage() {
  ports_.FreeRetired();
  WorkerUsage usage{.slots = aggregator_.slots_in_use(),
                    .buffers = pool_.in_use() + queued_->in_use() + ports_.packets_lent(),
                    .connections = endpoint_.pdcs_in_use(),
                    .ports = ports_.count(),
                    .chunks_reduced = aggregator_.chunks_reduced(),
                    .retransmissions = endpoint_.stats().retransmissions,
                    .drops = drops_};
  usage.drops += ports_.Drops();
  usage.drops += forwarder_.drops();
  return usage;
}

bool Worker::RunOnce(Time now) {
  last_turn_ = now;
  size_t moved = DeliverArrivals(now);
  for (PortId id = 0; id < ports_.id_limit(); ++id) {
    if (ports_.At(id) != nullptr) moved += Receive(now, id);
  }
  if (moved == 0 || now >= drained_by_) aggregator_.OnTime(now);
  captures_.Flush(now);
  return moved + Transmit(now) > 0;
}

void Worker::OnStall(Time now) {
  endpoint_.OnStall(now);
  // What waits in the ports may be the very chunks that a deadline is about to blame a rank for.
  if (now >= drained_by_) drained_by_ = now + std::chrono::milliseconds(100);
}

Time Worker::NextDeadline() const {
  constexpr Duration kRetryCapture = std::chrono::milliseconds(10);
  return std::min({endpoint_.NextDeadline(), aggregator_.NextDeadline(), forwarder_.NextDeadline(),
                   captures_.has_untold_drops() ? last_turn_ + kRetryCapture : kNever});
}

size_t Worker::Receive(Time now, PortId id) {
  Port& port = *ports_.At(id);
  const size_t count = port.Receive(std::span(received_).first(port.traits().burst));
  if (count == 0) return 0;
  Consume(std::span(received_).first(count), [&](Packet& packet) {
    if (const MaybeDrop drop = OnFrame(now, id, packet)) drops_.Count(*drop);
  });
  ports_.Flush();
  return count;
}

MaybeDrop Worker::OnFrame(Time now, PortId id, Packet& packet) {
  const Bytes frame = packet.bytes();
  if (frame.size() < kEnvelopeBytes) return Drop::kTruncatedFrame;
  const IpAddress own = transport().address.ip;
  if (forwarder_.instant() && LoadBe<uint32_t>(frame, kIpDestinationOffset) == own.value) {
    return OnOwnFrame(now, id, packet);
  }
  Envelope envelope;
  if (const MaybeDrop drop = ParseEnvelope(frame, frame.size(), envelope)) {
    return drop == Drop::kNotIpv4 ? ports_.OnArp(id, frame) : drop;
  }
  if (const MaybeDrop drop = ports_.Admit(id, envelope)) return drop;
  if (!EndpointAddress{envelope.destination, envelope.destination_port}.has_endpoint_port()) {
    return Drop::kNotForUs;
  }
  if (envelope.destination != own && !forwarder_.profile().plan.Contains(envelope.destination)) {
    return Drop::kNoRoute;
  }
  if (forwarder_.instant()) {
    const Bytes datagram = frame.first(envelope.frame_bytes()).subspan(kEnvelopeBytes);
    if (forwarder_.Pass(now, envelope, {datagram})) ports_.Relay(envelope, packet);
    return std::nullopt;
  }
  if (envelope.frame_bytes() > kMaxFrameBytes) return Drop::kOversized;
  // Copied, since a host's link has too few buffers to lend them to a long queue.
  Packet copy = AllocateQueued(envelope);
  if (!copy) return Drop::kNoBuffer;
  std::copy_n(frame.begin(), copy.bytes().size(), copy.bytes().begin());
  forwarder_.Enter(now, {envelope, std::move(copy)});
  return std::nullopt;
}

MaybeDrop Worker::OnOwnFrame(Time now, PortId id, Packet& packet) {
  if (const MaybeDrop drop = Unseal(packet, inbound_)) {
    return drop == Drop::kNotIpv4 ? ports_.OnArp(id, packet.bytes()) : drop;
  }
  if (const MaybeDrop drop = ports_.Admit(id, inbound_.envelope)) return drop;
  if (!forwarder_.Pass(now, inbound_.envelope, {packet.bytes().subspan(kEnvelopeBytes)})) {
    return std::nullopt;
  }
  return endpoint_.OnPacket(now, inbound_, packet, aggregator_);
}

Packet Worker::AllocateQueued(const Envelope& envelope) {
  const IpAddress own = transport().address.ip;
  const bool collective = envelope.source == own || envelope.destination == own;
  if (!collective && queued_->available() <= reserved_buffers_ + kQueuedForCollectives) return {};
  Packet packet = queued_->Allocate();
  if (packet) packet.Narrow(kFrameHeadroom, envelope.frame_bytes());
  return packet;
}

size_t Worker::DeliverArrivals(Time now) {
  if (forwarder_.NextDeadline() > now) return 0;
  size_t count = 0;
  for (Relayed frame; forwarder_.PollExit(now, frame);) {
    if (++count % kMaxBurst == 0) ports_.Flush();
    if (frame.envelope.destination != transport().address.ip) {
      ports_.Relay(frame.envelope, frame.packet);
      continue;
    }
    WriteEnvelope(frame.envelope, frame.packet.bytes());
    MaybeDrop drop = Unseal(frame.packet, inbound_);
    if (!drop) drop = endpoint_.OnPacket(now, inbound_, frame.packet, aggregator_);
    if (drop) drops_.Count(*drop);
  }
  ports_.Flush();
  return count;
}

// It ends by itself, since nothing new is posted and every window is finite.
size_t Worker::Transmit(Time now) {
  size_t total = 0;
  for (size_t count = frames_.size(); count == frames_.size(); total += count) {
    count = endpoint_.PollTransmit(now, frames_);
    Launch(now, std::span(frames_).first(count));
  }
  return total;
}

void Worker::Launch(Time now, std::span<Frame> frames) {
  size_t passed = 0;
  for (Frame& frame : frames) {
    Envelope envelope = frame.envelope();
    if (forwarder_.instant()) {
      const uint8_t ttl = envelope.ttl;
      if (!forwarder_.Pass(
              now, envelope,
              {frame.head().subspan(kEnvelopeBytes), frame.payload.bytes, frame.tail()}))
        continue;
      if (envelope.ttl != ttl) WriteEnvelope(envelope, frame.head_storage);
      if (&frames[passed++] != &frame) frames[passed - 1] = frame;
    } else if (Packet packet = AllocateQueued(envelope)) {
      frame.CopyTo(packet.bytes().data());
      forwarder_.Enter(now, {envelope, std::move(packet)});
    } else {
      drops_.Count(Drop::kNoBuffer);
    }
  }
  ports_.Send(frames.first(passed));
}

}  // namespace weft
