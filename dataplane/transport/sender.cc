#include "dataplane/transport/sender.h"

#include <algorithm>
#include <bit>

namespace weft {
namespace {

enum class Reaction { kResend, kResendLater, kFail };

Reaction ReactionTo(NackCode code) {
  switch (code) {
    case NackCode::kTrimmed:
    case NackCode::kTrimmedLastHop:
    case NackCode::kPacketNotReceived:
    case NackCode::kReceiverInferredLoss:
      return Reaction::kResend;
    case NackCode::kInvalidDpdcid:
    case NackCode::kPdcHeaderMismatch:
    case NackCode::kClosing:
    case NackCode::kClosingInError:
    case NackCode::kGuaranteedResponseUnavailable:
    case NackCode::kInvalidSyn:
    case NackCode::kPdcModeMismatch:
    case NackCode::kUnexpectedEvent:
    case NackCode::kExperimentalFatal:
      return Reaction::kFail;
    default:
      return Reaction::kResendLater;
  }
}

}  // namespace

Sender::Sender(uint16_t id, Psn start, const ChannelOptions& options, const TransportConfig& config,
               Nscc& nscc, SenderStats& stats)
    : id_(id),
      start_(start),
      reserved_(options.reserved),
      config_(config),
      nscc_(nscc),
      stats_(stats),
      window_(options.capacity, nscc),
      loss_(config, window_, nscc) {}

MaybeMessageId Sender::Post(const Message& message) {
  if (close_wanted_ || closed()) return std::nullopt;
  return window_.Push(message);
}

bool Sender::Acknowledge(Time now, MessageId id) {
  if (id >= window_.first_unsent()) return false;
  MarkArrived(now, id);
  return true;
}

void Sender::Close() {
  close_wanted_ = true;
  if (window_.empty() && window_.first_unsent() == 0) state_ = State::kClosed;
}

void Sender::Abort() {
  window_.Abandon();
  state_ = State::kClosed;
}

MaybeDrop Sender::OnAck(Time now, const PdsAck& ack) {
  const MessageId sent = window_.first_unsent() + (state_ == State::kCloseSent ? 1 : 0);
  const MessageId first_missing = IdOf(ack.cack_psn + 1);
  if (closed() || first_missing < 0 || first_missing > sent) return Drop::kStaleAck;
  if (const MaybeDrop drop = LearnTarget(ack.spdcid)) return drop;
  if (first_missing > window_.first_unsent()) {
    state_ = State::kClosed;
    return std::nullopt;
  }
  loss_.OnAnswer(now);
  close_wanted_ |= ack.request == AckRequest::kClose;
  clear_wanted_ |= ack.request == AckRequest::kClear;

  Nscc::Feedback feedback{.marked = ack.marked};
  LossDetector::Report report{.first_missing = first_missing};
  if (ack.cc) {
    if (ack.cc->mpr != 0 && first_missing > window_.first_unacked()) {
      mp_range_ = ack.cc->mpr * kMprUnit;
    }
    report.has_sack = true;
    report.sack_base = first_missing - 1 + ack.cc->sack_psn_offset;
    report.sack_bitmap = ack.cc->sack_bitmap;
    if (const std::optional<NsccState>& state = ack.cc->nscc) {
      window_.OnReceivedBytes(state->rcvd_bytes);
      feedback.penalty = state->rcv_cwnd_pend;
      feedback.restore_window = state->restore_cwnd;
    }
  }
  report.answered_order = TakeAnswer(now, ack, feedback);
  TakeSack(now, report);
  loss_.OnReport(now, report);
  nscc_.OnAck(now, feedback);
  return std::nullopt;
}

// Handles the one packet or probe that the ACK answers, and returns its place in the send order.
uint64_t Sender::TakeAnswer(Time now, const PdsAck& ack, Nscc::Feedback& feedback) {
  if (ack.answers_probe) {
    // The opaque value is the low bits of the probe's order, so a late answer is still of use.
    const auto age =
        static_cast<uint16_t>(probe_order_ - static_cast<uint16_t>(ack.ack_psn_offset));
    return age <= probe_order_ ? probe_order_ - age : 0;
  }
  const MessageId id = IdOf(ack.cack_psn + ack.ack_psn_offset);
  if (!window_.Remembers(id)) return 0;
  const SendWindow::Entry& entry = window_[id];
  const bool latest_copy = entry.sends == (ack.retx ? 2 : 1);
  const uint16_t service_time = ack.cc && ack.cc->nscc ? ack.cc->nscc->service_time : 0;
  if (latest_copy && service_time != kServiceTimeOverflow) {
    feedback.sent_at = entry.sent_at;
    feedback.rtt = std::max(now - entry.sent_at - service_time * kServiceTimeUnit, Duration());
    loss_.OnRtt(*feedback.rtt);
  }
  MarkArrived(now, id, !ack.retx);
  return latest_copy ? entry.last_order : entry.first_order;
}

void Sender::TakeSack(Time now, const LossDetector::Report& report) {
  while (window_.first_unacked() < report.first_missing) MarkArrived(now, window_.first_unacked());
  for (uint64_t bits = report.sack_bitmap; bits != 0; bits &= bits - 1) {
    MarkArrived(now, report.sack_base + std::countr_zero(bits));
  }
}

void Sender::MarkArrived(Time now, MessageId id, bool original) {
  if (id < window_.first_unacked() || id >= window_.first_unsent()) return;
  if (window_[id].state == SendWindow::State::kAcked) return;
  loss_.OnArrival(now, window_[id], original);
  window_.MarkAcked(id);
}

MaybeDrop Sender::OnNack(Time now, const PdsNack& nack) {
  const MessageId id = IdOf(nack.psn);
  const Reaction reaction = ReactionTo(nack.code);
  if (state_ == State::kCloseSent && id == window_.first_unsent()) {
    if (reaction == Reaction::kFail) state_ = State::kClosed;  // The target has already let go.
    return std::nullopt;
  }
  if (id < window_.first_unacked() || id >= window_.first_unsent() ||
      window_[id].state != SendWindow::State::kInFlight) {
    return Drop::kStaleAck;
  }
  if (nack.spdcid != 0) {
    if (const MaybeDrop drop = LearnTarget(nack.spdcid)) return drop;
  }
  if (reaction == Reaction::kFail) {
    // Another PDC could deliver a message twice, so the choice to try again is the owner's.
    failure_ = nack.code;
    Abort();
    return std::nullopt;
  }
  loss_.OnAnswer(now);
  window_.MarkLost(id);
  if (reaction == Reaction::kResend) {
    loss_.OnLossReported(now);
  } else {
    held_until_ = now + config_.timers.resend_after_nack;
  }
  return std::nullopt;
}

MaybeDrop Sender::OnControl(const PdsControl& control) {
  if (state_ == State::kOpening || control.spdcid != target_id_) return Drop::kPdcMismatch;
  close_wanted_ |= control.type == ControlType::kCloseRequest;
  clear_wanted_ |= control.type == ControlType::kClearRequest;
  return std::nullopt;
}

MaybeDrop Sender::LearnTarget(uint16_t spdcid) {
  if (state_ == State::kOpening && spdcid != 0) {
    target_id_ = spdcid;
    state_ = State::kOpen;
  }
  if (state_ == State::kOpening || spdcid != target_id_) return Drop::kPdcMismatch;
  return std::nullopt;
}

bool Sender::PollTransmit(Time now, Outbound& out) {
  if (closed()) return false;
  if (PollRequest(now, out)) return true;
  const std::optional<PdsControl> control = PollControl(now);
  if (control) out = {.pds = *control};
  return control.has_value();
}

bool Sender::PollRequest(Time now, Outbound& out) {
  if (held_until_ && now < *held_until_) return false;
  held_until_.reset();
  if (!nscc_.CanSend()) return false;
  const bool opening = state_ == State::kOpening;
  const MaybeMessageId id = window_.NextToSend(mp_range_);
  if (!id || (opening && *id >= mp_range_ - 1)) return false;

  loss_.OnSend(now);
  window_.MarkSent(*id, now);
  const SendWindow::Entry& entry = window_[*id];
  const bool retx = entry.sends > 1;
  stats_.retransmissions += retx ? 1 : 0;
  const bool window_tight =
      !nscc_.CanSend() || nscc_.window() < static_cast<double>(config_.ack_trigger_bytes);
  const bool last = !reserved_ && !window_.has_waiting();
  cleared_ = window_.first_unacked();
  clear_wanted_ = false;
  PdsRequest& request = out.pds.emplace<PdsRequest>();
  request.retx = retx;
  request.ack_requested = retx || opening || window_tight || last;
  request.clear_psn_offset = static_cast<int16_t>(cleared_ - 1 - *id);
  request.psn = PsnOf(*id);
  request.spdcid = id_;
  request.target = TargetFor(*id);
  out.message = &entry.message;
  out.response = nullptr;
  out.echoed_entropy.reset();
  return true;
}

std::optional<PdsControl> Sender::PollControl(Time now) {
  const bool start_closing = close_wanted_ && state_ == State::kOpen && window_.empty();
  if (start_closing) {
    state_ = State::kCloseSent;
    loss_.OnAnswer(now);
  }
  if (start_closing || (AwaitsAnswer() && now >= loss_.ProbeDeadline())) {
    PdsControl control = Probe(now);
    control.retx = state_ == State::kCloseSent && !start_closing;
    return control;
  }
  if (now >= ClearDeadline()) {
    cleared_ = window_.first_unacked();
    clear_wanted_ = false;
    return Control(ControlType::kClearCommand, Psn(), PsnOf(cleared_ - 1).value());
  }
  return std::nullopt;
}

// The control packet that makes the target say what it has.
PdsControl Sender::Probe(Time now) {
  loss_.OnProbe(now);
  if (state_ == State::kCloseSent) {
    return Control(ControlType::kCloseCommand, PsnOf(window_.first_unsent()), 0);
  }
  ++stats_.probes;
  if (state_ == State::kOpening) {
    // A Probe cannot name a PDC whose id we lack; an ACK Request can, by its start PSN.
    const MessageId id = std::min(window_.first_unacked(), window_.first_unsent() - 1);
    PdsControl request = Control(ControlType::kAckRequest, PsnOf(id),
                                 uint32_t{window_[id].message.header.message_id} << 16);
    request.target = TargetFor(id);
    return request;
  }
  probe_order_ = window_.NextOrder();
  PdsControl probe = Control(ControlType::kProbe, Psn(), PsnOf(window_.first_unacked()).value());
  probe.probe_opaque = static_cast<uint16_t>(probe_order_);
  return probe;
}

PdsControl Sender::Control(ControlType type, Psn psn, uint32_t payload) const {
  return {.type = type,
          .ack_requested = type != ControlType::kClearCommand,
          .psn = psn,
          .spdcid = id_,
          .target = {.dpdcid = target_id_},
          .payload = payload};
}

PdcTarget Sender::TargetFor(MessageId id) const {
  if (state_ != State::kOpening) return {.dpdcid = target_id_};
  return {.syn = true, .use_rsv_pdc = reserved_, .psn_offset = static_cast<uint16_t>(id)};
}

bool Sender::AwaitsAnswer() const {
  return window_.has_in_flight() || state_ == State::kCloseSent ||
         (state_ == State::kOpening && window_.first_unsent() > 0);
}

Time Sender::ClearDeadline() const {
  if (state_ != State::kOpen || cleared_ == window_.first_unacked()) return kNever;
  return loss_.last_sent() + (clear_wanted_ ? Duration() : config_.timers.clear);
}

Time Sender::NextDeadline() const {
  if (closed()) return kNever;
  return std::min({loss_.LossDeadline(), AwaitsAnswer() ? loss_.ProbeDeadline() : kNever,
                   ClearDeadline(), held_until_.value_or(kNever)});
}

}  // namespace weft
