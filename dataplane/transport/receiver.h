#pragma once

#include <memory>

#include "dataplane/transport/framing.h"
#include "dataplane/transport/receive_window.h"
#include "dataplane/transport/response_store.h"

namespace weft {

// What became of a packet, and how to tell its sender.
struct Outcome {
  MaybeDrop drop;
  Maybe<NackCode, NackCode{0}> nack;
};

// What an ACK says of congestion, beyond what its own PDC knows.
struct AckNews {
  uint8_t penalty = 0;
  std::optional<uint32_t> credit;  // In place of NSCC's state.
};

// The receiving end of one direction of a RUD or ROD PDC. ACKs are built when polled, so a burst
// gets one. A closed receiver is kept, so that a delayed first packet cannot open the PDC again.
class Receiver {
 public:
  struct Identity {
    uint16_t id = 0;
    uint16_t sender_id = 0;
    Psn start;
    bool ordered = false;
    bool returning = false;  // It takes the read data of a PDC that we opened.
    Incarnation sender = 0;
  };

  Receiver(Identity identity, const TransportConfig& config);

  // No drop if the request is new, and is now to be delivered and then accepted or refused.
  Outcome Admit(Time now, const PdsRequest& request, const Inbound& inbound);
  // `reply` is null for the default response.
  void Accept(Time now, const PdsRequest& request, const Inbound& inbound, const Reply* reply);
  Outcome OnControl(Time now, const PdsControl& control, const Envelope& envelope);
  // Asks the initiator to close, now and until it does.
  void RequestClose(Time now);
  void Sever() { closed_ |= !identity_.returning; }

  bool PollTransmit(Time now, const AckNews& news, Outbound& out);
  Time NextDeadline() const { return closed_ ? kNever : ask_to_close_at_; }

  const Identity& identity() const { return identity_; }
  Psn expected() const { return window_.cack() + 1; }
  bool closed() const { return closed_; }
  Time last_heard() const { return heard_at_; }

 private:
  struct Probe {
    uint16_t opaque = 0;
    uint16_t entropy = 0;
    Psn sack_base;
  };

  // No drop if the PSN is new and may be recorded.
  Outcome Screen(Psn psn) const;
  void Record(Psn psn);
  void Clear(Psn psn);
  void AdvanceCack();
  // Makes a packet the subject of an ACK. `request` is null if it has no default response.
  // False if it has a stored response, and so an ACK of its own.
  bool Answer(Time now, Psn psn, bool retx, const Envelope& envelope, const SesRequest* request);
  void Acknowledge(Time now, const AckSubject& subject, const AckNews& news, Outbound& out);
  PdsAck Ack(Psn sack_base, uint16_t service_time, const AckNews& news);
  Psn NextSackBase();

  const Identity identity_;
  const TransportConfig& config_;
  ReceiveWindow window_;
  Psn cack_;  // Like the window's, but it stops below a stored response.
  Psn clear_psn_;
  std::unique_ptr<ResponseStore> store_;  // Made for the first such response.
  std::optional<Psn> last_guaranteed_;    // Until it is cleared.
  uint64_t received_bytes_ = 0;
  bool closed_ = false;
  bool penalised_ = false;
  Time heard_at_;

  AckSubject subject_;
  bool ack_due_ = false;
  Psn ack_requested_by_;
  size_t bytes_since_ack_ = 0;
  Psn lowest_unreported_;  // SACK bitmaps have yet to cover from here to the highest PSN.
  std::optional<Probe> probe_;
  Time ask_to_close_at_ = kNever;
};

}  // namespace weft
