#include "dataplane/transport/endpoint.h"

namespace weft {
namespace {

// When room runs short, a stranger is forgotten after this much silence.
constexpr Duration kClosedFor = std::chrono::seconds(1), kOpenFor = std::chrono::minutes(10);
constexpr size_t kMostPeers = kPdcsPerEndpoint;
// How many decrypted packets a host can keep at once.
constexpr size_t kOpenedPackets = 512;

bool IsConnectionless(const PdsHeader& header) {
  const auto* nack = std::get_if<PdsNack>(&header);
  return nack != nullptr
             ? nack->about_rudi
             : std::holds_alternative<PdsRudi>(header) || std::holds_alternative<PdsUud>(header);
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
    : random_(config.seed), commons_(std::move(config), random_()), waiting_(kMostPeers) {
  if (commons_.config.sdi == 0) return;
  domain_ = SecureDomain::Create(commons_.config.sdi, kOpenedPackets).value();
  StartSealing(commons_.config.incarnation);
}

void Endpoint::StartSealing(Incarnation incarnation, BufferPool* pool) {
  if (sealer_) return;
  UseSealer(std::make_shared<Sealer>(incarnation));
  if (pool != nullptr) sealer_->UseBuffersOf(*pool);
}

void Endpoint::SealLike(const Endpoint& other) {
  if (other.sealer_) UseSealer(other.sealer_);
}

void Endpoint::UseSealer(std::shared_ptr<Sealer> sealer) {
  sealer_ = std::move(sealer);
  // With the same seed alone, a restart would accept the start PSNs of its last life again.
  const Incarnation incarnation = sealer_->incarnation();
  std::seed_seq seed{config().seed, config().seed >> 32, incarnation, incarnation >> 32};
  commons_.start_psns.seed(seed);
}

Connectionless& Endpoint::connectionless() {
  if (!connectionless_) {
    connectionless_ = std::make_unique<Connectionless>(config(), random_(), commons_.stats);
  }
  return *connectionless_;
}

Peer* Endpoint::AddPeer(EndpointAddress address, Tenant tenant) {
  if (peers_.size() == kMostPeers) return nullptr;
  auto& peer = peers_[address] = std::make_unique<Peer>(address, tenant, random_(), commons_);
  return ordered_peers_.emplace_back(peer.get());
}

std::optional<Channel> Endpoint::Open(EndpointAddress to, const ChannelOptions& options) {
  if (commons_.ids.available() == 0) return std::nullopt;
  const Tenant tenant = domain_ ? own_tenant() : options.tenant;
  if (tenant.domain != nullptr && !sealer_) return std::nullopt;
  const auto found = peers_.find(to);
  Peer* peer = found != peers_.end() ? found->second.get() : AddPeer(to, tenant);
  if (peer == nullptr || peer->tenant() != tenant) return std::nullopt;
  const Psn start = options.start_psn.value_or(Psn(static_cast<uint32_t>(random_())));
  return Channel(*this, *peer, *peer->AddChannel(start, options));
}

void Endpoint::Remove(Peer& peer, const Sender& sender) {
  peer.RemoveChannel(sender);
  if (peer.has_channels() || config().accepts_strangers) {
    Wake(peer);
  } else {
    Erase(peer);
  }
}

void Endpoint::Erase(Peer& peer) {
  if (peer.awaits_poll_) waiting_.EraseIf([&](const Peer* other) { return other == &peer; });
  std::erase(ordered_peers_, &peer);
  peers_.erase(peer.address());
}

void Endpoint::Sever(EndpointAddress address) {
  if (const auto found = peers_.find(address); found != peers_.end()) found->second->Sever();
}

void Endpoint::Reassign(EndpointAddress address, uint32_t sdi) {
  const auto found = peers_.find(address);
  if (found == peers_.end()) return;
  Peer& peer = *found->second;
  peer.barred_ = sdi == peer.tenant().sdi ? MaybeDrop() : sdi == 0 ? Drop::kNoPod : Drop::kOtherPod;
  Wake(peer);
}

void Endpoint::ForgetStrangers(Time now) {
  const bool has_room =
      commons_.ids.available() > kPdcsPerEndpoint / 4 && peers_.size() < kMostPeers * 3 / 4;
  if (has_room || now - swept_at_ < kClosedFor) return;
  swept_at_ = now;
  for (size_t i = ordered_peers_.size(); i-- > 0;) {
    Peer& peer = *ordered_peers_[i];
    const Duration patience = peer.closed() ? kClosedFor : kOpenFor;
    if (!peer.has_channels() && now - peer.last_heard() >= patience) Erase(peer);
  }
}

void Endpoint::AbortConnectionless(EndpointAddress to) {
  if (connectionless_) connectionless_->Abort(to);
}

void Endpoint::Revoke(Bytes memory) {
  for (Peer* peer : ordered_peers_) peer->Revoke(memory);
  if (connectionless_) connectionless_->Revoke(memory);
}

void Endpoint::Disconnect(Time now) {
  for (Peer* peer : ordered_peers_) {
    Wake(*peer);
    peer->Close(now);
  }
}

bool Endpoint::disconnected() const { return std::ranges::all_of(ordered_peers_, &Peer::closed); }

MaybeDrop Endpoint::Read(Packet& packet, Inbound& out) {
  const Bytes frame = packet.bytes();
  if (!domain_) {
    const MaybeDrop drop = Unseal(packet, out);
    const bool unreadable = drop == Drop::kBadCrc || drop == Drop::kUnsupported;
    return unreadable && IsSealed(frame.subspan(kEnvelopeBytes)) ? Drop::kWrongDomain : drop;
  }
  Envelope envelope;
  if (const MaybeDrop drop = ParseEnvelope(frame, packet.frame_bytes(), envelope)) return drop;
  return domain_->Open(envelope, packet, out);
}

MaybeDrop Endpoint::OnPacket(Time now, const Inbound& inbound, Packet& packet, MessageSink& sink) {
  const Envelope& envelope = inbound.envelope;
  if (EndpointAddress{envelope.destination, envelope.destination_port} != config().address) {
    return Drop::kNotForUs;
  }
  if (domain_ && inbound.sdi != domain_->sdi()) return MismatchOf(inbound.sdi);
  if (IsConnectionless(inbound.pds.header)) {
    if (!config().accepts_strangers) return Drop::kUnsupported;
    return connectionless().OnPacket(now, inbound, packet, sink);
  }
  Peer* peer = FindPeer(now, inbound);
  if (peer == nullptr) return Drop::kUnknownPeer;
  if (peer->barred_) return peer->barred_;
  if (inbound.sdi != peer->tenant().sealed_in()) return MismatchOf(inbound.sdi);
  Wake(*peer);
  return peer->OnPacket(now, inbound, packet, sink);
}

Peer* Endpoint::FindPeer(Time now, const Inbound& inbound) {
  const IpAddress source = inbound.envelope.source;
  const auto by_own_pdc = [&](uint16_t id) {
    Peer* peer = commons_.ids.HolderOf(id);
    return peer != nullptr && peer->address().ip == source ? peer : nullptr;
  };
  const PdsHeader& header = inbound.pds.header;
  uint16_t spdcid = 0;
  if (const auto* request = std::get_if<PdsRequest>(&header)) {
    spdcid = request->spdcid;
  } else if (const auto* control = std::get_if<PdsControl>(&header)) {
    // Credit, like a NACK, may come from no PDC at all.
    if (control->type == ControlType::kCredit) return by_own_pdc(control->target.dpdcid);
    spdcid = control->spdcid;
  } else if (const auto* ack = std::get_if<PdsAck>(&header)) {
    return by_own_pdc(ack->dpdcid);
  } else {
    return by_own_pdc(std::get<PdsNack>(header).dpdcid);
  }
  const EndpointAddress address = EndpointAddress::OwnerOf(source, spdcid);
  if (const auto found = peers_.find(address); found != peers_.end()) return found->second.get();
  if (!config().accepts_strangers) return nullptr;
  if (domain_ && inbound.envelope.trimmed()) return nullptr;  // Forgeries could fill the table.
  ForgetStrangers(now);
  return AddPeer(address, own_tenant());
}

void Endpoint::OnStall(Time now) {
  for (Peer* peer : ordered_peers_) peer->OnStall(now);
  if (connectionless_) connectionless_->OnStall(now);
}

// A queue in front of a slow core neither marks nor trims, so nothing else would slow the senders.
void Endpoint::OnBacklog(double share) {
  constexpr double kTolerated = 0.5, kHalvingPenalty = 64;
  commons_.penalty =
      static_cast<uint8_t>(kHalvingPenalty * std::clamp(share / kTolerated - 1, 0.0, 1.0));
}

size_t Endpoint::PollTransmit(Time now, std::span<Frame> frames) {
  if (now >= next_timer_) WakeExpired(now);
  while (const CreditAccount* account = commons_.credit.Grant(now)) Wake(*account->peer);
  if (sealer_) sealer_->StartBurst();
  size_t count = 0;
  if (connectionless_) {
    peers_first_ = !peers_first_;
    if (peers_first_) count = PollPeers(now, frames);
    const std::span<Frame> room = frames.subspan(count);
    count += Protect(own_tenant(), room.first(connectionless_->PollTransmit(now, room)));
  }
  count += PollPeers(now, frames.subspan(count));
  Seal(frames.first(count));
  return count;
}

size_t Endpoint::PollPeers(Time now, std::span<Frame> frames) {
  size_t count = 0;
  while (count < frames.size() && !waiting_.empty()) {
    Peer& peer = *waiting_.Pop();
    peer.awaits_poll_ = false;
    if (peer.barred_) continue;
    const std::span<Frame> room = frames.subspan(count);
    const size_t composed = peer.PollTransmit(now, room);
    count += Protect(peer.tenant(), room.first(composed));
    if (composed == room.size()) {
      Wake(peer);
    } else {
      next_timer_ = std::min(next_timer_, peer.NextDeadline());
    }
  }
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

Time Endpoint::NextDeadline() const {
  if (!waiting_.empty()) return {};
  return std::min({next_timer_, commons_.credit.NextDeadline(),
                   connectionless_ ? connectionless_->NextDeadline() : kNever});
}

}  // namespace weft
