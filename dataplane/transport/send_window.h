#pragma once

#include <vector>

#include "dataplane/transport/message.h"
#include "dataplane/transport/nscc.h"

namespace weft {

// The messages of one PDC from posting to acknowledgement, and their share of the bytes in flight.
class SendWindow {
 public:
  enum class State : uint8_t { kQueued, kInFlight, kLost, kAcked };

  struct Entry {
    Message message;
    Time sent_at;
    Time missing_since = kNever;  // When an ACK first passed it over.
    // Places in the order of transmission, of the first and the latest copy.
    uint64_t first_order = 0;
    uint64_t last_order = 0;
    uint32_t sends = 0;
    State state = State::kQueued;

    int64_t bytes() const {
      return static_cast<int64_t>(NominalRequestBytes(message.payload.bytes.size()));
    }
  };

  SendWindow(size_t capacity, Nscc& nscc);
  SendWindow(const SendWindow&) = delete;
  SendWindow& operator=(const SendWindow&) = delete;
  ~SendWindow() { Abandon(); }

  // Empty when the window is full.
  MaybeMessageId Push(const Message& message);

  MessageId first_unacked() const { return first_unacked_; }
  MessageId first_unsent() const { return first_unsent_; }
  bool empty() const { return first_unacked_ == end_; }
  bool has_in_flight() const { return in_flight_ > 0; }
  bool has_waiting() const { return lost_ > 0 || first_unsent_ < end_; }
  // Whether the message was sent and is still remembered, acknowledged or not.
  bool Remembers(MessageId id) const {
    return id >= 0 && id < first_unsent_ && id >= end_ - static_cast<MessageId>(entries_.size());
  }
  Entry& operator[](MessageId id) { return entries_[id & (entries_.size() - 1)]; }

  // The oldest lost message, or else the next new one if it lies within `range` of the oldest.
  MaybeMessageId NextToSend(int range);
  // Also numbers probes, so that their answers say which packets should have arrived.
  uint64_t NextOrder() { return ++order_; }

  void MarkSent(MessageId id, Time now);
  void MarkLost(MessageId id);
  void MarkAcked(MessageId id);
  void OnReceivedBytes(uint32_t rcvd_bytes);
  // Forgets every message and takes its bytes out of flight.
  void Abandon();

 private:
  void Charge(int64_t bytes);
  void CreditArrivals();

  std::vector<Entry> entries_;
  Nscc& nscc_;
  MessageId first_unacked_ = 0;
  MessageId first_unsent_ = 0;
  MessageId end_ = 0;
  size_t in_flight_ = 0;
  size_t lost_ = 0;
  uint64_t order_ = 0;

  // The receiver's count and the sum of acknowledged messages both trail what has arrived, and
  // either may lead. Crediting the larger counts nothing twice.
  int64_t sent_bytes_ = 0;
  int64_t reported_units_ = 0;
  int64_t acked_bytes_ = 0;
  int64_t credited_bytes_ = 0;
  int64_t charged_bytes_ = 0;
};

}  // namespace weft
