#include "dataplane/forwarding/forwarder.h"

namespace weft {

Forwarder::Forwarder(const Topology& topology, const SurveyOptions& options, uint64_t seed,
                     BufferPool& pool)
    : topology_(topology),
      routes_(topology),
      centre_(routes_.centre()),
      profile_(Survey(topology, routes_, options)),
      pool_(pool),
      random_(seed) {
  // Even the shallowest queue has room for the packet after the one being sent.
  const auto least_bdp = static_cast<double>(2 * FrameBytes(PayloadFitting(options.mtu)));
  for (HopId id = 0; id < 2 * topology.links.size(); ++id) {
    const LinkModel& model = topology.links[id / 2].model;
    Hop& hop = hops_.emplace_back(Hop{.model = model});
    instant_ &= model == LinkModel{.loss = model.loss};
    if (model.bits_per_second == 0) continue;
    const Rate rate = Rate::Gbps(model.bits_per_second / 1e9);
    hop.egress = std::make_unique<Egress>(
        Egress::Config{.rate = rate,
                       .bdp_bytes = std::max(rate.BytesIn(profile_.base_rtt), least_bdp),
                       .trimmed_share = topology.trimmed_share,
                       .from_host = routes_.FarEnd(id ^ 1) < topology.hosts,
                       .to_host = routes_.FarEnd(id) < topology.hosts});
  }
}

void Forwarder::SetDown(NodeId node, bool down) {
  const bool changed = down ? down_.insert(node).second : down_.erase(node) > 0;
  if (changed) routes_ = Routes(topology_, down_);
}

void Forwarder::Enter(Time now, Relayed frame, uint32_t sdi) {
  const NodeId source = NodeOf(frame.envelope.source);
  Transit& transit = NewTransit();
  transit.destination = NodeOf(frame.envelope.destination);
  transit.collective = std::max(source, transit.destination) >= topology_.hosts;
  transit.sdi = sdi;
  static_cast<Relayed&>(transit) = std::move(frame);
  if (source != transit.destination || source < topology_.hosts)
    return Forward(now, source, transit);
  Schedule(now, kNoHop, &transit);  // From one aggregator to another in the same switch.
}

bool Forwarder::PollExit(Time now, Relayed& out, uint32_t* sdi) {
  while (NextDeadline() <= now) {
    const Event event = events_.top();
    events_.pop();
    if (event.transit == nullptr) {
      Serve(event.time, event.hop);
    } else if (event.hop != kNoHop && routes_.FarEnd(event.hop) != event.transit->destination) {
      Forward(event.time, routes_.FarEnd(event.hop), *event.transit);
    } else {
      if (sdi != nullptr) *sdi = event.transit->sdi;
      out = std::move(static_cast<Relayed&>(*event.transit));
      Free(*event.transit);
      return true;
    }
  }
  return false;
}

void Forwarder::Forward(Time now, NodeId at, Transit& transit) {
  if (!Route(transit.envelope, at)) return Free(transit);
  const HopId id = routes_.Next(at, transit.destination, FlowOf(transit.envelope));
  if (id == kNoHop) {
    drops_.Count(Drop::kNoRoute);
    return Free(transit);
  }
  Hop& hop = hops_[id];
  if (!hop.egress) return Transmit(now, now, id, transit);
  const bool was_empty = hop.egress->empty();
  if (!hop.egress->Admit(transit, random_, hop.counters)) {
    ++hop.counters.drops;
    drops_.Count(Drop::kQueueFull);
    return Free(transit);
  }
  if (!was_empty) return;
  if (hop.egress->free_at() <= now) return Serve(now, id);
  Schedule(hop.egress->free_at(), id, nullptr);
}

void Forwarder::Serve(Time now, HopId id) {
  Egress& egress = *hops_[id].egress;
  Transit& transit = egress.Start(now, random_, hops_[id].counters);
  if (!egress.empty()) Schedule(egress.free_at(), id, nullptr);
  Transmit(now, egress.free_at(), id, transit);
}

void Forwarder::Transmit(Time start, Time end, HopId id, Transit& transit) {
  if (!Cross(start, id, transit.envelope, {transit.datagram()})) return Free(transit);
  const LinkModel& model = hops_[id].model;
  if (Packet buffer = Chance(model.duplication) ? pool_.Allocate() : Packet()) {
    const Bytes bytes = transit.packet.bytes();
    buffer.Narrow(kFrameHeadroom, bytes.size());
    buffer.Detach(transit.packet.detached());
    CopyBytes(bytes, buffer.bytes().data());
    Transit& twin = NewTransit();
    twin = {{transit.envelope, std::move(buffer)},
            transit.destination,
            transit.collective,
            transit.sdi};
    Launch(end, id, twin);
  }
  // Never the envelope: a damaged address would send the frame out of the lab.
  if (const size_t bytes = transit.datagram().size(); bytes > 0 && Chance(model.corruption)) {
    const uint64_t bit = random_() % (8 * bytes);
    transit.packet.bytes()[kEnvelopeBytes + bit / 8] ^= 1U << bit % 8;
  }
  Launch(end, id, transit);
}

void Forwarder::Launch(Time end, HopId id, Transit& transit) {
  const LinkModel& model = hops_[id].model;
  const Duration jitter(model.jitter > Duration() ? random_() % (model.jitter.count() + 1) : 0);
  Schedule(end + model.delay + jitter, id, &transit);
}

Transit& Forwarder::NewTransit() {
  return free_ != nullptr ? *std::exchange(free_, free_->next) : transits_.emplace_back();
}

void Forwarder::Free(Transit& transit) {
  transit.packet.Reset();
  transit.next = std::exchange(free_, &transit);
}

}  // namespace weft
