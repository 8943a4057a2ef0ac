#pragma once

#include "dataplane/transport/framing.h"
#include "dataplane/transport/loss_detector.h"

namespace weft {

struct ChannelOptions {
  size_t capacity = kDefaultMpRange;  // Messages from the oldest unacknowledged one to the newest.
  // For the PDCs of a collective: replies acknowledge messages, so the last one asks for no ACK.
  bool reserved = false;
  std::optional<Psn> start_psn;  // Random unless set.
};

struct SenderStats {
  uint64_t retransmissions = 0;
  uint64_t probes = 0;
};

// The initiator's end of one RUD PDC. It keeps trying for as long as it exists.
class Sender {
 public:
  Sender(uint16_t id, Psn start, const ChannelOptions& options, const TransportConfig& config,
         Nscc& nscc, SenderStats& stats);

  // Empty when the queue is full or the PDC is closing.
  MaybeMessageId Post(const Message& message);
  // The caller has proof that the message arrived. False if it cannot have: it was never sent.
  bool Acknowledge(Time now, MessageId id);
  // Closes the PDC once everything posted is acknowledged.
  void Close();
  // Lets go of every payload at once, and sends nothing more.
  void Abort();

  MaybeDrop OnAck(Time now, const PdsAck& ack);
  MaybeDrop OnNack(Time now, const PdsNack& nack);
  MaybeDrop OnControl(const PdsControl& control);
  void OnStall(Time now) { loss_.OnStall(now); }

  // Call once a burst, after what was received and before PollTransmit.
  void OnTime(Time now) { loss_.OnTime(now); }
  bool PollTransmit(Time now, Outbound& out);
  Time NextDeadline() const;

  uint16_t id() const { return id_; }
  bool closed() const { return state_ == State::kClosed; }
  bool idle() const { return window_.empty(); }
  // The fatal NACK that closed the PDC, if one did.
  std::optional<NackCode> failure() const { return failure_; }

 private:
  enum class State : uint8_t { kOpening, kOpen, kCloseSent, kClosed };

  Psn PsnOf(MessageId id) const { return start_ + id; }
  MessageId IdOf(Psn psn) const {
    return window_.first_unacked() + (psn - PsnOf(window_.first_unacked()));
  }
  bool AwaitsAnswer() const;
  Time ClearDeadline() const;
  PdcTarget TargetFor(MessageId id) const;
  PdsControl Control(ControlType type, Psn psn, uint32_t payload) const;

  MaybeDrop LearnTarget(uint16_t spdcid);
  void MarkArrived(Time now, MessageId id, bool original = false);
  uint64_t TakeAnswer(Time now, const PdsAck& ack, Nscc::Feedback& feedback);
  void TakeSack(Time now, const LossDetector::Report& report);

  bool PollRequest(Time now, Outbound& out);
  std::optional<PdsControl> PollControl(Time now);
  PdsControl Probe(Time now);

  const uint16_t id_;
  const Psn start_;
  const bool reserved_;
  const TransportConfig& config_;
  Nscc& nscc_;
  SenderStats& stats_;
  SendWindow window_;
  LossDetector loss_;

  State state_ = State::kOpening;
  uint16_t target_id_ = 0;
  int mp_range_ = kDefaultMpRange;
  bool close_wanted_ = false;
  bool clear_wanted_ = false;
  MessageId cleared_ = 0;  // The target was told that all below it are acknowledged.
  uint64_t probe_order_ = 0;
  std::optional<Time> held_until_;
  std::optional<NackCode> failure_;
};

}  // namespace weft
