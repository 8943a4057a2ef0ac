#pragma once

#include "dataplane/transport/framing.h"
#include "dataplane/transport/receive_window.h"

namespace weft {

// What became of a packet, and how to tell its sender.
struct Outcome {
  MaybeDrop drop;
  Maybe<NackCode, NackCode{0}> nack;
};

// The target's end of one RUD PDC. ACKs are built when polled, so a burst gets one.
// A closed receiver is kept, so that a delayed first packet cannot open the PDC again.
class Receiver {
 public:
  struct Identity {
    uint16_t id = 0;
    uint16_t initiator_id = 0;
    Psn start;
  };

  Receiver(Identity identity, const TransportConfig& config);

  Outcome OnRequest(Time now, const PdsRequest& request, const Envelope& envelope,
                    const Delivery& delivery, MessageSink& sink);
  Outcome OnControl(Time now, const PdsControl& control, const Envelope& envelope);
  // Asks the initiator to close, now and until it does.
  void RequestClose(Time now);

  bool PollTransmit(Time now, Outbound& out);
  Time NextDeadline() const { return closed_ ? kNever : ask_to_close_at_; }

  const Identity& identity() const { return identity_; }
  bool closed() const { return closed_; }
  Time last_heard() const { return subject_.arrived_at; }

 private:
  // The packet that the next ACK answers.
  struct Subject {
    Psn psn;
    Time arrived_at;
    uint16_t entropy = 0;
    bool marked = false;
    bool retx = false;
    bool timed = false;  // Whether the ACK can serve as a sample of the RTT.
    bool is_request = false;
    SesResponse response;
  };
  struct Probe {
    uint16_t opaque = 0;
    uint16_t entropy = 0;
    Psn sack_base;
  };

  // No drop if the PSN is new and may be recorded.
  Outcome Screen(Psn psn) const;
  void Record(Psn psn);
  // Makes a packet the subject of the next ACK. `request` is null for a control packet.
  void Answer(Time now, Psn psn, bool retx, const Envelope& envelope, const SesRequest* request);
  PdsAck Ack(Psn sack_base, uint16_t service_time) const;
  Psn NextSackBase();

  const Identity identity_;
  const TransportConfig& config_;
  ReceiveWindow window_;
  Psn clear_psn_;
  uint64_t received_bytes_ = 0;
  bool closed_ = false;

  Subject subject_;
  bool ack_due_ = false;
  size_t bytes_since_ack_ = 0;
  Psn lowest_unreported_;  // SACK bitmaps have yet to cover from here to the highest PSN.
  std::optional<Probe> probe_;
  Time ask_to_close_at_ = kNever;
};

}  // namespace weft
