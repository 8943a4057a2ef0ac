#include "dataplane/transport/receiver.h"

#include <algorithm>

namespace weft {
namespace {

// Small packets count as this share of the trigger, so they too are acknowledged in time.
constexpr size_t kMostPacketsPerAck = 128;

Psn AlignedSackBase(Psn psn) { return Psn(psn.value() & ~7U); }

}  // namespace

Receiver::Receiver(Identity identity, const TransportConfig& config)
    : identity_(identity),
      config_(config),
      window_(identity.start),
      cack_(identity.start - 1),
      clear_psn_(cack_),
      subject_{.psn = cack_},
      ack_requested_by_(cack_),
      lowest_unreported_(identity.start) {}

Outcome Receiver::Admit(Time now, const PdsRequest& request, const Inbound& inbound) {
  if (request.ordered != identity_.ordered) return {Drop::kPdcMismatch, NackCode::kPdcModeMismatch};
  heard_at_ = now;
  if (request.psn <= clear_psn_) return {Drop::kDuplicate};
  Clear(std::min(request.psn + request.clear_psn_offset, request.psn - 1));
  const Outcome screened = Screen(request.psn);
  if (screened.drop == Drop::kDuplicate) {
    ack_due_ |= Answer(now, request.psn, request.retx, inbound.envelope,
                       std::get_if<SesRequest>(&inbound.ses.header));
  }
  return screened;
}

void Receiver::Accept(Time now, const PdsRequest& request, const Inbound& inbound,
                      const Reply* reply) {
  const Envelope& envelope = inbound.envelope;
  const auto* header = std::get_if<SesRequest>(&inbound.ses.header);
  if (reply != nullptr) {
    if (!store_) store_ = std::make_unique<ResponseStore>();
    store_->Add(request.psn, *reply, true);
    last_guaranteed_ = std::max(last_guaranteed_.value_or(request.psn), request.psn);
  } else if (last_guaranteed_ && header != nullptr) {
    // The cumulative ACK would pass only one guaranteed response in each round trip.
    store_->Add(request.psn, {DefaultResponse(*header)}, false);
  }
  const bool shares_ack = Answer(now, request.psn, request.retx, envelope, header);
  // News of a gap, opened or filled, goes out at once, since the sender's recovery waits for it.
  // Where paths differ in delay most gaps mean nothing, unless no later packet will bring an ACK.
  const bool gap = window_.out_of_order() > 0 || request.psn != expected();
  const bool gaps_are_news =
      config_.fabric.path_skew == Duration() ||
      (request.psn < window_.highest() && ack_requested_by_ == window_.highest());
  if (request.ack_requested) ack_requested_by_ = std::max(ack_requested_by_, request.psn);
  const bool first = received_bytes_ == 0;
  Record(request.psn);

  const size_t bytes = NominalBytes(envelope.datagram_bytes);
  received_bytes_ += bytes;
  if (!shares_ack) return;
  bytes_since_ack_ += std::max(bytes, config_.ack_trigger_bytes / kMostPacketsPerAck);
  ack_due_ |= request.ack_requested || envelope.ecn_marked() || first || (gap && gaps_are_news) ||
              bytes_since_ack_ >= config_.ack_trigger_bytes;
}

Outcome Receiver::OnControl(Time now, const PdsControl& control, const Envelope& envelope) {
  heard_at_ = now;
  switch (control.type) {
    case ControlType::kProbe:
      probe_ = {control.probe_opaque, envelope.source_port, Psn(control.payload)};
      return {};
    case ControlType::kClearCommand:
      Clear(Psn(control.payload));
      return {};
    case ControlType::kAckRequest:
      if (control.psn <= clear_psn_ && !control.target.syn) return {Drop::kDuplicate};
      if (!window_.Has(control.psn)) return {std::nullopt, NackCode::kPacketNotReceived};
      break;
    case ControlType::kNoop:
    case ControlType::kNegotiation:
    case ControlType::kCloseCommand:
      // These take a PSN, like a request.
      if (window_.Has(control.psn)) break;
      if (control.type == ControlType::kCloseCommand) Clear(control.psn - 1);
      if (const Outcome screened = Screen(control.psn); screened.drop) return screened;
      Record(control.psn);
      closed_ = control.type == ControlType::kCloseCommand;
      break;
    default:
      return {Drop::kUnsupported};
  }
  ack_due_ |= Answer(now, control.psn, control.retx, envelope, nullptr);
  return {};
}

void Receiver::RequestClose(Time now) {
  if (!identity_.returning) ask_to_close_at_ = now;
}

Outcome Receiver::Screen(Psn psn) const {
  if (window_.Has(psn)) return {Drop::kDuplicate};
  if (closed_) return {Drop::kPdcClosed, NackCode::kClosing};
  if (psn - cack_ > kDefaultMpRange) return {Drop::kOutsideWindow, NackCode::kPsnOutsideWindow};
  if (identity_.ordered && psn != expected()) return {Drop::kOutOfOrder, NackCode::kRodOutOfOrder};
  return {};
}

void Receiver::Record(Psn psn) {
  lowest_unreported_ = std::min(lowest_unreported_, psn);
  window_.Record(psn);
  AdvanceCack();
}

void Receiver::Clear(Psn psn) {
  clear_psn_ = std::clamp(psn, clear_psn_, window_.cack());
  if (last_guaranteed_ && *last_guaranteed_ <= clear_psn_) last_guaranteed_.reset();
  if (cack_ >= clear_psn_) return;
  cack_ = clear_psn_;
  AdvanceCack();
  // Packets behind a stored response learn of their default one only from the cumulative ACK.
  if (cack_ > clear_psn_ && !std::exchange(ack_due_, true))
    subject_.timed = subject_.marked = false;
}

void Receiver::AdvanceCack() {
  if (!store_) {
    cack_ = window_.cack();
    return;
  }
  while (cack_ < window_.cack() && !store_->Guarantees(cack_ + 1)) cack_ = cack_ + 1;
}

bool Receiver::Answer(Time now, Psn psn, bool retx, const Envelope& envelope,
                      const SesRequest* request) {
  ResponseStore::Stored* stored = store_ && psn > clear_psn_ ? store_->Find(psn) : nullptr;
  if (stored != nullptr) {
    store_->MakeDue(*stored);
  } else if (ack_due_ && subject_.marked && !envelope.ecn_marked()) {
    return true;  // An ACK carries one mark, and congestion control must not miss it.
  }
  AckSubject& subject = stored != nullptr ? stored->subject : subject_;
  subject.psn = psn;
  subject.arrived_at = now;
  subject.entropy = envelope.source_port;
  subject.marked = envelope.ecn_marked();
  subject.retx = retx;
  subject.timed = envelope.dscp() != Dscp::kControl;
  if (stored != nullptr) return false;
  subject.has_response = request != nullptr;
  if (request != nullptr) subject.response = DefaultResponse(*request);
  return true;
}

bool Receiver::PollTransmit(Time now, const AckNews& news, Outbound& out) {
  if (const ResponseStore::Stored* stored = store_ ? store_->TakeDue() : nullptr) {
    Acknowledge(now, stored->subject, news, out);
    out.response_data = Bytes(stored->data).first(stored->data_bytes);
    return true;
  }
  if (now >= NextDeadline()) {
    ask_to_close_at_ = now + config_.timers.probe_when_clean;
    subject_.timed &= ack_due_;
    ack_due_ = true;
  }
  if (ack_due_) {
    Acknowledge(now, subject_, news, out);
    bytes_since_ack_ = 0;
    ack_due_ = lowest_unreported_ <= window_.highest();
    return true;
  }
  if (!probe_) return false;
  const Psn base = std::clamp(probe_->sack_base, cack_ + 1, cack_ + kDefaultMpRange);
  PdsAck ack = Ack(AlignedSackBase(base), 0, news);
  ack.answers_probe = true;
  ack.request = AckRequest::kNothing;
  ack.ack_psn_offset = static_cast<int16_t>(probe_->opaque);
  out = {.pds = ack, .entropy = probe_->entropy};
  probe_.reset();
  return true;
}

void Receiver::Acknowledge(Time now, const AckSubject& subject, const AckNews& news,
                           Outbound& out) {
  const int64_t waited = (now - subject.arrived_at) / kServiceTimeUnit;
  const auto service_time = std::clamp<int64_t>(waited, 1, kServiceTimeOverflow);
  PdsAck ack = Ack(NextSackBase(), subject.timed ? service_time : kServiceTimeOverflow, news);
  ack.marked = subject.marked;
  ack.retx = subject.retx;
  // A PSN too old to name is covered by the cumulative ACK anyway.
  ack.ack_psn_offset = static_cast<int16_t>(std::max(subject.psn - cack_, INT16_MIN));
  out = {.pds = ack,
         .response = subject.has_response ? &subject.response : nullptr,
         .entropy = subject.entropy};
}

// Starts at the first gap if one bitmap then reaches the highest PSN, else at what is new.
Psn Receiver::NextSackBase() {
  Psn base = AlignedSackBase(cack_ + 1);
  if (window_.highest() - base >= kSackBits) {
    base = std::max(base, AlignedSackBase(std::min(lowest_unreported_, window_.highest())));
  }
  lowest_unreported_ = std::min(base + kSackBits, window_.highest() + 1);
  return base;
}

PdsAck Receiver::Ack(Psn sack_base, uint16_t service_time, const AckNews& news) {
  AckExtension cc{.mpr = kDefaultMpRange / kMprUnit,
                  .sack_psn_offset = static_cast<int16_t>(sack_base - cack_),
                  .sack_bitmap = window_.Sack(sack_base)};
  penalised_ |= news.penalty > 0;
  if (news.credit) {
    cc.credit = {*news.credit, window_.out_of_order()};
  } else {
    cc.nscc = {.service_time = service_time,
               .restore_cwnd = penalised_ && news.penalty == 0,
               .rcv_cwnd_pend = news.penalty,
               .rcvd_bytes = static_cast<uint32_t>(UnitsOf(static_cast<int64_t>(received_bytes_))),
               .ooo_count = window_.out_of_order()};
  }
  const AckRequest request = NextDeadline() != kNever  ? AckRequest::kClose
                             : cack_ != window_.cack() ? AckRequest::kClear
                                                       : AckRequest::kNothing;
  return {.request = request,
          .cack_psn = cack_,
          .spdcid = identity_.id,
          .dpdcid = identity_.sender_id,
          .cc = cc};
}

}  // namespace weft
