#pragma once

#include "dataplane/transport/framing.h"
#include "dataplane/transport/loss_detector.h"
#include "dataplane/transport/secure_domain.h"

namespace weft {

struct ChannelOptions {
  size_t capacity = kDefaultMpRange;  // Messages from the oldest unacknowledged one to the newest.
  // For the PDCs of a collective: replies acknowledge messages, so the last one asks for no ACK.
  bool reserved = false;
  std::optional<Psn> start_psn;  // Random unless set.
  bool ordered = false;          // ROD. A peer has at most one such channel.
  Tenant
      tenant;  // Only on an endpoint that is in no domain of its own. It must outlive the channel.
};

struct SenderStats {
  uint64_t retransmissions = 0;
  uint64_t trims = 0;
  uint64_t marks = 0;
};

// The sending end of one direction of a RUD or ROD PDC. It keeps trying for as long as it exists.
class Sender {
 public:
  Sender(uint16_t id, Psn start, const ChannelOptions& options, const TransportConfig& config,
         CongestionContext& context, SenderStats& stats);
  // Makes it the return direction of a PDC that `initiator_id` opened, which is not ours to close.
  void ReturnTo(uint16_t initiator_id, Incarnation initiator);

  // Empty when the queue is full or the PDC is closing.
  MaybeMessageId Post(const Message& message) {
    return PostWith([&](Message& place) { place = message; });
  }
  // `write` makes the message where it will stay. Copying one that has just been made stalls.
  template <typename Write>
  MaybeMessageId PostWith(Write write) {
    Message* place = closing() ? nullptr : window_.Next();
    if (place == nullptr) return std::nullopt;
    write(*place);
    return window_.Push();
  }
  // The caller has proof that the message arrived. False if it cannot have: it was never sent.
  bool Acknowledge(Time now, MessageId id);
  // Closes the PDC once everything posted is acknowledged.
  void Close();
  // Lets go of every payload at once, and sends nothing more.
  void Abort();
  // See Message::Revoke.
  void Revoke(Bytes memory);

  // False if the PDC is with another life of the peer, whose PDC ids may have been the same. Call
  // it first for each packet.
  bool Hears(Incarnation peer) {
    if (opening()) target_incarnation_ = peer;
    return peer == target_incarnation_;
  }
  // Checks, or else learns, the id of the other end.
  MaybeDrop LearnTarget(uint16_t spdcid);
  // `response` is null if the ACK holds none.
  MaybeDrop OnAck(Time now, const PdsAck& ack, const SesResponse* response, Bytes data);
  MaybeDrop OnNack(Time now, const PdsNack& nack);
  MaybeDrop OnControl(Time now, const PdsControl& control);
  void OnStall(Time now) { loss_.OnStall(now); }

  // Call once a burst, after what was received and before PollTransmit.
  void OnTime(Time now) { loss_.OnTime(now); }
  bool PollTransmit(Time now, Outbound& out);
  Time NextDeadline() const;

  uint16_t id() const { return id_; }
  Psn start() const { return start_; }
  bool ordered() const { return ordered_; }
  bool opening() const { return state_ == State::kOpening; }
  uint64_t retransmissions() const { return retransmissions_; }
  bool returning() const { return returning_; }
  bool closing() const { return close_wanted_ || closed(); }
  double window_bytes() const { return context_.nscc.window(); }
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
  Time CreditDeadline() const;
  PdcTarget TargetFor(MessageId id) const;
  PdsControl Control(ControlType type, Psn psn, uint32_t payload) const;

  void MarkArrived(Time now, MessageId id, bool original = false, bool marked = false);
  void Answer(Time now, MessageId id, const SesResponse* response, Bytes data);
  uint64_t TakeAnswer(Time now, const PdsAck& ack, Nscc::Feedback& feedback);
  void TakeSack(Time now, const LossDetector::Report& report);

  MaybeDrop Renumber(Time now, const PdsNack& nack);
  void OnTrim(Time now, MessageId id, const PdsNack& nack);
  void Pause(Time now);
  void GoBack(Time now, MessageId expected, MessageId refused, bool retx);
  void Fail(NackCode code);

  bool PollRequest(Time now, Outbound& out);
  std::optional<PdsControl> PollControl(Time now);
  PdsControl Probe(Time now);
  void AskAboutResponses();
  PdsControl AskAbout(MessageId id);

  const uint16_t id_;
  Psn start_;
  const bool reserved_;
  const bool ordered_;
  const bool sealed_;
  const TransportConfig& config_;
  CongestionContext& context_;
  SenderStats& stats_;
  SendWindow window_;
  LossDetector loss_;

  State state_ = State::kOpening;
  bool returning_ = false;
  bool renumbered_ = false;
  uint16_t target_id_ = 0;
  Incarnation target_incarnation_ = 0;
  uint64_t retransmissions_ = 0;
  int mp_range_ = kDefaultMpRange;
  bool close_wanted_ = false;
  bool clear_wanted_ = false;
  MessageId cleared_ = 0;   // The target was told that all below it are answered.
  MessageId overdue_ = -1;  // Its guaranteed response seems lost.
  MessageId asked_about_ = -1;
  std::pair<MessageId, MessageId> to_ask_;  // A range whose responses may have been lost.
  uint64_t probe_order_ = 0;
  std::optional<Time> base_probe_sent_at_;
  std::optional<Time> held_until_;
  std::optional<NackCode> failure_;
};

}  // namespace weft
