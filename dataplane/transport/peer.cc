// The PDCs of a peer: their lives, and their turns to send.
#include "dataplane/transport/peer.h"

#include <algorithm>

namespace weft {
namespace {

constexpr size_t kQueuedNacks = 128;
// A peer may hold this many PDCs for each that we hold to it: a live one, and ones that it closed
// or that an earlier process at its address left.
constexpr size_t kReceiversPerChannel = 4;
constexpr size_t kChannelsOfAStranger = 2;
constexpr Duration kAbandonedAfter = std::chrono::seconds(1);

}  // namespace

Peer::Peer(EndpointAddress address, Tenant tenant, uint64_t seed, PeerCommons& commons)
    : address_(address),
      tenant_(tenant),
      commons_(commons),
      seed_(seed),
      nacks_(kQueuedNacks),
      next_start_(commons.start_psns()) {
  ContextOf(kRud);
}

Peer::~Peer() {
  while (!senders_.empty()) RemovePdc(senders_.back()->id());
  while (!receivers_.empty()) RemovePdc(receivers_.back()->identity().id);
  commons_.credit.Forget(*this);
}

CongestionContext& Peer::ContextOf(Context id) {
  if (!contexts_[id]) {
    const TransportConfig& config = commons_.config;
    contexts_[id] = std::make_unique<CongestionContext>(
        id, id == kRud ? config.fabric.paths : Paths::kEcmp, config, address_.ip, seed_ + id);
  }
  return *contexts_[id];
}

Sender* Peer::AddChannel(Psn start, ChannelOptions options) {
  const std::optional<uint16_t> id = commons_.ids.Take(*this);
  if (!id) return nullptr;
  ++channels_;
  options.tenant = tenant_;
  senders_.push_back(std::make_unique<Sender>(*id, start, options, commons_.config,
                                              ContextOf(options.ordered ? kRod : kRud),
                                              commons_.stats));
  return senders_.back().get();
}

void Peer::RemoveChannel(const Sender& sender) {
  --channels_;
  RemovePdc(sender.id());
}

// The two directions of a PDC have one id.
void Peer::RemovePdc(uint16_t id) {
  commons_.ids.Return(id);
  std::erase_if(senders_, [&](const auto& sender) { return sender->id() == id; });
  std::erase_if(receivers_, [&](const auto& receiver) { return receiver->identity().id == id; });
}

Sender* Peer::FindSender(uint16_t id) const {
  for (const auto& sender : senders_) {
    if (sender->id() == id) return sender.get();
  }
  return nullptr;
}

Sender* Peer::FindSender(uint16_t id, Incarnation heard) const {
  Sender* sender = FindSender(id);
  return sender != nullptr && sender->Hears(heard) ? sender : nullptr;
}

Receiver* Peer::FindReceiver(uint16_t spdcid, Psn psn, const PdcTarget& target) const {
  for (const auto& receiver : receivers_) {
    const Receiver::Identity& identity = receiver->identity();
    // The start PSN tells a reused id from a delayed packet of its earlier PDC.
    const bool named = target.syn ? identity.sender_id == spdcid && !identity.returning &&
                                        identity.start == psn - target.psn_offset
                                  : identity.id == target.dpdcid;
    if (named) return receiver.get();
  }
  return nullptr;
}

Receiver* Peer::AddReceiver(Time now, uint16_t spdcid, Psn start, bool ordered,
                            Incarnation sender) {
  const size_t channels =
      std::max(channels_, commons_.config.accepts_strangers ? kChannelsOfAStranger : 0);
  if (receivers_.size() >= kReceiversPerChannel * channels) {
    const auto staleness = [](const auto& receiver) {
      return std::tuple(receiver->identity().returning, !receiver->closed(),
                        receiver->last_heard());
    };
    const Receiver& stalest = **std::ranges::min_element(receivers_, {}, staleness);
    if (now - stalest.last_heard() < kAbandonedAfter) return nullptr;
    RemovePdc(stalest.identity().id);
  }
  const std::optional<uint16_t> id = commons_.ids.Take(*this);
  if (!id) return nullptr;
  next_start_ = Psn(commons_.start_psns());
  const Receiver::Identity identity{*id, spdcid, start, ordered, false, sender};
  return receivers_.emplace_back(std::make_unique<Receiver>(identity, commons_.config)).get();
}

Receiver* Peer::AddReturnReceiver(uint16_t spdcid, uint16_t dpdcid, Psn psn, Incarnation sender) {
  Sender* forward = FindSender(dpdcid, sender);
  if (forward == nullptr) return nullptr;
  // Only its PSN tells a packet of this PDC from a capture, which must not name the target for us.
  const bool fresh = psn >= forward->start() && psn - forward->start() < kDefaultMpRange;
  if (tenant_.domain != nullptr && forward->opening() && !fresh) return nullptr;
  if (forward->LearnTarget(spdcid)) return nullptr;
  const Receiver::Identity identity{dpdcid, spdcid, forward->start(), forward->ordered(),
                                    true,   sender};
  return receivers_.emplace_back(std::make_unique<Receiver>(identity, commons_.config)).get();
}

bool Peer::ReturnData(const Receiver& receiver, const Reply& reply) {
  const Receiver::Identity& pdc = receiver.identity();
  Sender* sender = FindSender(pdc.id);
  if (sender == nullptr) {
    senders_.push_back(std::make_unique<Sender>(
        pdc.id, pdc.start, ChannelOptions{.ordered = pdc.ordered, .tenant = tenant_},
        commons_.config, ContextOf(pdc.ordered ? kRodReturn : kRud), commons_.stats));
    sender = senders_.back().get();
    sender->ReturnTo(pdc.sender_id, pdc.sender);
  }
  return static_cast<bool>(sender->Post({reply.header, {reply.data}}));
}

void Peer::OnStall(Time now) {
  for (const auto& context : contexts_) {
    if (context) context->nscc.OnStall(now);
  }
  for (const auto& sender : senders_) sender->OnStall(now);
}

void Peer::Revoke(Bytes memory) {
  for (const auto& sender : senders_) {
    if (sender->returning()) sender->Revoke(memory);
  }
}

void Peer::Close(Time now) {
  for (const auto& sender : senders_) sender->Close();
  for (const auto& receiver : receivers_) receiver->RequestClose(now);
}

bool Peer::closed() const {
  return std::ranges::all_of(
             senders_,
             [](const auto& sender) { return sender->closed() || sender->returning(); }) &&
         std::ranges::all_of(receivers_, [](const auto& receiver) {
           return receiver->closed() || receiver->identity().returning;
         });
}

void Peer::Sever() {
  for (const auto& receiver : receivers_) receiver->Sever();
  for (const auto& sender : senders_) {
    if (sender->returning()) sender->Abort();
  }
}

size_t Peer::PollTransmit(Time now, std::span<Frame> frames) {
  size_t count = 0;
  Outbound packet;
  PathSelector& paths = contexts_[kRud]->paths;
  Path path{commons_.config.address.ip, address_,   0, commons_.config.fabric.trimming,
            tenant_.domain != nullptr,  tenant_.sdi};
  const auto drain = [&](auto poll) {
    while (count < frames.size() && poll()) {
      path.entropy = paths.EntropyLike(packet.entropy);
      Compose(path, packet, frames[count++]);
    }
  };
  paths.StartBurst();
  drain([&] { return PollNackOrCredit(packet); });
  for (const auto& receiver : receivers_) {
    const AckNews news = NewsFor(*receiver);
    drain([&] { return receiver->PollTransmit(now, news, packet); });
  }
  for (const auto& sender : senders_) {
    sender->OnTime(now);
    drain([&] { return sender->PollTransmit(now, packet); });
  }
  // Senders take turns to be first at the window that they share.
  if (senders_.size() > 1) std::rotate(senders_.begin(), senders_.begin() + 1, senders_.end());
  return count;
}

AckNews Peer::NewsFor(const Receiver& receiver) {
  if (commons_.config.uses_window()) return {.penalty = commons_.penalty};
  for (const CreditAccount& account : accounts_) {
    if (account.peer != nullptr && account.sender_pdc == receiver.identity().sender_id) {
      return {.credit = static_cast<uint32_t>(account.granted) & kCounterMask};
    }
  }
  return {};
}

bool Peer::PollNackOrCredit(Outbound& out) {
  if (!nacks_.empty()) {
    const QueuedNack queued = nacks_.Pop();
    out = {.pds = queued.nack, .entropy = queued.entropy};
    return true;
  }
  if (!commons_.config.uses_credit()) return false;
  for (CreditAccount& account : accounts_) {
    if (!std::exchange(account.unreported, false)) continue;
    const auto pdc = std::ranges::find(receivers_, account.sender_pdc, [](const auto& receiver) {
      return receiver->identity().sender_id;
    });
    out = {.pds =
               PdsControl{.type = ControlType::kCredit,
                          .spdcid = pdc != receivers_.end() ? (*pdc)->identity().id : uint16_t{0},
                          .target = {.dpdcid = account.sender_pdc},
                          .payload = static_cast<uint32_t>(account.granted) << 8}};
    return true;
  }
  return false;
}

Time Peer::NextDeadline() const {
  Time deadline = kNever;
  for (const auto& sender : senders_) deadline = std::min(deadline, sender->NextDeadline());
  for (const auto& receiver : receivers_) deadline = std::min(deadline, receiver->NextDeadline());
  return deadline;
}

}  // namespace weft
