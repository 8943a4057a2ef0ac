#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <random>

#include "dataplane/transport/peer.h"

namespace weft {

class Endpoint;

// Reliable, unordered delivery to one peer. Destroying it aborts it.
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
  bool Acknowledge(Time now, MessageId id);
  void Abort();
  // Closes every PDC with this peer, in both directions.
  void Disconnect(Time now);

  bool idle() const { return sender_->idle(); }
  bool disconnected() const { return peer_->closed(); }
  std::optional<NackCode> failure() const { return sender_->failure(); }
  EndpointAddress peer() const { return peer_->address(); }

 private:
  Endpoint* endpoint_;
  Peer* peer_;
  Sender* sender_;
};

// One UET endpoint. It does no I/O and reads no clock: its one thread feeds it packets, then polls
// it for frames. It hears only the peers to which it has a channel.
class Endpoint {
 public:
  explicit Endpoint(TransportConfig config);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  // Empty when no PDC id is free. The endpoint must outlive the channel.
  std::optional<Channel> Open(EndpointAddress to, const ChannelOptions& options);

  // `inbound` is what Unseal made of `packet`.
  MaybeDrop OnPacket(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink);
  // The thread was ready but did not run for a while, up to `now`.
  void OnStall(Time now);

  // Returns how many frames it filled. They must be sent before any other call.
  size_t PollTransmit(Time now, std::span<Frame> frames);
  // When to poll again if nothing arrives. It may be early.
  Time NextDeadline() const { return waiting_.empty() ? next_timer_ : Time(); }

  const TransportConfig& config() const { return config_; }
  const SenderStats& stats() const { return stats_; }
  size_t pdcs_in_use() const { return ids_.in_use(); }

 private:
  friend class Channel;

  void Wake(Peer& peer) {
    if (!std::exchange(peer.awaits_poll_, true)) waiting_.Push(&peer);
  }
  void Remove(Peer& peer, const Sender& sender);
  Peer* FindPeer(const Inbound& inbound);
  void WakeExpired(Time now);

  const TransportConfig config_;
  std::mt19937_64 random_;
  PdcIds ids_;
  SenderStats stats_;
  absl::flat_hash_map<EndpointAddress, std::unique_ptr<Peer>> peers_;
  // The same peers in the order of their arrival, since a hash order would differ between runs.
  std::vector<Peer*> ordered_peers_;
  BoundedQueue<Peer*> waiting_;
  Time next_timer_ = kNever;
};

inline MaybeMessageId Channel::Post(const Message& message) {
  endpoint_->Wake(*peer_);
  return sender_->Post(message);
}

inline bool Channel::Acknowledge(Time now, MessageId id) {
  endpoint_->Wake(*peer_);
  return sender_->Acknowledge(now, id);
}

}  // namespace weft
