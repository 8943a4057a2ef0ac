#pragma once

#include <memory>
#include <vector>

#include "dataplane/base/bounded_queue.h"
#include "dataplane/transport/pdc_ids.h"
#include "dataplane/transport/receiver.h"
#include "dataplane/transport/sender.h"
#include "dataplane/transport/sprayer.h"

namespace weft {

// All that an endpoint holds about one other endpoint: the PDCs in both directions, and the
// congestion window and paths that they share.
class Peer {
 public:
  Peer(EndpointAddress address, uint64_t seed, const TransportConfig& config, PdcIds& ids);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer();

  // Null when no PDC id is free.
  Sender* AddSender(Psn start, const ChannelOptions& options, SenderStats& stats);
  void RemoveSender(const Sender& sender);
  bool has_senders() const { return !senders_.empty(); }

  MaybeDrop OnPacket(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink);
  void OnStall(Time now);
  // Closes the PDCs in both directions.
  void Close(Time now);
  bool closed() const;

  // Returns how many frames it composed; fewer than all if it has no more for now.
  size_t PollTransmit(Time now, std::span<Frame> frames);
  Time NextDeadline() const;

  EndpointAddress address() const { return address_; }

 private:
  friend class Endpoint;

  template <typename Header, typename Handler>
  MaybeDrop ToReceiver(Time now, const Header& header, const Envelope& envelope, Handler handle);
  MaybeDrop OnControl(Time now, const PdsControl& control, const Envelope& envelope);
  Sender* FindSender(uint16_t id) const;
  Receiver* FindReceiver(uint16_t spdcid, Psn psn, const PdcTarget& target) const;
  Receiver* AddReceiver(Time now, uint16_t spdcid, Psn start);

  const EndpointAddress address_;
  const TransportConfig& config_;
  PdcIds& ids_;
  Nscc nscc_;
  Sprayer sprayer_;
  std::vector<std::unique_ptr<Sender>> senders_;
  std::vector<std::unique_ptr<Receiver>> receivers_;
  BoundedQueue<Outbound> nacks_;  // When it is full a NACK is not sent, and a probe finds the gap.
  bool awaits_poll_ = false;      // The endpoint's record of whether this peer is in its queue.
};

}  // namespace weft
