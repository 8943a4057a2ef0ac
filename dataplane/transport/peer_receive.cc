// Where each packet from a peer goes.
#include "dataplane/transport/peer.h"

namespace weft {
namespace {

bool CanOpen(const PdsRequest& /*request*/) { return true; }
bool CanOpen(const PdsControl& control) {
  return control.type == ControlType::kNoop || control.type == ControlType::kNegotiation;
}

bool FitsAck(const Reply& reply) {
  return reply.data.empty() ||
         std::max<size_t>(reply.data.size(), reply.header.modified_length) <= kMaxAckDataBytes;
}

}  // namespace

MaybeDrop Peer::OnPacket(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink) {
  heard_at_ = now;
  if (const auto* request = std::get_if<PdsRequest>(&inbound.pds.header)) {
    return OnRequest(now, *request, inbound, packet, sink);
  }
  if (inbound.envelope.trimmed()) return Drop::kTrimmed;
  if (const auto* ack = std::get_if<PdsAck>(&inbound.pds.header)) {
    Sender* sender = FindSender(ack->dpdcid, inbound.incarnation);
    if (sender == nullptr) return Drop::kUnknownPdc;
    return sender->OnAck(now, *ack, std::get_if<SesResponse>(&inbound.ses.header), inbound.payload);
  }
  if (const auto* nack = std::get_if<PdsNack>(&inbound.pds.header)) {
    // One from no PDC may come from a peer that has restarted.
    Sender* sender = nack->spdcid == 0 ? FindSender(nack->dpdcid)
                                       : FindSender(nack->dpdcid, inbound.incarnation);
    return sender != nullptr ? sender->OnNack(now, *nack) : Drop::kUnknownPdc;
  }
  return OnControl(now, std::get<PdsControl>(inbound.pds.header), inbound);
}

MaybeDrop Peer::OnRequest(Time now, const PdsRequest& request, const Inbound& inbound,
                          Packet& packet, MessageSink& sink) {
  const bool trimmed = inbound.envelope.trimmed();
  // Anyone could have made a trimmed sealed packet, so it earns no more than a NACK.
  if (request.credit && !(trimmed && inbound.sdi != 0)) {
    OnCreditTarget(request.spdcid, *request.credit, trimmed);
  }
  if (trimmed) return OnTrimmed(request, inbound.envelope);
  if (std::holds_alternative<std::monostate>(inbound.ses.header)) return Drop::kUnsupported;
  return ToReceiver(now, request, inbound, [&](Receiver& receiver) {
    return Deliver(now, receiver, request, inbound, packet, sink);
  });
}

Outcome Peer::Deliver(Time now, Receiver& receiver, const PdsRequest& request,
                      const Inbound& inbound, Packet& packet, MessageSink& sink) {
  const Receiver::Identity& pdc = receiver.identity();
  const auto* header = std::get_if<SesRequest>(&inbound.ses.header);
  if ((header == nullptr) != pdc.returning) return {Drop::kUnsupported};
  if (const Outcome screened = receiver.Admit(now, request, inbound); screened.drop)
    return screened;
  if (header == nullptr) {
    receiver.Accept(now, request, inbound, nullptr);
    return {
        sink.OnReadData(now, address_, std::get<SesResponse>(inbound.ses.header), inbound.payload)};
  }

  const Verdict verdict =
      sink.OnMessage(now, {address_, *header, inbound.payload, packet, reply_,
                           std::get_if<AtomicExtension>(&inbound.ses.extension),
                           pdc.ordered ? Mode::kRod : Mode::kRud, pdc.id, request.retx});
  if (verdict.answer == Verdict::Answer::kNack) return {verdict.drop, NackCode::kNoResource};
  const Reply* reply = verdict.answer == Verdict::Answer::kReply ? &reply_ : nullptr;
  if (reply != nullptr && !FitsAck(*reply)) {
    // A read has changed nothing, so it can still be refused.
    if (!ReturnData(receiver, *reply)) return {Drop::kNoBuffer, NackCode::kNoResource};
    reply = nullptr;
  }
  receiver.Accept(now, request, inbound, reply);
  return {verdict.drop};
}

// No CRC vouches for the header, so it opens no PDC and ends none.
MaybeDrop Peer::OnTrimmed(const PdsRequest& request, const Envelope& envelope) {
  const Receiver* receiver = FindReceiver(request.spdcid, request.psn, request.target);
  if (receiver != nullptr && receiver->identity().sender_id != request.spdcid) receiver = nullptr;
  QueueNack(TrimNackOf(envelope), request, envelope, receiver);
  return Drop::kTrimmed;
}

MaybeDrop Peer::OnControl(Time now, const PdsControl& control, const Inbound& inbound) {
  switch (control.type) {
    case ControlType::kClearRequest:
    case ControlType::kCloseRequest:
    case ControlType::kCredit: {
      Sender* sender = FindSender(control.target.dpdcid, inbound.incarnation);
      return sender != nullptr ? sender->OnControl(now, control) : Drop::kUnknownPdc;
    }
    case ControlType::kCreditRequest: {
      CreditAccount* account = OnCreditTarget(
          control.spdcid,
          {static_cast<uint8_t>(control.payload >> 24), control.payload & kCounterMask});
      if (account == nullptr) return Drop::kUnsupported;
      // If it has all that it wants, the news of that was lost.
      account->unreported |= !account->is_active;
      return std::nullopt;
    }
    default:
      break;
  }
  return ToReceiver(now, control, inbound, [&](Receiver& receiver) {
    const Outcome outcome = receiver.OnControl(now, control, inbound.envelope);
    Sender* read_data = FindSender(receiver.identity().id);
    if (receiver.closed() && read_data != nullptr && read_data->returning()) read_data->Abort();
    return outcome;
  });
}

CreditAccount* Peer::OnCreditTarget(uint16_t spdcid, CreditTarget wish, bool trimmed) {
  if (!commons_.config.uses_credit()) return nullptr;
  for (CreditAccount& account : accounts_) {
    if (account.peer != nullptr && account.ccc_id != wish.ccc_id) continue;
    const bool suspect =
        wish.ccc_id >= kContexts || !commons_.credit.IsPlausible(account, wish.credit_target);
    if (trimmed && suspect) return nullptr;
    account.peer = this;
    account.ccc_id = wish.ccc_id;
    account.sender_pdc = spdcid;
    commons_.credit.OnTarget(account, wish.credit_target);
    return &account;
  }
  return nullptr;
}

template <typename Header>
Receiver* Peer::OpenReceiver(Time now, const Header& header, Incarnation sender, Outcome& outcome) {
  const PdcTarget& target = header.target;
  const Psn start = header.psn - target.psn_offset;
  if (!target.syn) {
    outcome = {Drop::kUnknownPdc, NackCode::kInvalidDpdcid};
    return AddReturnReceiver(header.spdcid, target.dpdcid, header.psn, sender);
  }
  if (target.psn_offset >= kDefaultMpRange) {
    outcome = {Drop::kOutsideWindow, NackCode::kInvalidSyn};
  } else if (!CanOpen(header)) {
    outcome = {Drop::kUnknownPdc, NackCode::kPacketNotReceived};
  } else if (tenant_.domain != nullptr && start != next_start_) {
    outcome = {Drop::kNewStartPsn, NackCode::kNewStartPsn};
  } else {
    outcome = {Drop::kNoPdcAvailable, NackCode::kNoPdcAvailable};
    return AddReceiver(now, header.spdcid, start, header.ordered, sender);
  }
  return nullptr;
}

template <typename Header, typename Handler>
MaybeDrop Peer::ToReceiver(Time now, const Header& header, const Inbound& inbound, Handler handle) {
  Outcome outcome;
  Receiver* receiver = FindReceiver(header.spdcid, header.psn, header.target);
  if (receiver == nullptr) receiver = OpenReceiver(now, header, inbound.incarnation, outcome);
  if (receiver != nullptr && receiver->identity().sender != inbound.incarnation) {
    return Drop::kPdcMismatch;  // A NACK would reach the living peer, and could end its PDC.
  }
  if (receiver != nullptr && receiver->identity().sender_id != header.spdcid) {
    outcome = {Drop::kPdcMismatch, NackCode::kPdcHeaderMismatch};
    receiver = nullptr;
  } else if (receiver != nullptr) {
    outcome = handle(*receiver);
  }
  if (outcome.nack) QueueNack(*outcome.nack, header, inbound.envelope, receiver);
  return outcome.drop;
}

template <typename Header>
void Peer::QueueNack(NackCode code, const Header& header, const Envelope& envelope,
                     const Receiver* receiver) {
  if constexpr (std::is_same_v<Header, PdsControl>) {
    // These carry no PSN, so a NACK could not say what it is about.
    if (header.type == ControlType::kProbe || header.type == ControlType::kClearCommand) return;
  }
  const bool ordered = receiver != nullptr && receiver->identity().ordered;
  const Psn wanted = code == NackCode::kNewStartPsn ? next_start_
                     : ordered                      ? receiver->expected()
                                                    : Psn();
  nacks_.Push({{.marked = envelope.ecn_marked(),
                .retx = header.retx,
                .code = code,
                .psn = header.psn,
                .spdcid = receiver != nullptr ? receiver->identity().id : uint16_t{0},
                .dpdcid = header.spdcid,
                .payload = wanted.value()},
               envelope.source_port});
}

}  // namespace weft
