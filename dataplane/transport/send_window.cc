#include "dataplane/transport/send_window.h"

#include <algorithm>
#include <bit>

namespace weft {

SendWindow::SendWindow(size_t capacity, Nscc& nscc)
    : entries_(std::bit_ceil(capacity)), nscc_(nscc) {}

MaybeMessageId SendWindow::Push(const Message& message) {
  if (end_ - first_unacked_ == static_cast<MessageId>(entries_.size())) return std::nullopt;
  Entry& entry = (*this)[end_];
  entry.message = message;
  entry.message.header.message_id = end_ % 0xffff + 1;  // 0 means none.
  entry.sends = 0;
  entry.state = State::kQueued;
  return end_++;
}

MaybeMessageId SendWindow::NextToSend(int range) {
  if (lost_ > 0) {
    MessageId id = first_unacked_;
    while ((*this)[id].state != State::kLost) ++id;
    return id;
  }
  if (first_unsent_ == end_ || first_unsent_ - first_unacked_ >= range) return std::nullopt;
  return first_unsent_;
}

void SendWindow::MarkSent(MessageId id, Time now) {
  Entry& entry = (*this)[id];
  entry.last_order = NextOrder();
  if (entry.sends++ == 0) {
    entry.first_order = entry.last_order;
    sent_bytes_ += entry.bytes();
    ++first_unsent_;
  } else {
    --lost_;
  }
  entry.sent_at = now;
  entry.missing_since = kNever;
  entry.state = State::kInFlight;
  ++in_flight_;
  Charge(entry.bytes());
}

void SendWindow::MarkLost(MessageId id) {
  Entry& entry = (*this)[id];
  entry.state = State::kLost;
  --in_flight_;
  ++lost_;
  Charge(-entry.bytes());
}

void SendWindow::MarkAcked(MessageId id) {
  Entry& entry = (*this)[id];
  if (entry.state == State::kLost) {
    --lost_;
    Charge(entry.bytes());  // It left flight once as lost, and is about to again as arrived.
  } else {
    --in_flight_;
  }
  entry.state = State::kAcked;
  acked_bytes_ += entry.bytes();
  CreditArrivals();
  while (first_unacked_ < first_unsent_ && (*this)[first_unacked_].state == State::kAcked) {
    ++first_unacked_;
  }
}

void SendWindow::OnReceivedBytes(uint32_t rcvd_bytes) {
  constexpr uint32_t kModulus = 1U << 24;
  const uint32_t advance = (rcvd_bytes - static_cast<uint32_t>(reported_units_)) % kModulus;
  if (advance >= kModulus / 2) return;  // An ACK that was overtaken.
  reported_units_ += advance;
  CreditArrivals();
}

void SendWindow::Abandon() {
  first_unacked_ = first_unsent_ = end_;
  in_flight_ = lost_ = 0;
  Charge(-charged_bytes_);
}

void SendWindow::Charge(int64_t bytes) {
  charged_bytes_ += bytes;
  nscc_.Charge(bytes);
}

void SendWindow::CreditArrivals() {
  const auto reported = static_cast<int64_t>(reported_units_ * kRcvdBytesUnit);
  const int64_t arrived = std::max(acked_bytes_, std::min(reported, sent_bytes_));
  const int64_t newly = arrived - std::exchange(credited_bytes_, arrived);
  charged_bytes_ -= newly;
  nscc_.OnArrived(newly);
}

}  // namespace weft
