#include "dataplane/transport/endpoint.h"

namespace weft {
namespace {

// Empty for the modes that have no PDC.
std::optional<uint16_t> SourcePdc(const PdsHeader& header) {
  return std::visit(
      [](const auto& fields) -> std::optional<uint16_t> {
        if constexpr (requires { fields.spdcid; }) return fields.spdcid;
        return std::nullopt;
      },
      header);
}

}  // namespace

Channel::~Channel() {
  if (endpoint_ != nullptr) endpoint_->Remove(*peer_, *sender_);
}

void Channel::Abort() {
  endpoint_->Wake(*peer_);
  sender_->Abort();
}

void Channel::Disconnect(Time now) {
  endpoint_->Wake(*peer_);
  peer_->Close(now);
}

Endpoint::Endpoint(TransportConfig config)
    : config_(std::move(config)),
      random_(config_.seed),
      ids_(config_.address, random_()),
      waiting_(kPdcsPerEndpoint) {}

std::optional<Channel> Endpoint::Open(EndpointAddress to, const ChannelOptions& options) {
  std::unique_ptr<Peer>& peer = peers_[to];
  const bool is_new = peer == nullptr;
  if (is_new) peer = std::make_unique<Peer>(to, random_(), config_, ids_);
  const Psn start = options.start_psn.value_or(Psn(static_cast<uint32_t>(random_())));
  Sender* sender = peer->AddSender(start, options, stats_);
  if (sender == nullptr) {
    if (is_new) peers_.erase(to);
    return std::nullopt;
  }
  if (is_new) ordered_peers_.push_back(peer.get());
  return Channel(*this, *peer, *sender);
}

void Endpoint::Remove(Peer& peer, const Sender& sender) {
  peer.RemoveSender(sender);
  if (peer.has_senders()) {
    Wake(peer);
    return;
  }
  for (size_t left = waiting_.size(); left > 0; --left) {
    if (Peer* other = waiting_.Pop(); other != &peer) waiting_.Push(other);
  }
  std::erase(ordered_peers_, &peer);
  peers_.erase(peer.address());
}

MaybeDrop Endpoint::OnPacket(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink) {
  const Envelope& envelope = inbound.envelope;
  if (EndpointAddress{envelope.destination, envelope.destination_port} != config_.address) {
    return Drop::kNotForUs;
  }
  if (!SourcePdc(inbound.pds.header)) return Drop::kUnsupported;
  Peer* peer = FindPeer(inbound);
  if (peer == nullptr) return Drop::kUnknownPeer;
  Wake(*peer);
  return peer->OnPacket(now, inbound, packet, sink);
}

Peer* Endpoint::FindPeer(const Inbound& inbound) {
  const IpAddress source = inbound.envelope.source;
  // A NACK may come from no PDC at all, so only our own id in it tells which endpoint sent it.
  if (const auto* nack = std::get_if<PdsNack>(&inbound.pds.header)) {
    for (Peer* peer : ordered_peers_) {
      if (peer->address().ip == source && peer->FindSender(nack->dpdcid) != nullptr) return peer;
    }
    return nullptr;
  }
  const auto found = peers_.find(EndpointAddress::OwnerOf(source, *SourcePdc(inbound.pds.header)));
  return found == peers_.end() ? nullptr : found->second.get();
}

void Endpoint::OnStall(Time now) {
  for (Peer* peer : ordered_peers_) peer->OnStall(now);
}

size_t Endpoint::PollTransmit(Time now, std::span<Frame> frames) {
  if (now >= next_timer_) WakeExpired(now);
  size_t count = 0;
  while (count < frames.size() && !waiting_.empty()) {
    Peer& peer = *waiting_.Pop();
    peer.awaits_poll_ = false;
    count += peer.PollTransmit(now, frames.subspan(count));
    if (count == frames.size()) {
      Wake(peer);
    } else {
      next_timer_ = std::min(next_timer_, peer.NextDeadline());
    }
  }
  Seal(frames.first(count));
  return count;
}

// Timers are pushed back far more often than they fire, so none is kept sorted.
void Endpoint::WakeExpired(Time now) {
  next_timer_ = kNever;
  for (Peer* peer : ordered_peers_) {
    if (const Time deadline = peer->NextDeadline(); deadline <= now) {
      Wake(*peer);
    } else {
      next_timer_ = std::min(next_timer_, deadline);
    }
  }
}

}  // namespace weft
