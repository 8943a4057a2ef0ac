#pragma once

#include <vector>

#include "dataplane/transport/congestion_context.h"
#include "dataplane/transport/message.h"

namespace weft {

// The messages of one PDC from posting to their answer, and their share of the bytes in flight.
class SendWindow {
 public:
  // A SACK says that a packet arrived, but not what its response was. So one with a waiter stays
  // kArrived until an ACK names it or the cumulative ACK covers it.
  enum class State : uint8_t { kQueued, kInFlight, kLost, kArrived, kAnswered };

  struct Entry {
    Message message;
    Time sent_at;
    Time missing_since = kNever;  // When an ACK first passed it over.
    // Places in the order of transmission, of the first and the latest copy.
    uint64_t first_order = 0;
    uint64_t last_order = 0;
    uint32_t sends = 0;
    uint16_t bytes = 0;  // Nominal.
    PathSelector::Path path = 0;
    State state = State::kQueued;
    bool cut_window = false;  // It was taken for lost, with no NACK to prove it.
  };

  // Unless `reserved`, its memory grows to `capacity` as it is needed.
  SendWindow(size_t capacity, bool reserved, bool sealed, CongestionContext& context);
  SendWindow(const SendWindow&) = delete;
  SendWindow& operator=(const SendWindow&) = delete;
  ~SendWindow() { Abandon(); }

  // Where the next message is to be written; null when the window is full. Push then takes it.
  Message* Next() {
    if (end_ - first_unanswered_ == std::ssize(entries_) && !Grow()) return nullptr;
    return &(*this)[end_].message;
  }
  MessageId Push();

  MessageId first_unanswered() const { return first_unanswered_; }
  MessageId first_unacked() const { return first_unacked_; }
  MessageId first_unsent() const { return first_unsent_; }
  MessageId end() const { return end_; }
  bool empty() const { return first_unanswered_ == end_; }
  bool has_in_flight() const { return in_flight_ > 0; }
  bool has_waiting() const { return lost_ > 0 || first_unsent_ < end_; }
  bool InFlight(MessageId id) {
    return id >= first_unacked_ && id < first_unsent_ && (*this)[id].state == State::kInFlight;
  }
  // Whether the message was sent and is still remembered, acknowledged or not.
  bool Remembers(MessageId id) const {
    return id >= first_remembered_ && id < first_unsent_ && id >= end_ - std::ssize(entries_);
  }
  Entry& operator[](MessageId id) { return entries_[id & (entries_.size() - 1)]; }

  // The oldest lost message, or else the next new one if it lies within `range` of the oldest.
  MaybeMessageId NextToSend(int range);
  // Also numbers probes, so that their answers say which packets should have arrived.
  uint64_t NextOrder() { return ++order_; }

  void MarkSent(MessageId id, Time now);
  void MarkLost(MessageId id);
  void MarkArrived(MessageId id);
  void MarkAnswered(MessageId id);
  void OnReceivedBytes(uint32_t rcvd_bytes);
  // Makes it as if nothing had been sent. False if something is known to have arrived.
  bool Rewind();
  // Forgets every message and takes its bytes out of flight.
  void Abandon();

 private:
  bool Grow();
  void Charge(int64_t bytes);
  void AddBacklog(int64_t bytes);
  void CreditArrivals();

  const size_t capacity_;
  const size_t protection_bytes_;  // The CRC, or the TSS header and the ICV.
  std::vector<Entry> entries_;
  CongestionContext& context_;
  MessageId first_remembered_ = 0;
  MessageId first_unanswered_ = 0;
  MessageId first_unacked_ = 0;
  MessageId first_unsent_ = 0;
  MessageId end_ = 0;
  MessageId none_lost_below_ = 0;
  size_t in_flight_ = 0;
  size_t lost_ = 0;
  uint64_t order_ = 0;
  int64_t backlog_ = 0;

  // The receiver's count and the sum of acknowledged messages both trail what has arrived, and
  // either may lead. Crediting the larger counts nothing twice.
  int64_t sent_bytes_ = 0;
  int64_t reported_units_ = 0;
  int64_t acked_bytes_ = 0;
  int64_t credited_bytes_ = 0;
  int64_t charged_bytes_ = 0;
};

}  // namespace weft
