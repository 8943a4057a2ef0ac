#include "dataplane/transport/peer.h"

#include <algorithm>

namespace weft {
namespace {

constexpr size_t kQueuedNacks = 16;
// A peer may hold this many PDCs for each that we hold to it: a live one, and ones that it closed
// or that an earlier process at its address left.
constexpr size_t kReceiversPerSender = 4;
constexpr Duration kAbandonedAfter = std::chrono::seconds(1);

bool CanOpen(const PdsRequest& request) { return !request.ordered; }
bool CanOpen(const PdsControl& control) {
  return !control.ordered &&
         (control.type == ControlType::kNoop || control.type == ControlType::kNegotiation);
}

// Why a packet that names no PDC of ours opens none.
template <typename Header>
Outcome WhyNoPdc(const Header& header) {
  if (!header.target.syn) return {Drop::kUnknownPdc, NackCode::kInvalidDpdcid};
  if (header.target.psn_offset >= kDefaultMpRange) {
    return {Drop::kOutsideWindow, NackCode::kInvalidSyn};
  }
  if (header.ordered) return {Drop::kUnsupported, NackCode::kPdcModeMismatch};
  if (!CanOpen(header)) return {Drop::kUnknownPdc, NackCode::kPacketNotReceived};
  return {Drop::kNoPdcAvailable, NackCode::kNoPdcAvailable};
}

}  // namespace

Peer::Peer(EndpointAddress address, uint64_t seed, const TransportConfig& config, PdcIds& ids)
    : address_(address),
      config_(config),
      ids_(ids),
      nscc_(config.nscc),
      sprayer_(seed, config.source_ports),
      nacks_(kQueuedNacks) {}

Peer::~Peer() {
  for (const auto& sender : senders_) ids_.Return(sender->id());
  for (const auto& receiver : receivers_) ids_.Return(receiver->identity().id);
}

Sender* Peer::AddSender(Psn start, const ChannelOptions& options, SenderStats& stats) {
  const std::optional<uint16_t> id = ids_.Take();
  if (!id) return nullptr;
  senders_.push_back(std::make_unique<Sender>(*id, start, options, config_, nscc_, stats));
  return senders_.back().get();
}

void Peer::RemoveSender(const Sender& sender) {
  ids_.Return(sender.id());
  std::erase_if(senders_, [&](const auto& held) { return held.get() == &sender; });
}

MaybeDrop Peer::OnPacket(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink) {
  if (const auto* request = std::get_if<PdsRequest>(&inbound.pds.header)) {
    const auto* header = std::get_if<SesRequest>(&inbound.ses.header);
    if (header == nullptr) return Drop::kUnsupported;
    return ToReceiver(now, *request, inbound.envelope, [&](Receiver& receiver) {
      return receiver.OnRequest(now, *request, inbound.envelope,
                                {address_, *header, inbound.payload, packet}, sink);
    });
  }
  if (const auto* ack = std::get_if<PdsAck>(&inbound.pds.header)) {
    Sender* sender = FindSender(ack->dpdcid);
    return sender != nullptr ? sender->OnAck(now, *ack) : Drop::kUnknownPdc;
  }
  if (const auto* nack = std::get_if<PdsNack>(&inbound.pds.header)) {
    Sender* sender = FindSender(nack->dpdcid);
    return sender != nullptr ? sender->OnNack(now, *nack) : Drop::kUnknownPdc;
  }
  return OnControl(now, std::get<PdsControl>(inbound.pds.header), inbound.envelope);
}

MaybeDrop Peer::OnControl(Time now, const PdsControl& control, const Envelope& envelope) {
  if (control.type == ControlType::kClearRequest || control.type == ControlType::kCloseRequest) {
    Sender* sender = FindSender(control.target.dpdcid);
    return sender != nullptr ? sender->OnControl(control) : Drop::kUnknownPdc;
  }
  // These carry no PSN, so a NACK could not say what it is about.
  const bool unnumbered =
      control.type == ControlType::kProbe || control.type == ControlType::kClearCommand;
  if (unnumbered && FindReceiver(control.spdcid, control.psn, control.target) == nullptr) {
    return Drop::kUnknownPdc;
  }
  return ToReceiver(now, control, envelope,
                    [&](Receiver& receiver) { return receiver.OnControl(now, control, envelope); });
}

template <typename Header, typename Handler>
MaybeDrop Peer::ToReceiver(Time now, const Header& header, const Envelope& envelope,
                           Handler handle) {
  const PdcTarget& target = header.target;
  Receiver* receiver = FindReceiver(header.spdcid, header.psn, target);
  if (receiver == nullptr && target.syn && target.psn_offset < kDefaultMpRange && CanOpen(header)) {
    receiver = AddReceiver(now, header.spdcid, header.psn - target.psn_offset);
  }
  Outcome outcome;
  uint16_t own_id = 0;
  if (receiver == nullptr) {
    outcome = WhyNoPdc(header);
  } else if (receiver->identity().initiator_id != header.spdcid) {
    outcome = {Drop::kPdcMismatch, NackCode::kPdcHeaderMismatch};
  } else {
    outcome = handle(*receiver);
    own_id = receiver->identity().id;
  }
  if (outcome.nack) {
    nacks_.Push({.pds = PdsNack{.marked = envelope.ecn_marked(),
                                .retx = header.retx,
                                .code = *outcome.nack,
                                .psn = header.psn,
                                .spdcid = own_id,
                                .dpdcid = header.spdcid},
                 .echoed_entropy = envelope.source_port});
  }
  return outcome.drop;
}

Sender* Peer::FindSender(uint16_t id) const {
  for (const auto& sender : senders_) {
    if (sender->id() == id) return sender.get();
  }
  return nullptr;
}

Receiver* Peer::FindReceiver(uint16_t spdcid, Psn psn, const PdcTarget& target) const {
  for (const auto& receiver : receivers_) {
    const Receiver::Identity& identity = receiver->identity();
    // The start PSN tells a reused id from a delayed packet of its earlier PDC.
    const bool named =
        target.syn ? identity.initiator_id == spdcid && identity.start == psn - target.psn_offset
                   : identity.id == target.dpdcid;
    if (named) return receiver.get();
  }
  return nullptr;
}

Receiver* Peer::AddReceiver(Time now, uint16_t spdcid, Psn start) {
  if (receivers_.size() >= kReceiversPerSender * senders_.size()) {
    const auto stalest =
        std::min_element(receivers_.begin(), receivers_.end(), [](const auto& a, const auto& b) {
          return std::pair(!a->closed(), a->last_heard()) <
                 std::pair(!b->closed(), b->last_heard());
        });
    if (now - (*stalest)->last_heard() < kAbandonedAfter) return nullptr;
    ids_.Return((*stalest)->identity().id);
    receivers_.erase(stalest);
  }
  const std::optional<uint16_t> id = ids_.Take();
  if (!id) return nullptr;
  receivers_.push_back(std::make_unique<Receiver>(Receiver::Identity{*id, spdcid, start}, config_));
  return receivers_.back().get();
}

void Peer::OnStall(Time now) {
  nscc_.OnStall(now);
  for (const auto& sender : senders_) sender->OnStall(now);
}

void Peer::Close(Time now) {
  for (const auto& sender : senders_) sender->Close();
  for (const auto& receiver : receivers_) receiver->RequestClose(now);
}

bool Peer::closed() const {
  const auto is_closed = [](const auto& pdc) { return pdc->closed(); };
  return std::all_of(senders_.begin(), senders_.end(), is_closed) &&
         std::all_of(receivers_.begin(), receivers_.end(), is_closed);
}

size_t Peer::PollTransmit(Time now, std::span<Frame> frames) {
  size_t count = 0;
  Outbound packet;
  const auto drain = [&](auto poll) {
    while (count < frames.size() && poll()) {
      Compose({config_.address.ip, address_, sprayer_.Next(packet.echoed_entropy)}, packet,
              frames[count++]);
    }
  };
  sprayer_.StartBurst();
  drain([&] {
    if (nacks_.empty()) return false;
    packet = nacks_.Pop();
    return true;
  });
  for (const auto& receiver : receivers_)
    drain([&] { return receiver->PollTransmit(now, packet); });
  for (const auto& sender : senders_) {
    sender->OnTime(now);
    drain([&] { return sender->PollTransmit(now, packet); });
  }
  // Senders take turns to be first at the window that they share.
  if (senders_.size() > 1) std::rotate(senders_.begin(), senders_.begin() + 1, senders_.end());
  return count;
}

Time Peer::NextDeadline() const {
  Time deadline = kNever;
  for (const auto& sender : senders_) deadline = std::min(deadline, sender->NextDeadline());
  for (const auto& receiver : receivers_) deadline = std::min(deadline, receiver->NextDeadline());
  return deadline;
}

}  // namespace weft
