// What a sender sends, and when.
#include "dataplane/transport/sender.h"

namespace weft {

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
  if (!context_.CanSend() && !loss_.timed_out()) return false;
  const MaybeMessageId id = window_.NextToSend(mp_range_);
  // A secure target refuses all that comes before it has named the start PSN.
  const int most_unanswered = sealed_ && !renumbered_ ? 1 : mp_range_ - 1;
  if (!id || (opening() && *id >= most_unanswered)) return false;

  SendWindow::Entry& entry = window_[*id];
  // ROD keeps to one path, and leaves it only when no packet is on it.
  if (ordered_ && entry.cut_window && entry.sends > 1 && !window_.has_in_flight())
    context_.paths.Move();
  loss_.OnSend(now);
  window_.MarkSent(*id, now);
  entry.path = context_.paths.Next();
  PdsRequest& request = out.pds.emplace<PdsRequest>();
  if (context_.credit) {
    context_.credit->Spend(entry.bytes);
    request.credit = context_.AskForCredit(now);
  }
  const bool retx = entry.sends > 1;
  stats_.retransmissions += retx ? 1 : 0;
  retransmissions_ += retx ? 1 : 0;
  const bool window_tight = !context_.CanSend() ||
                            context_.nscc.window() < static_cast<double>(config_.ack_trigger_bytes);
  const bool last = !reserved_ && !window_.has_waiting();
  cleared_ = window_.first_unanswered();
  clear_wanted_ = false;
  request.ordered = ordered_;
  request.retx = retx;
  request.ack_requested =
      retx || (opening() && *id == 0) || window_tight || last || loss_.WantsAnswer(now);
  request.clear_psn_offset = static_cast<int16_t>(cleared_ - 1 - *id);
  request.psn = PsnOf(*id);
  request.spdcid = id_;
  request.target = TargetFor(*id);
  out.message = &entry.message;
  out.response = nullptr;
  out.entropy = context_.paths.EntropyOf(entry.path);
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
  if (overdue_ == window_.first_unanswered() && overdue_ != asked_about_) AskAboutResponses();
  for (; to_ask_.first < to_ask_.second; ++to_ask_.first) {
    const MessageId id = to_ask_.first;
    if (id >= window_.first_unanswered() && window_[id].state == SendWindow::State::kArrived)
      return AskAbout(to_ask_.first++);
  }
  if (now >= ClearDeadline()) {
    cleared_ = window_.first_unanswered();
    clear_wanted_ = false;
    return Control(ControlType::kClearCommand, Psn(), PsnOf(cleared_ - 1).value());
  }
  if (now >= CreditDeadline()) {
    context_.credit->OnRequest();
    const CreditTarget wish = context_.AskForCredit(now);
    return Control(ControlType::kCreditRequest, Psn(), wish.ccc_id << 24 | wish.credit_target);
  }
  // A long flow that starts into a standing queue would take that queue for the path's length.
  if (state_ == State::kOpen && !context_.base_rtt_probed && context_.windowed &&
      static_cast<double>(context_.backlog) > context_.nscc.config().bdp()) {
    context_.base_rtt_probed = true;
    const PdsControl probe = Probe(now);
    if (probe.type == ControlType::kProbe) base_probe_sent_at_ = now;
    return probe;
  }
  return std::nullopt;
}

// The control packet that makes the target say what it has.
PdsControl Sender::Probe(Time now) {
  loss_.OnProbe(now);
  base_probe_sent_at_.reset();
  if (state_ == State::kCloseSent) {
    return Control(ControlType::kCloseCommand, PsnOf(window_.first_unsent()), 0);
  }
  // The answer to a Probe holds no response.
  if (window_.first_unanswered() < window_.first_unacked()) {
    AskAboutResponses();
    return AskAbout(to_ask_.first++);
  }
  // Those known to be lost may be waiting for the very room that the packets behind them hold.
  MessageId doubtful = window_.first_unacked();
  while (doubtful < window_.first_unsent() && !window_.InFlight(doubtful)) ++doubtful;
  // And a Probe cannot name a PDC whose id we lack.
  if (state_ == State::kOpening) return AskAbout(std::min(doubtful, window_.first_unsent() - 1));
  probe_order_ = window_.NextOrder();
  PdsControl probe = Control(ControlType::kProbe, Psn(), PsnOf(doubtful).value());
  probe.probe_opaque = static_cast<uint16_t>(probe_order_);
  return probe;
}

// All at once, or each lost response would cost a round trip of its own.
void Sender::AskAboutResponses() {
  asked_about_ = window_.first_unanswered();
  to_ask_ = {window_.first_unanswered(), window_.first_unsent()};
}

PdsControl Sender::AskAbout(MessageId id) {
  if (window_.InFlight(id)) asked_about_ = id;
  const uint32_t message_id =
      std::visit([](const auto& header) { return header.message_id; }, window_[id].message.header);
  PdsControl request = Control(ControlType::kAckRequest, PsnOf(id), message_id << 16);
  request.target = TargetFor(id);
  return request;
}

PdsControl Sender::Control(ControlType type, Psn psn, uint32_t payload) const {
  return {
      .type = type,
      .ordered = ordered_,
      .ack_requested = type != ControlType::kClearCommand && type != ControlType::kCreditRequest,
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
  return window_.has_in_flight() || window_.first_unanswered() < window_.first_unacked() ||
         state_ == State::kCloseSent || (state_ == State::kOpening && window_.first_unsent() > 0);
}

Time Sender::ClearDeadline() const {
  if (state_ != State::kOpen || cleared_ == window_.first_unanswered()) return kNever;
  // A stored response holds back the cumulative ACK, which later packets wait for.
  const bool urgent = clear_wanted_ && !window_.empty();
  return loss_.last_sent() + (urgent ? Duration() : config_.timers.clear);
}

Time Sender::CreditDeadline() const {
  const bool starved = context_.credit && !context_.credit->CanSend() && window_.has_waiting();
  return starved ? context_.credit->RequestDeadline() : kNever;
}

Time Sender::NextDeadline() const {
  if (closed()) return kNever;
  return std::min({loss_.LossDeadline(), AwaitsAnswer() ? loss_.ProbeDeadline() : kNever,
                   ClearDeadline(), CreditDeadline(), held_until_.value_or(kNever)});
}

}  // namespace weft
