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
      clear_psn_(identity.start - 1),
      subject_{.psn = clear_psn_},
      lowest_unreported_(identity.start) {}

Outcome Receiver::OnRequest(Time now, const PdsRequest& request, const Envelope& envelope,
                            const Delivery& delivery, MessageSink& sink) {
  if (request.ordered) return {Drop::kPdcMismatch, NackCode::kPdcModeMismatch};
  if (request.psn <= clear_psn_) return {Drop::kDuplicate};
  const Outcome screened = Screen(request.psn);
  if (screened.nack) return screened;
  const bool duplicate = screened.drop == Drop::kDuplicate;
  const Verdict verdict =
      duplicate ? Verdict::Discard(Drop::kDuplicate) : sink.OnMessage(now, delivery);
  if (!verdict.acknowledge) return {verdict.drop, NackCode::kNoResource};
  Answer(now, request.psn, request.retx, envelope, &delivery.header);
  // News of a gap, opened or filled, goes out at once, since the sender's recovery waits for it.
  ack_due_ |= duplicate || request.ack_requested || envelope.ecn_marked() || received_bytes_ == 0 ||
              window_.out_of_order() > 0 || request.psn != window_.cack() + 1;
  if (duplicate) return screened;

  Record(request.psn);
  clear_psn_ = std::clamp(request.psn + request.clear_psn_offset, clear_psn_, window_.cack());
  const size_t bytes = NominalBytes(envelope.datagram_bytes);
  received_bytes_ += bytes;
  bytes_since_ack_ += std::max(bytes, config_.ack_trigger_bytes / kMostPacketsPerAck);
  ack_due_ |= bytes_since_ack_ >= config_.ack_trigger_bytes;
  return {verdict.drop};
}

Outcome Receiver::OnControl(Time now, const PdsControl& control, const Envelope& envelope) {
  switch (control.type) {
    case ControlType::kProbe:
      probe_ = {control.probe_opaque, envelope.source_port, Psn(control.payload)};
      return {};
    case ControlType::kClearCommand:
      clear_psn_ = std::clamp(Psn(control.payload), clear_psn_, window_.cack());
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
      if (const Outcome screened = Screen(control.psn); screened.drop) return screened;
      Record(control.psn);
      closed_ = control.type == ControlType::kCloseCommand;
      break;
    default:
      return {Drop::kUnsupported};
  }
  Answer(now, control.psn, control.retx, envelope, nullptr);
  ack_due_ = true;
  return {};
}

void Receiver::RequestClose(Time now) { ask_to_close_at_ = now; }

Outcome Receiver::Screen(Psn psn) const {
  if (window_.Has(psn)) return {Drop::kDuplicate};
  if (closed_) return {Drop::kPdcClosed, NackCode::kClosing};
  if (!window_.Tracks(psn)) return {Drop::kOutsideWindow, NackCode::kPsnOutsideWindow};
  return {};
}

void Receiver::Record(Psn psn) {
  lowest_unreported_ = std::min(lowest_unreported_, psn);
  window_.Record(psn);
}

void Receiver::Answer(Time now, Psn psn, bool retx, const Envelope& envelope,
                      const SesRequest* request) {
  // An ACK carries one mark, and congestion control must not miss it.
  if (ack_due_ && subject_.marked && !envelope.ecn_marked()) return;
  subject_.psn = psn;
  subject_.arrived_at = now;
  subject_.entropy = envelope.source_port;
  subject_.marked = envelope.ecn_marked();
  subject_.retx = retx;
  subject_.timed = subject_.is_request = request != nullptr;
  if (request != nullptr) subject_.response = DefaultResponse(*request);
}

bool Receiver::PollTransmit(Time now, Outbound& out) {
  if (now >= NextDeadline()) {
    ask_to_close_at_ = now + config_.timers.probe_when_clean;
    subject_.timed &= ack_due_;
    ack_due_ = true;
  }
  if (ack_due_) {
    const int64_t waited = (now - subject_.arrived_at) / kServiceTimeUnit;
    const auto service_time = std::clamp<int64_t>(waited, 1, kServiceTimeOverflow);
    PdsAck ack = Ack(NextSackBase(), subject_.timed ? service_time : kServiceTimeOverflow);
    ack.marked = subject_.marked;
    ack.retx = subject_.retx;
    // A PSN too old to name is covered by the cumulative ACK anyway.
    ack.ack_psn_offset = static_cast<int16_t>(std::max(subject_.psn - window_.cack(), INT16_MIN));
    out = {.pds = ack,
           .response = subject_.is_request ? &subject_.response : nullptr,
           .echoed_entropy = subject_.entropy};
    bytes_since_ack_ = 0;
    ack_due_ = lowest_unreported_ <= window_.highest();
    return true;
  }
  if (!probe_) return false;
  const Psn base =
      std::clamp(probe_->sack_base, window_.cack() + 1, window_.cack() + kDefaultMpRange);
  PdsAck ack = Ack(AlignedSackBase(base), 0);
  ack.answers_probe = true;
  ack.request = AckRequest::kNothing;
  ack.ack_psn_offset = static_cast<int16_t>(probe_->opaque);
  out = {.pds = ack, .echoed_entropy = probe_->entropy};
  probe_.reset();
  return true;
}

// Starts at the first gap if one bitmap then reaches the highest PSN, else at what is new.
Psn Receiver::NextSackBase() {
  Psn base = AlignedSackBase(window_.cack() + 1);
  if (window_.highest() - base >= kSackBits) {
    base = std::max(base, AlignedSackBase(std::min(lowest_unreported_, window_.highest())));
  }
  lowest_unreported_ = std::min(base + kSackBits, window_.highest() + 1);
  return base;
}

PdsAck Receiver::Ack(Psn sack_base, uint16_t service_time) const {
  const auto units = static_cast<uint32_t>((received_bytes_ + kRcvdBytesUnit - 1) / kRcvdBytesUnit);
  return {.request = NextDeadline() == kNever ? AckRequest::kNothing : AckRequest::kClose,
          .cack_psn = window_.cack(),
          .spdcid = identity_.id,
          .dpdcid = identity_.initiator_id,
          .cc = AckExtension{.mpr = kDefaultMpRange / kMprUnit,
                             .sack_psn_offset = static_cast<int16_t>(sack_base - window_.cack()),
                             .sack_bitmap = window_.Sack(sack_base),
                             .nscc = NsccState{.service_time = service_time,
                                               .rcvd_bytes = units,
                                               .ooo_count = window_.out_of_order()}}};
}

}  // namespace weft
