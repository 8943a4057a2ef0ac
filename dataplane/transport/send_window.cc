#include "dataplane/transport/send_window.h"

#include <algorithm>
#include <bit>

namespace weft {

namespace {

// Payloads push a large window's entries out of the cache between their uses.
void Prefetch(const SendWindow::Entry& entry) {
  for (size_t at = 0; at < sizeof entry; at += kCacheLineBytes)
    __builtin_prefetch(reinterpret_cast<const char*>(&entry) + at, 1);
}

}  // namespace

SendWindow::SendWindow(size_t capacity, bool reserved, bool sealed, CongestionContext& context)
    : capacity_(std::bit_ceil(capacity)),
      protection_bytes_(kCrcBytes + (sealed ? kTssExtraBytes : 0)),
      entries_(reserved ? capacity_ : 1),
      context_(context) {}

bool SendWindow::Grow() {
  if (entries_.size() == capacity_) return false;
  std::vector<Entry> larger(2 * entries_.size());
  for (MessageId id = first_unanswered_; id < end_; ++id)
    larger[id & (larger.size() - 1)] = (*this)[id];
  entries_ = std::move(larger);
  first_remembered_ = first_unanswered_;
  return true;
}

MessageId SendWindow::Push() {
  Entry& entry = (*this)[end_];
  const Message& message = entry.message;
  auto* request = std::get_if<SesRequest>(&entry.message.header);
  if (request != nullptr && request->message_id == 0) request->message_id = end_ % 0xffff + 1;
  const size_t pds_bytes = kPdsRequestBytes + (context_.credit ? kCreditTargetBytes : 0);
  entry.bytes = NominalBytes(pds_bytes + message.ses_bytes() + message.payload.bytes.size() +
                             protection_bytes_);
  entry.sends = 0;
  entry.state = State::kQueued;
  entry.cut_window = false;
  AddBacklog(entry.bytes);
  Prefetch((*this)[end_ + 2]);
  return end_++;
}

MaybeMessageId SendWindow::NextToSend(int range) {
  if (lost_ > 0) {
    none_lost_below_ = std::max(none_lost_below_, first_unacked_);
    while ((*this)[none_lost_below_].state != State::kLost) ++none_lost_below_;
    return none_lost_below_;
  }
  if (first_unsent_ == end_ || first_unsent_ - first_unanswered_ >= range) return std::nullopt;
  return first_unsent_;
}

void SendWindow::MarkSent(MessageId id, Time now) {
  Entry& entry = (*this)[id];
  entry.last_order = NextOrder();
  if (entry.sends++ == 0) {
    entry.first_order = entry.last_order;
    sent_bytes_ += entry.bytes;
    ++first_unsent_;
  } else {
    --lost_;
  }
  entry.sent_at = now;
  entry.missing_since = kNever;
  entry.state = State::kInFlight;
  ++in_flight_;
  Charge(entry.bytes);
  AddBacklog(-entry.bytes);
}

void SendWindow::MarkLost(MessageId id) {
  Entry& entry = (*this)[id];
  entry.state = State::kLost;
  --in_flight_;
  ++lost_;
  none_lost_below_ = std::min(none_lost_below_, id);
  Charge(-entry.bytes);
  AddBacklog(entry.bytes);
}

void SendWindow::MarkArrived(MessageId id) {
  Entry& entry = (*this)[id];
  if (entry.state == State::kLost) {
    --lost_;
    AddBacklog(-entry.bytes);
    Charge(entry.bytes);  // It left flight once as lost, and is about to again as arrived.
  } else {
    --in_flight_;
  }
  entry.state = State::kArrived;
  Prefetch((*this)[id + 2]);
  acked_bytes_ += entry.bytes;
  CreditArrivals();
  while (first_unacked_ < first_unsent_ && (*this)[first_unacked_].state >= State::kArrived) {
    ++first_unacked_;
  }
  if (entry.message.waiter == nullptr) MarkAnswered(id);
}

void SendWindow::MarkAnswered(MessageId id) {
  (*this)[id].state = State::kAnswered;
  while (first_unanswered_ < first_unacked_ &&
         (*this)[first_unanswered_].state == State::kAnswered) {
    ++first_unanswered_;
  }
}

void SendWindow::OnReceivedBytes(uint32_t rcvd_bytes) {
  const int32_t advance = CounterLead(rcvd_bytes, reported_units_);
  if (advance <= 0) return;  // An ACK that was overtaken.
  reported_units_ += advance;
  CreditArrivals();
}

bool SendWindow::Rewind() {
  if (acked_bytes_ > 0) return false;
  for (MessageId id = 0; id < first_unsent_; ++id) {
    if (InFlight(id)) MarkLost(id);
    Entry& entry = (*this)[id];
    entry.sends = 0;
    entry.state = State::kQueued;
    entry.cut_window = false;
  }
  first_unsent_ = none_lost_below_ = sent_bytes_ = 0;
  lost_ = 0;
  return true;
}

void SendWindow::Abandon() {
  first_unanswered_ = first_unacked_ = first_unsent_ = end_;
  in_flight_ = lost_ = 0;
  Charge(-charged_bytes_);
  AddBacklog(-backlog_);
}

void SendWindow::Charge(int64_t bytes) {
  charged_bytes_ += bytes;
  context_.nscc.Charge(bytes);
}

void SendWindow::AddBacklog(int64_t bytes) {
  backlog_ += bytes;
  context_.backlog += bytes;
}

void SendWindow::CreditArrivals() {
  const int64_t reported = reported_units_ * kCounterUnit;
  const int64_t arrived = std::max(acked_bytes_, std::min(reported, sent_bytes_));
  const int64_t newly = arrived - std::exchange(credited_bytes_, arrived);
  charged_bytes_ -= newly;
  context_.nscc.OnArrived(newly);
}

}  // namespace weft
