// A worker's turn.
#include "dataplane/switch/worker.h"

#include <algorithm>

namespace weft {
namespace {

// What a pod may hand in over its links in one turn, while other pods have links too.
constexpr size_t kFramesPerShare = 64;
// Whole GSO runs, whose ciphertext is still cached when a port copies it.
constexpr size_t kSealedBurst = kRunBytes / kPayloadSizes[0];
static_assert(kMaxBurst <= Sealer::kMostFrames);

Bytes DatagramOf(const Envelope& envelope, const Packet& packet) {
  return packet.bytes().first(envelope.frame_bytes()).subspan(kEnvelopeBytes);
}

}  // namespace

bool Worker::RunOnce(Time now) {
  started_ = std::min(started_, now);
  // A turn that moved frames is followed at once by the next.
  if (last_turn_moved_) busy_ += now - last_turn_;
  last_turn_ = now;
  size_t moved = DeliverArrivals(now);
  const std::span<HostPorts::Share> shares = ports_.shares();
  for (HostPorts::Share& share : shares) {
    if (shares.size() > 1 && share.sdi != HostPorts::kCommon) {
      moved += ReceiveShare(now, share);
    } else {
      for (const PortId id : share.ports) moved += Receive(now, id, kMaxBurst);
    }
  }
  const bool drained = moved == 0 || now >= drained_by_;
  captures_.Flush(now);
  moved += Tend(now, home_, drained);
  for (auto& [ip, site] : sites_) moved += Tend(now, site, drained);
  if (Sealer* sealer = home_.endpoint.sealer(); sealer != nullptr && sealer->has_wishes()) {
    std::ranges::copy(sealer->TakeWishes(), std::back_inserter(rotation_wishes_));
    rotation_wished_.Signal();
  }
  last_turn_moved_ = moved > 0;
  return last_turn_moved_;
}

void Worker::OnStall(Time now) {
  home_.endpoint.OnStall(now);
  for (auto& [ip, site] : sites_) site.endpoint.OnStall(now);
  // What waits in the ports may be the very chunks that a deadline is about to blame a rank for.
  if (now >= drained_by_) drained_by_ = now + std::chrono::milliseconds(100);
}

Time Worker::NextDeadline() const {
  constexpr Duration kRetryCapture = std::chrono::milliseconds(10);
  const auto of_site = [](const Site& site) {
    return std::min(site.endpoint.NextDeadline(), site.aggregator.NextDeadline());
  };
  Time deadline = std::min({of_site(home_), forwarder_.NextDeadline(),
                            captures_.has_untold_drops() ? last_turn_ + kRetryCapture : kNever});
  for (const auto& [ip, site] : sites_) deadline = std::min(deadline, of_site(site));
  return deadline;
}

// Goes round the pod's links, from where it last stopped, until none has a full burst left.
size_t Worker::ReceiveShare(Time now, HostPorts::Share& share) {
  size_t total = 0;
  for (size_t drained = 0; total < kFramesPerShare && drained < share.ports.size();) {
    const PortId id = share.ports[share.turns++ % share.ports.size()];
    const size_t count = Receive(now, id, kFramesPerShare - total);
    drained = count < ports_.At(id)->traits().burst ? drained + 1 : 0;
    total += count;
  }
  return total;
}

size_t Worker::Receive(Time now, PortId id, size_t most) {
  Port& port = *ports_.At(id);
  const size_t count =
      port.Receive(std::span(received_).first(std::min(most, port.traits().burst)));
  if (count == 0) return 0;
  Consume(std::span(received_).first(count), [&](Packet& packet) {
    const Passage passage = OnFrame(now, id, packet);
    if (passage.pod != nullptr) ++passage.pod->frames;
    if (passage.drop) Count(passage);
  });
  ports_.Flush();
  return count;
}

void Worker::Count(const Passage& passage) {
  drops_.Count(*passage.drop);
  if (passage.pod != nullptr) passage.pod->drops.Count(*passage.drop);
}

Worker::Passage Worker::OnFrame(Time now, PortId id, Packet& packet) {
  const Bytes frame = packet.bytes();
  if (frame.size() < kEnvelopeBytes) return {nullptr, Drop::kTruncatedFrame};
  const IpAddress own = transport().address.ip;
  if (forwarder_.instant() && LoadBe<uint32_t>(frame, kIpDestinationOffset) == own.value &&
      !IsSealed(frame.subspan(kEnvelopeBytes))) {
    return OnPlainOwnFrame(now, id, packet);
  }
  Envelope envelope;
  if (const MaybeDrop drop = ParseEnvelope(frame, frame.size(), envelope)) {
    return {nullptr, drop == Drop::kNotIpv4 ? ports_.OnArp(id, frame) : drop};
  }
  if (node_) return OnTrunkFrame(now, envelope, packet);
  if (const MaybeDrop drop = ports_.Admit(id, envelope)) return {nullptr, drop};
  const EndpointAddress to{envelope.destination, envelope.destination_port};
  if (!to.has_endpoint_port()) return {nullptr, Drop::kNotForUs};
  const uint32_t sealed_in = SealedIn(DatagramOf(envelope, packet));
  Passage passage = to.ip == own ? members_.ToSwitch(envelope.source, sealed_in)
                                 : members_.Between(envelope.source, to, sealed_in);
  if (!passage.drop) passage.drop = Carry(now, *passage.pod, envelope, packet);
  return passage;
}

// The usual frame of a plain lab, whose envelope is read only once.
Worker::Passage Worker::OnPlainOwnFrame(Time now, PortId id, Packet& packet) {
  const MaybeDrop unreadable = Unseal(packet, inbound_);
  if (unreadable == Drop::kNotIpv4) return {nullptr, ports_.OnArp(id, packet.bytes())};
  if (unreadable) {
    const IpAddress claimed{LoadBe<uint32_t>(packet.bytes(), kIpSourceOffset)};
    return {members_.ToSwitch(claimed, 0).pod, unreadable};
  }
  if (const MaybeDrop drop = ports_.Admit(id, inbound_.envelope)) return {nullptr, drop};
  Passage passage = members_.ToSwitch(inbound_.envelope.source, 0);
  if (!passage.drop &&
      forwarder_.Pass(now, inbound_.envelope, {packet.bytes().subspan(kEnvelopeBytes)})) {
    passage.drop = home_.endpoint.OnPacket(now, inbound_, packet, home_.aggregator);
  }
  return passage;
}

// The main process has checked its source. It is copied, since a trunk has few buffers to lend.
Worker::Passage Worker::OnTrunkFrame(Time now, const Envelope& envelope, const Packet& packet) {
  Site* site = SiteAt(envelope.destination);
  if (site == nullptr || site->pod == nullptr) return {nullptr, Drop::kUnknownGroup};
  Packet copy = CopyToQueued(*site->pod, envelope, packet);
  if (!copy) return {site->pod, Drop::kNoBuffer};
  return {site->pod, Terminate(now, *site, *site->pod, envelope, copy)};
}

MaybeDrop Worker::Carry(Time now, Pod& pod, Envelope& envelope, Packet& packet) {
  if (forwarder_.instant()) {
    if (!forwarder_.Pass(now, envelope, {DatagramOf(envelope, packet)})) return std::nullopt;
    if (Site* site = SiteAt(envelope.destination))
      return Terminate(now, *site, pod, envelope, packet);
    ports_.Relay(envelope, packet);
    return std::nullopt;
  }
  if (envelope.frame_bytes() > kMaxFrameBytes) return Drop::kOversized;
  // Copied, since a host's link has too few buffers to lend them to a long queue.
  Packet copy = CopyToQueued(pod, envelope, packet);
  if (!copy) return Drop::kNoBuffer;
  forwarder_.Enter(now, {envelope, std::move(copy)}, pod.plan().sdi);
  return std::nullopt;
}

MaybeDrop Worker::Terminate(Time now, Site& site, Pod& pod, const Envelope& envelope,
                            Packet& packet) {
  if (pod.cids.empty()) return Drop::kUnknownPeer;
  if (SecureDomain* domain = pod.domain()) {
    if (const MaybeDrop drop = domain->Open(envelope, packet, inbound_)) return drop;
  } else {
    WriteEnvelope(envelope, packet.bytes());
    if (const MaybeDrop drop = Unseal(packet, inbound_)) return drop;
    // A host that shares the buffer could have changed it again.
    if (inbound_.envelope.source != envelope.source) return Drop::kSpoofedSource;
  }
  return site.endpoint.OnPacket(now, inbound_, packet, site.aggregator);
}

Packet Worker::CopyToQueued(const Pod& pod, const Envelope& envelope, const Packet& packet) {
  Packet copy = AllocateQueued(pod, envelope);
  if (copy) CopyBytes(packet.bytes().first(envelope.frame_bytes()), copy.bytes().data());
  return copy;
}

Packet Worker::AllocateQueued(const Pod& pod, const Envelope& envelope) {
  const bool collective = IsAggregator(envelope.source) || IsAggregator(envelope.destination);
  Packet packet = queued_.Allocate(pod, collective, pods_.size() == 1);
  if (packet) packet.Narrow(kFrameHeadroom, envelope.frame_bytes());
  return packet;
}

size_t Worker::DeliverArrivals(Time now) {
  if (forwarder_.NextDeadline() > now) return 0;
  size_t count = 0;
  uint32_t sdi = 0;
  for (Relayed frame; forwarder_.PollExit(now, frame, &sdi);) {
    if (++count % kMaxBurst == 0) ports_.Flush();
    const Envelope& envelope = frame.envelope;
    Passage passage{FindPod(sdi)};
    // Members may have come and gone while it was on its way.
    if (passage.pod == nullptr) {
      passage.drop = Drop::kNoPod;
    } else if (Site* site = SiteAt(envelope.destination)) {
      passage.drop = Terminate(now, *site, *passage.pod, envelope, frame.packet);
    } else if (members_.PodOf({envelope.destination, envelope.destination_port}) != passage.pod) {
      passage.drop = Drop::kNoRoute;
    } else {
      ports_.Relay(envelope, frame.packet);
    }
    if (passage.drop) Count(passage);
  }
  ports_.Flush();
  return count;
}

// It ends by itself, since nothing new is posted and every window is finite.
size_t Worker::Tend(Time now, Site& site, bool drained) {
  if (drained) site.aggregator.OnTime(now);
  if (now < site.endpoint.NextDeadline()) return 0;
  const std::span<Frame> burst =
      std::span(frames_).first(encrypted_groups_ > 0 ? kSealedBurst : kMaxBurst);
  size_t total = 0;
  for (size_t count = burst.size(); count == burst.size(); total += count) {
    count = site.endpoint.PollTransmit(now, burst);
    Launch(now, burst.first(count));
  }
  if (Sealer* sealer = site.endpoint.sealer()) sealer->StartBurst();  // Frees the ciphertext.
  return total;
}

void Worker::Launch(Time now, std::span<Frame> frames) {
  if (node_) return ports_.Send(frames);
  size_t passed = 0;
  for (Frame& frame : frames) {
    Envelope envelope = frame.envelope();
    // Another aggregator of ours takes it in the next turn.
    if (forwarder_.instant() && !sites_.contains(envelope.destination.value)) {
      const uint8_t ttl = envelope.ttl;
      if (!forwarder_.Pass(
              now, envelope,
              {frame.head().subspan(kEnvelopeBytes), frame.payload.bytes, frame.tail()}))
        continue;
      if (envelope.ttl != ttl) WriteEnvelope(envelope, frame.head_storage);
      if (&frames[passed++] != &frame) frames[passed - 1] = frame;
    } else if (Packet packet = AllocateQueued(*FindPod(frame.sdi), envelope)) {
      frame.CopyTo(packet.bytes().data());
      forwarder_.Enter(now, {envelope, std::move(packet)}, frame.sdi);
    } else {
      Count({FindPod(frame.sdi), Drop::kNoBuffer});
    }
  }
  ports_.Send(frames.first(passed));
}

}  // namespace weft
