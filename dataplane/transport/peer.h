#pragma once

#include <memory>
#include <random>
#include <vector>

#include "dataplane/base/bounded_queue.h"
#include "dataplane/transport/credit_scheduler.h"
#include "dataplane/transport/pdc_ids.h"
#include "dataplane/transport/receiver.h"
#include "dataplane/transport/sender.h"

namespace weft {

// What the peers of one endpoint share.
struct PeerCommons {
  PeerCommons(TransportConfig given, uint64_t seed)
      : config(std::move(given)), ids(config.address, seed), credit(config) {}

  const TransportConfig config;
  PdcIds ids;
  CreditScheduler credit;
  SenderStats stats;
  std::mt19937 start_psns;  // Seeded anew in each incarnation.
  uint8_t penalty = 0;      // NSCC's rcv_cwnd_pend.
};

// All that an endpoint holds about one other endpoint: the PDCs that either has opened, and the
// congestion contexts that they share.
class Peer {
 public:
  Peer(EndpointAddress address, Tenant tenant, uint64_t seed, PeerCommons& commons);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer();

  // Opens a PDC. Null when no id is free.
  Sender* AddChannel(Psn start, ChannelOptions options);
  void RemoveChannel(const Sender& sender);
  bool has_channels() const { return channels_ > 0; }

  MaybeDrop OnPacket(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink);
  void OnStall(Time now);
  void Revoke(Bytes memory);
  // Closes every PDC, whoever opened it.
  void Close(Time now);
  // Ends those that it opened. They are remembered, so that nothing is delivered twice.
  void Sever();
  bool closed() const;
  Time last_heard() const { return heard_at_; }

  // Returns how many frames it composed; fewer than all if it has no more for now.
  size_t PollTransmit(Time now, std::span<Frame> frames);
  Time NextDeadline() const;

  EndpointAddress address() const { return address_; }
  Tenant tenant() const { return tenant_; }

 private:
  friend class Endpoint;

  // RUD PDCs share a context, and each direction of ROD has its own. These are our ccc_ids.
  enum Context : uint8_t { kRud, kRod, kRodReturn, kContexts };
  struct QueuedNack {
    PdsNack nack;
    uint16_t entropy = 0;
  };

  MaybeDrop OnRequest(Time now, const PdsRequest& request, const Inbound& inbound, Packet& packet,
                      MessageSink& sink);
  Outcome Deliver(Time now, Receiver& receiver, const PdsRequest& request, const Inbound& inbound,
                  Packet& packet, MessageSink& sink);
  bool ReturnData(const Receiver& receiver, const Reply& reply);
  MaybeDrop OnTrimmed(const PdsRequest& request, const Envelope& envelope);
  MaybeDrop OnControl(Time now, const PdsControl& control, const Inbound& inbound);
  CreditAccount* OnCreditTarget(uint16_t spdcid, CreditTarget wish, bool trimmed = false);
  template <typename Header, typename Handler>
  MaybeDrop ToReceiver(Time now, const Header& header, const Inbound& inbound, Handler handle);
  // Null, with the reason in `outcome`, if a packet that names no receiver makes none.
  template <typename Header>
  Receiver* OpenReceiver(Time now, const Header& header, Incarnation sender, Outcome& outcome);
  template <typename Header>
  void QueueNack(NackCode code, const Header& header, const Envelope& envelope,
                 const Receiver* receiver);

  Sender* FindSender(uint16_t id) const;
  // Null also if the PDC is with another life of the peer.
  Sender* FindSender(uint16_t id, Incarnation heard) const;
  Receiver* FindReceiver(uint16_t spdcid, Psn psn, const PdcTarget& target) const;
  Receiver* AddReceiver(Time now, uint16_t spdcid, Psn start, bool ordered, Incarnation sender);
  Receiver* AddReturnReceiver(uint16_t spdcid, uint16_t dpdcid, Psn psn, Incarnation sender);
  void RemovePdc(uint16_t id);
  CongestionContext& ContextOf(Context id);

  AckNews NewsFor(const Receiver& receiver);
  bool PollNackOrCredit(Outbound& out);

  const EndpointAddress address_;
  const Tenant tenant_;
  PeerCommons& commons_;
  const uint64_t seed_;
  std::array<std::unique_ptr<CongestionContext>, kContexts> contexts_;
  std::vector<std::unique_ptr<Sender>> senders_;
  std::vector<std::unique_ptr<Receiver>> receivers_;
  size_t channels_ = 0;
  std::array<CreditAccount, kContexts + 1> accounts_;  // In use if they have a peer.
  BoundedQueue<QueuedNack>
      nacks_;  // When it is full a NACK is not sent, and a probe finds the gap.
  // Under TSS, the only start PSN that opens a PDC. It does so once, so no capture ever does.
  Psn next_start_;
  Reply reply_;
  Time heard_at_;
  MaybeDrop barred_;          // Set by the endpoint while the address is not the tenant's.
  bool awaits_poll_ = false;  // The endpoint's record of whether this peer is in its queue.
};

}  // namespace weft
