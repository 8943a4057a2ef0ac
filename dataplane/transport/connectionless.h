#pragma once

#include "dataplane/base/bounded_queue.h"
#include "dataplane/transport/sender.h"

namespace weft {

// The modes that have no PDC and no congestion control, for all of an endpoint's peers.
//
// A RUDI packet has a timer of its own and is sent until it is answered; its target keeps nothing.
// A UUD packet is sent once.
class Connectionless {
 public:
  Connectionless(const TransportConfig& config, uint64_t seed, SenderStats& stats);

  // False when too many wait. The message needs a waiter.
  bool Post(Mode mode, EndpointAddress to, const Message& message);
  // Forgets what was posted to `to`, and tells no waiter.
  void Abort(EndpointAddress to);
  void Revoke(Bytes memory);

  // For RUDI and UUD packets, and NACKs about RUDI.
  MaybeDrop OnPacket(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink);
  void OnStall(Time now);

  size_t PollTransmit(Time now, std::span<Frame> frames);
  Time NextDeadline() const;

 private:
  static constexpr size_t kSlots = 1024;

  // A RUDI request that is not answered yet.
  struct Slot {
    EndpointAddress to;
    Message message;
    uint32_t pkt_id = 0;
    uint32_t sends = 0;
    Time sent_at;
    Time resend_at = kNever;  // Never while it is queued.
    bool in_use = false;
  };
  // A packet that nothing is kept of once it is sent.
  struct OneShot {
    EndpointAddress to;
    PdsHeader pds;
    Message message;
    std::optional<uint16_t> entropy;
  };

  MaybeDrop OnRequest(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink);
  MaybeDrop OnResponse(Time now, const PdsRudi& rudi, const Inbound& inbound);
  MaybeDrop Resend(IpAddress from, uint32_t pkt_id, Time when);
  Slot* Find(IpAddress from, uint32_t pkt_id);
  void Free(Slot& slot);
  void ExpireTimers(Time now);
  bool PollRequest(Time now, Frame& frame);
  bool PollOneShot(Time now, BoundedQueue<OneShot>& queue, Frame& frame);
  void Emit(EndpointAddress to, const Outbound& packet, Frame& frame);

  const TransportConfig& config_;
  SenderStats& stats_;
  PathSelector paths_;
  Reply reply_;

  std::vector<Slot> slots_;
  std::vector<uint16_t> free_;
  BoundedQueue<uint16_t> to_send_{kSlots};
  BoundedQueue<OneShot> replies_{kSlots};
  BoundedQueue<OneShot> datagrams_{kSlots};
  uint32_t generation_;
  Duration smoothed_rtt_;
  Time next_timer_ = kNever;
  bool datagrams_first_ = false;
};

}  // namespace weft
