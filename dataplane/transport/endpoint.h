#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <random>

#include "dataplane/transport/connectionless.h"
#include "dataplane/transport/peer.h"
#include "dataplane/transport/sealer.h"

namespace weft {

class Endpoint;

// Reliable delivery to one peer, over RUD or ROD. Destroying it aborts it.
class Channel {
 public:
  Channel(Endpoint& endpoint, Peer& peer, Sender& sender)
      : endpoint_(&endpoint), peer_(&peer), sender_(&sender) {}
  Channel(Channel&& other) noexcept
      : endpoint_(std::exchange(other.endpoint_, nullptr)),
        peer_(other.peer_),
        sender_(other.sender_) {}
  ~Channel();

  // See Sender.
  MaybeMessageId Post(const Message& message);
  template <typename Write>
  MaybeMessageId PostWith(Write write);
  bool Acknowledge(Time now, MessageId id);
  void Abort();
  // Closes every PDC with this peer, in both directions.
  void Disconnect(Time now);

  bool idle() const { return sender_->idle(); }
  bool closing() const { return sender_->closing(); }
  double window_bytes() const { return sender_->window_bytes(); }
  bool sealed() const { return peer_->tenant().domain != nullptr; }
  uint64_t retransmissions() const { return sender_->retransmissions(); }
  bool disconnected() const { return peer_->closed(); }
  std::optional<NackCode> failure() const { return sender_->failure(); }
  EndpointAddress peer() const { return peer_->address(); }

 private:
  Endpoint* endpoint_;
  Peer* peer_;
  Sender* sender_;
};

// The delivery sublayer of one UET endpoint. It does no I/O and reads no clock: its one thread
// feeds it packets, then polls it for frames.
class Endpoint {
 public:
  explicit Endpoint(TransportConfig config);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  // For an endpoint that is in no domain of its own, but seals for its tenants. Only the first call
  // counts. Ciphertext goes to buffers of `pool`, if there is one.
  void StartSealing(Incarnation incarnation, BufferPool* pool = nullptr);
  // The same, with the sealer of another endpoint of this thread, if that has one.
  void SealLike(const Endpoint& other);
  // Null unless it seals.
  Sealer* sealer() const { return sealer_.get(); }
  // Null unless the configuration names one.
  SecureDomain* domain() const { return domain_.get(); }

  // Empty when no PDC id is free, or the peer is another tenant's. The endpoint must outlive the
  // channel.
  std::optional<Channel> Open(EndpointAddress to, const ChannelOptions& options);
  // For RUDI and UUD, on an endpoint that accepts strangers. See Connectionless.
  bool Post(Mode mode, EndpointAddress to, const Message& message) {
    return connectionless().Post(mode, to, message);
  }
  void AbortConnectionless(EndpointAddress to);
  // No read data is taken from `memory` any more.
  void Revoke(Bytes memory);
  // Ends, with no handshake, the PDCs that a peer has opened.
  void Sever(EndpointAddress address);
  // That address now belongs to the tenant `sdi`, or with 0 to none. Channels that another tenant
  // still has to it carry nothing either way.
  void Reassign(EndpointAddress address, uint32_t sdi);
  // Closes every PDC with every peer.
  void Disconnect(Time now);

  // Checks a frame, by its CRC or in the endpoint's own domain. See Unseal and SecureDomain::Open.
  MaybeDrop Read(Packet& packet, Inbound& out);
  // `inbound` is what one of those made of `packet`.
  MaybeDrop OnPacket(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink);
  // The thread was ready but did not run for a while, up to `now`.
  void OnStall(Time now);
  // How full the queue of packets that wait for this endpoint is, from 0 to 1.
  void OnBacklog(double share);

  // Returns how many frames it filled. They must be sent before any other call.
  size_t PollTransmit(Time now, std::span<Frame> frames);
  // When to poll again if nothing arrives. It may be early.
  Time NextDeadline() const;

  bool disconnected() const;
  const TransportConfig& config() const { return commons_.config; }
  const SenderStats& stats() const { return commons_.stats; }
  size_t pdcs_in_use() const { return commons_.ids.in_use(); }

 private:
  friend class Channel;

  void Wake(Peer& peer) {
    if (!std::exchange(peer.awaits_poll_, true)) waiting_.Push(&peer);
  }
  void UseSealer(std::shared_ptr<Sealer> sealer);
  Connectionless& connectionless();
  Peer* AddPeer(EndpointAddress address, Tenant tenant);
  Tenant own_tenant() const { return {config().sdi, domain_.get()}; }
  // Returns how many of the frames are left.
  size_t Protect(Tenant tenant, std::span<Frame> frames) {
    return tenant.domain != nullptr ? sealer_->Seal(*tenant.domain, frames) : frames.size();
  }
  void Remove(Peer& peer, const Sender& sender);
  void Erase(Peer& peer);
  Peer* FindPeer(Time now, const Inbound& inbound);
  void ForgetStrangers(Time now);
  void WakeExpired(Time now);
  size_t PollPeers(Time now, std::span<Frame> frames);

  std::mt19937_64 random_;
  PeerCommons commons_;
  std::unique_ptr<SecureDomain> domain_;
  std::shared_ptr<Sealer> sealer_;
  absl::flat_hash_map<EndpointAddress, std::unique_ptr<Peer>> peers_;
  // The same peers in the order of their arrival, since a hash order would differ between runs.
  std::vector<Peer*> ordered_peers_;
  BoundedQueue<Peer*> waiting_;
  std::unique_ptr<Connectionless> connectionless_;  // Made at its first use.
  bool peers_first_ = false;
  Time next_timer_ = kNever;
  Time swept_at_;
};

inline MaybeMessageId Channel::Post(const Message& message) {
  endpoint_->Wake(*peer_);
  return sender_->Post(message);
}

template <typename Write>
MaybeMessageId Channel::PostWith(Write write) {
  endpoint_->Wake(*peer_);
  return sender_->PostWith(write);
}

inline bool Channel::Acknowledge(Time now, MessageId id) {
  endpoint_->Wake(*peer_);
  return sender_->Acknowledge(now, id);
}

}  // namespace weft
