// What a sender makes of the packets that come back.
#include "dataplane/transport/sender.h"

#include <algorithm>
#include <bit>

namespace weft {
namespace {

using News = PathSelector::News;

enum class Reaction { kTrim, kGoBack, kResend, kResendLater, kFail };

Reaction ReactionTo(NackCode code) {
  switch (code) {
    case NackCode::kTrimmed:
    case NackCode::kTrimmedLastHop:
      return Reaction::kTrim;
    case NackCode::kRodOutOfOrder:
      return Reaction::kGoBack;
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
               CongestionContext& context, SenderStats& stats)
    : id_(id),
      start_(start),
      reserved_(options.reserved),
      ordered_(options.ordered),
      sealed_(options.tenant.domain != nullptr),
      config_(config),
      context_(context),
      stats_(stats),
      window_(options.capacity, options.reserved, sealed_, context),
      loss_(config, ordered_ || config.fabric.paths == Paths::kEcmp, window_, context) {}

void Sender::ReturnTo(uint16_t initiator_id, Incarnation initiator) {
  returning_ = true;
  target_incarnation_ = initiator;
  LearnTarget(initiator_id);
}

bool Sender::Acknowledge(Time now, MessageId id) {
  if (id >= window_.first_unsent()) return false;
  MarkArrived(now, id);
  return true;
}

void Sender::Close() {
  if (returning_) return;
  close_wanted_ = true;
  if (window_.empty() && window_.first_unsent() == 0) state_ = State::kClosed;
}

void Sender::Abort() {
  window_.Abandon();
  state_ = State::kClosed;
}

void Sender::Revoke(Bytes memory) {
  for (MessageId id = window_.first_unacked(); id < window_.end(); ++id) {
    window_[id].message.Revoke(memory);
  }
}

MaybeDrop Sender::OnAck(Time now, const PdsAck& ack, const SesResponse* response, Bytes data) {
  const MessageId sent = window_.first_unsent() + (state_ == State::kCloseSent ? 1 : 0);
  const MessageId first_missing = IdOf(ack.cack_psn + 1);
  if (closed() || first_missing < 0 || first_missing > sent) return Drop::kStaleAck;
  if (const MaybeDrop drop = LearnTarget(ack.spdcid)) return drop;
  if (first_missing > window_.first_unsent()) {
    state_ = State::kClosed;
    return std::nullopt;
  }
  loss_.OnAnswer(now);
  close_wanted_ |= ack.request == AckRequest::kClose && !returning_;
  clear_wanted_ |= ack.request == AckRequest::kClear;
  stats_.marks += ack.marked ? 1 : 0;
  if (context_.credit) context_.credit->OnAnswer();

  Nscc::Feedback feedback{.marked = ack.marked};
  LossDetector::Report report{.first_missing = first_missing, .answers_probe = ack.answers_probe};
  if (ack.cc) {
    if (ack.cc->mpr != 0 && first_missing > window_.first_unanswered()) {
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
    if (ack.cc->credit && context_.credit) context_.credit->OnCredit(now, ack.cc->credit->credit);
  }
  report.answered_order = TakeAnswer(now, ack, feedback);
  if (!ack.answers_probe) Answer(now, IdOf(ack.cack_psn + ack.ack_psn_offset), response, data);
  TakeSack(now, report);
  if (ack.request == AckRequest::kClear && first_missing < window_.first_unacked()) {
    overdue_ = first_missing;
  }
  loss_.OnReport(now, report);
  context_.nscc.OnAck(now, feedback);
  if (!ack.answers_probe) Pause(now);
  return std::nullopt;
}

// Handles the one packet or probe that the ACK answers, and returns its place in the send order.
uint64_t Sender::TakeAnswer(Time now, const PdsAck& ack, Nscc::Feedback& feedback) {
  if (ack.answers_probe) {
    // The opaque value is the low bits of the probe's order, so a late answer is still of use.
    const auto age =
        static_cast<uint16_t>(probe_order_ - static_cast<uint16_t>(ack.ack_psn_offset));
    if (age == 0 && base_probe_sent_at_) {
      context_.nscc.OnBaseRtt(now, now - *base_probe_sent_at_ + config_.fabric.probe_lead);
      base_probe_sent_at_.reset();
    }
    return age <= probe_order_ ? probe_order_ - age : 0;
  }
  const MessageId id = IdOf(ack.cack_psn + ack.ack_psn_offset);
  if (!window_.Remembers(id)) return 0;
  const SendWindow::Entry& entry = window_[id];
  const bool latest_copy = entry.sends == (ack.retx ? 2 : 1);
  const uint16_t service_time = ack.cc && ack.cc->nscc ? ack.cc->nscc->service_time : 0;
  if (latest_copy && service_time != kServiceTimeOverflow && id != asked_about_) {
    feedback.sent_at = entry.sent_at;
    feedback.rtt = std::max(now - entry.sent_at - service_time * kServiceTimeUnit, Duration());
    loss_.OnRtt(*feedback.rtt);
  }
  if (ack.marked) context_.paths.OnNews(now, entry.path, News::kMarked);
  MarkArrived(now, id, !ack.retx && id != asked_about_, ack.marked);
  return latest_copy ? entry.last_order : entry.first_order;
}

void Sender::TakeSack(Time now, const LossDetector::Report& report) {
  for (MessageId id = 0; (id = window_.first_unanswered()) < report.first_missing;) {
    MarkArrived(now, id);
    Answer(now, id, nullptr, {});
  }
  for (uint64_t bits = report.sack_bitmap; bits != 0; bits &= bits - 1) {
    MarkArrived(now, report.sack_base + std::countr_zero(bits));
  }
}

void Sender::MarkArrived(Time now, MessageId id, bool original, bool marked) {
  if (id < window_.first_unacked() || id >= window_.first_unsent()) return;
  SendWindow::Entry& entry = window_[id];
  if (entry.state >= SendWindow::State::kArrived) return;
  // A marked packet gets an ACK of its own, so any other went through short queues.
  if (!marked) context_.paths.OnNews(now, entry.path, News::kGood);
  loss_.OnArrival(now, entry, original);
  window_.MarkArrived(id);
}

void Sender::Answer(Time now, MessageId id, const SesResponse* response, Bytes data) {
  if (id < window_.first_unanswered() || id >= window_.first_unsent()) return;
  const SendWindow::Entry& entry = window_[id];
  if (entry.state != SendWindow::State::kArrived) return;
  if (response != nullptr && response->opcode == ResponseOpcode::kNone) return;
  entry.message.waiter->OnResponse(now, std::get<SesRequest>(entry.message.header), response, data);
  window_.MarkAnswered(id);
}

MaybeDrop Sender::OnNack(Time now, const PdsNack& nack) {
  if (sealed_ && nack.code == NackCode::kNewStartPsn) return Renumber(now, nack);
  const MessageId id = IdOf(nack.psn);
  const Reaction reaction = ReactionTo(nack.code);
  if (state_ == State::kCloseSent && id == window_.first_unsent()) {
    if (reaction == Reaction::kFail) state_ = State::kClosed;  // The target has already let go.
    return std::nullopt;
  }
  const bool outstanding = id >= window_.first_unanswered() && id < window_.first_unsent();
  if (reaction == Reaction::kFail ? !outstanding : !window_.InFlight(id)) return Drop::kStaleAck;
  if (nack.spdcid != 0) {
    if (const MaybeDrop drop = LearnTarget(nack.spdcid)) return drop;
  }
  loss_.OnAnswer(now);
  if (context_.credit) context_.credit->OnAnswer();
  switch (reaction) {
    case Reaction::kFail:
      Fail(nack.code);
      return std::nullopt;
    case Reaction::kGoBack:
      GoBack(now, IdOf(Psn(nack.payload)), id, nack.retx);
      return std::nullopt;
    case Reaction::kTrim:
      break;
    case Reaction::kResend:
      loss_.OnLossReported(now);
      if (state_ == State::kOpening) loss_.OnNothingArrived(now);
      break;
    case Reaction::kResendLater:
      held_until_ = now + config_.timers.resend_after_nack;
      break;
  }
  // The target of a ROD PDC drops all that follows a gap.
  const MessageId end = ordered_ ? window_.first_unsent() : id + 1;
  for (MessageId lost = id; lost < end; ++lost) {
    if (window_.InFlight(lost)) window_.MarkLost(lost);
  }
  if (reaction == Reaction::kTrim) OnTrim(now, id, nack);
  return std::nullopt;
}

// The target has delivered nothing under our start PSN, and never will.
MaybeDrop Sender::Renumber(Time now, const PdsNack& nack) {
  const MessageId id = IdOf(nack.psn);
  if (!opening() || id < 0 || id >= window_.first_unsent()) return Drop::kStaleAck;
  if (!window_.Rewind()) {
    Fail(nack.code);  // It has, and has since forgotten the PDC.
    return std::nullopt;
  }
  start_ = Psn(nack.payload);
  renumbered_ = true;
  asked_about_ = -1;
  loss_.OnAnswer(now);
  return std::nullopt;
}

void Sender::Pause(Time now) {
  if (context_.nscc.pause() > Duration()) held_until_ = now + context_.nscc.pause();
}

void Sender::OnTrim(Time now, MessageId id, const PdsNack& nack) {
  ++stats_.trims;
  // The target believes nothing that a trimmed sealed packet asks for.
  if (sealed_ && context_.credit) context_.credit->OnAskLost();
  // The last hop is on every path, and under RCCC it is the receiver's to protect.
  const bool last_hop = nack.code == NackCode::kTrimmedLastHop;
  const News news = !last_hop ? News::kTrimmed : nack.marked ? News::kMarked : News::kGood;
  context_.paths.OnNews(now, window_[id].path, news);
  context_.nscc.OnTrim(now, window_[id].bytes, !last_hop || !context_.credit);
  Pause(now);
}

void Sender::GoBack(Time now, MessageId expected, MessageId refused, bool retx) {
  if (!ordered_ || expected > refused || !window_.InFlight(expected)) return;
  // Every packet behind a gap brings a NACK. Those about an earlier round are no news.
  const uint32_t sends = window_[refused].sends;
  if (retx != (sends > 1) || window_[refused].last_order < window_[expected].last_order ||
      (sends > 2 && now - window_[expected].sent_at < loss_.smoothed_rtt())) {
    return;
  }
  loss_.OnLossReported(now);
  context_.nscc.OnLoss(window_[expected].bytes);
  for (MessageId id = expected; id < window_.first_unsent(); ++id) {
    if (window_.InFlight(id)) window_.MarkLost(id);
  }
}

// Another PDC could deliver a message twice, so the choice to try again is the owner's.
void Sender::Fail(NackCode code) {
  failure_ = code;
  for (MessageId id = window_.first_unanswered(); id < window_.end(); ++id) {
    const SendWindow::Entry& entry = window_[id];
    if (entry.state != SendWindow::State::kAnswered && entry.message.waiter != nullptr) {
      entry.message.waiter->OnFatalNack(code);
    }
  }
  Abort();
}

MaybeDrop Sender::OnControl(Time now, const PdsControl& control) {
  if (control.type == ControlType::kCredit) {
    if (!context_.credit) return Drop::kUnsupported;
    context_.credit->OnCredit(now, control.payload >> 8);
    return std::nullopt;
  }
  if (state_ == State::kOpening || control.spdcid != target_id_) return Drop::kPdcMismatch;
  close_wanted_ |= control.type == ControlType::kCloseRequest && !returning_;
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

}  // namespace weft
