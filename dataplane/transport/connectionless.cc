#include "dataplane/transport/connectionless.h"

namespace weft {
namespace {

// With no PDC id to name the port that a reply goes to, a pkt_id starts with the endpoint's number.
constexpr int kEndpointShift = 27;
static_assert(kEndpointsPerAddress == 1 << (32 - kEndpointShift));

EndpointAddress EndpointAt(IpAddress ip, uint32_t number) {
  return {ip, static_cast<uint16_t>(kUetPort + number % kEndpointsPerAddress)};
}

}  // namespace

Connectionless::Connectionless(const TransportConfig& config, uint64_t seed, SenderStats& stats)
    : config_(config),
      stats_(stats),
      paths_(config.fabric.paths == Paths::kEcmp ? Paths::kEcmp : Paths::kOblivious, seed,
             config.source_ports),
      slots_(kSlots),
      generation_(static_cast<uint32_t>(seed >> 32)),
      smoothed_rtt_(config.nscc.base_rtt) {
  for (uint16_t index = kSlots; index-- > 0;) free_.push_back(index);
}

bool Connectionless::Post(Mode mode, EndpointAddress to, const Message& message) {
  if (mode == Mode::kUud) return datagrams_.Push({to, PdsUud{}, message});
  if (free_.empty()) return false;
  const uint16_t index = free_.back();
  free_.pop_back();
  const uint32_t number = (++generation_ * kSlots + index) & ((1U << kEndpointShift) - 1);
  const uint32_t endpoint = config_.address.port - kUetPort;
  slots_[index] = {to, message, endpoint << kEndpointShift | number};
  slots_[index].in_use = true;
  return to_send_.Push(index);
}

void Connectionless::Abort(EndpointAddress to) {
  datagrams_.EraseIf([&](const OneShot& datagram) { return datagram.to == to; });
  for (Slot& slot : slots_) {
    if (slot.in_use && slot.to == to) Free(slot);
  }
}

void Connectionless::Revoke(Bytes memory) {
  for (size_t i = 0; i < replies_.size(); ++i) replies_[i].message.Revoke(memory);
}

void Connectionless::Free(Slot& slot) {
  const auto index = static_cast<uint16_t>(&slot - slots_.data());
  if (slot.resend_at == kNever) to_send_.EraseIf([&](uint16_t queued) { return queued == index; });
  slot.in_use = false;
  slot.resend_at = kNever;
  free_.push_back(index);
}

MaybeDrop Connectionless::OnPacket(Time now, const Inbound& inbound, Packet& packet,
                                   MessageSink& sink) {
  const IpAddress from = inbound.envelope.source;
  if (const auto* nack = std::get_if<PdsNack>(&inbound.pds.header)) {
    const bool trim = nack->code == NackCode::kTrimmed || nack->code == NackCode::kTrimmedLastHop;
    stats_.trims += trim ? 1 : 0;
    // With no congestion control, an answer at once would fill the queue with trimmed packets.
    return Resend(from, nack->psn.value(), now + config_.timers.resend_after_nack);
  }
  const auto* rudi = std::get_if<PdsRudi>(&inbound.pds.header);
  if (rudi != nullptr && rudi->is_response) return OnResponse(now, *rudi, inbound);
  return OnRequest(now, inbound, packet, sink);
}

MaybeDrop Connectionless::OnRequest(Time now, const Inbound& inbound, Packet& packet,
                                    MessageSink& sink) {
  const Envelope& envelope = inbound.envelope;
  const auto* header = std::get_if<SesRequest>(&inbound.ses.header);
  const auto* rudi = std::get_if<PdsRudi>(&inbound.pds.header);
  if (header == nullptr && !envelope.trimmed()) return Drop::kUnsupported;
  const auto deliver = [&](EndpointAddress from, Mode mode) {
    return sink.OnMessage(now, {from, *header, inbound.payload, packet, reply_,
                                std::get_if<AtomicExtension>(&inbound.ses.extension), mode});
  };
  if (rudi == nullptr) {
    if (header == nullptr) return Drop::kTrimmed;
    return deliver(EndpointAt(envelope.source, header->initiator), Mode::kUud).drop;
  }

  if (replies_.full()) return Drop::kNoBuffer;
  OneShot reply{.to = EndpointAt(envelope.source, rudi->pkt_id >> kEndpointShift),
                .pds = PdsRudi{true, envelope.ecn_marked(), rudi->retx, rudi->pkt_id},
                .entropy = envelope.source_port};
  const Verdict verdict =
      header != nullptr ? deliver(reply.to, Mode::kRudi) : Verdict::Refuse(Drop::kTrimmed);
  if (verdict.answer == Verdict::Answer::kReply) {
    reply.message = {reply_.header, {reply_.data}};
  } else if (verdict.answer == Verdict::Answer::kDefault) {
    reply.message = {DefaultResponse(*header)};
  } else {
    reply.pds = PdsNack{.marked = envelope.ecn_marked(),
                        .retx = rudi->retx,
                        .about_rudi = true,
                        .code = header == nullptr ? TrimNackOf(envelope) : NackCode::kNoResource,
                        .psn = Psn(rudi->pkt_id)};
  }
  replies_.Push(reply);
  return verdict.drop;
}

MaybeDrop Connectionless::OnResponse(Time now, const PdsRudi& rudi, const Inbound& inbound) {
  const IpAddress from = inbound.envelope.source;
  if (inbound.envelope.trimmed()) {
    ++stats_.trims;
    Resend(from, rudi.pkt_id, now + config_.timers.resend_after_nack);
    return Drop::kTrimmed;
  }
  const auto* response = std::get_if<SesResponse>(&inbound.ses.header);
  if (response == nullptr) return Drop::kUnsupported;
  Slot* slot = Find(from, rudi.pkt_id);
  if (slot == nullptr) return Drop::kStaleAck;
  stats_.marks += rudi.marked ? 1 : 0;
  if (slot->sends == (rudi.retx ? 2 : 1)) {
    const Duration rtt = std::min(now - slot->sent_at, config_.timers.retransmit);
    smoothed_rtt_ += (rtt - smoothed_rtt_) / 8;
  }
  slot->message.waiter->OnResponse(now, std::get<SesRequest>(slot->message.header), response,
                                   inbound.payload);
  Free(*slot);
  return std::nullopt;
}

MaybeDrop Connectionless::Resend(IpAddress from, uint32_t pkt_id, Time when) {
  Slot* slot = Find(from, pkt_id);
  if (slot == nullptr || slot->resend_at == kNever) return Drop::kStaleAck;
  slot->resend_at = when;
  next_timer_ = std::min(next_timer_, when);
  return std::nullopt;
}

Connectionless::Slot* Connectionless::Find(IpAddress from, uint32_t pkt_id) {
  Slot& slot = slots_[pkt_id % kSlots];
  const bool sent = slot.in_use && slot.sends > 0;
  return sent && slot.pkt_id == pkt_id && slot.to.ip == from ? &slot : nullptr;
}

// The answers may be waiting in the port.
void Connectionless::OnStall(Time now) {
  if (next_timer_ != kNever) next_timer_ = std::max(next_timer_, now + config_.nscc.base_rtt);
}

void Connectionless::ExpireTimers(Time now) {
  next_timer_ = kNever;
  for (size_t index = 0; index < kSlots; ++index) {
    if (slots_[index].resend_at <= now) {
      slots_[index].resend_at = kNever;
      to_send_.Push(index);
    }
    next_timer_ = std::min(next_timer_, slots_[index].resend_at);
  }
}

size_t Connectionless::PollTransmit(Time now, std::span<Frame> frames) {
  if (now >= next_timer_) ExpireTimers(now);
  paths_.StartBurst();
  size_t count = 0;
  const auto drain = [&](auto poll) {
    while (count < frames.size() && poll(frames[count])) ++count;
  };
  const auto datagram = [&](Frame& frame) { return PollOneShot(now, datagrams_, frame); };
  datagrams_first_ = !datagrams_first_;
  if (datagrams_first_) drain(datagram);
  drain([&](Frame& frame) { return PollOneShot(now, replies_, frame); });
  drain([&](Frame& frame) { return PollRequest(now, frame); });
  drain(datagram);
  return count;
}

bool Connectionless::PollRequest(Time now, Frame& frame) {
  if (to_send_.empty()) return false;
  Slot& slot = slots_[to_send_.Pop()];
  const bool retx = slot.sends > 0;
  stats_.retransmissions += retx ? 1 : 0;
  const Duration timeout = std::max(config_.timers.probe_when_clean, 3 * smoothed_rtt_);
  slot.sent_at = now;
  slot.resend_at = now + config_.timers.BackedOff(timeout, static_cast<int>(slot.sends++));
  next_timer_ = std::min(next_timer_, slot.resend_at);
  Emit(slot.to, {PdsRudi{.retx = retx, .pkt_id = slot.pkt_id}, &slot.message}, frame);
  return true;
}

bool Connectionless::PollOneShot(Time now, BoundedQueue<OneShot>& queue, Frame& frame) {
  if (queue.empty()) return false;
  const OneShot shot = queue.Pop();
  Outbound packet{.pds = shot.pds, .entropy = shot.entropy};
  if (const auto* request = std::get_if<SesRequest>(&shot.message.header)) {
    if (shot.message.waiter != nullptr) {
      packet.message = &shot.message;
      shot.message.waiter->OnResponse(now, *request, nullptr, {});
    }
  } else if (shot.message.payload.bytes.empty()) {
    packet.response =
        &std::get<SesResponse>(shot.message.header);  // So it goes in the control class.
  } else {
    packet.message = &shot.message;
  }
  Emit(shot.to, packet, frame);
  return true;
}

void Connectionless::Emit(EndpointAddress to, const Outbound& packet, Frame& frame) {
  const uint16_t entropy =
      packet.entropy ? paths_.EntropyLike(packet.entropy) : paths_.EntropyOf(paths_.Next());
  Compose({config_.address.ip, to, entropy, config_.fabric.trimming, config_.sdi != 0}, packet,
          frame);
}

Time Connectionless::NextDeadline() const {
  return to_send_.empty() && replies_.empty() && datagrams_.empty() ? next_timer_ : Time();
}

}  // namespace weft
