#include "dataplane/endpoint/messages/messenger.h"

#include <absl/strings/str_cat.h>

namespace weft {
namespace {

constexpr int kSweepsPerDeadline = 8;
// A quarter of what a lane keeps in flight, so that it never runs dry.
constexpr size_t kAckTriggerBytes = size_t{256} * 1024;

size_t ExtraHeaderBytes(Congestion congestion) {
  return kAtomicBytes + (congestion == Congestion::kNscc ? 0 : kCreditTargetBytes);
}

}  // namespace

size_t Messenger::PayloadFor(size_t mtu, Congestion congestion) {
  return PayloadFitting(mtu - std::min(mtu, ExtraHeaderBytes(congestion)));
}

absl::Status Messenger::CheckMtu(size_t mtu, Congestion congestion) {
  if (PayloadFor(mtu, congestion) > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("an MTU of ", mtu, " is too small; messages need ",
                                                 kSmallestMtu + ExtraHeaderBytes(congestion)));
}

TransportConfig Messenger::Prepare(TransportConfig transport) {
  transport.accepts_strangers = true;
  transport.ack_trigger_bytes = std::min(transport.ack_trigger_bytes, kAckTriggerBytes);
  return transport;
}

Messenger::Messenger(const Config& config, Endpoint& endpoint)
    : config_(config),
      endpoint_(endpoint),
      regions_(config.target.job_id, config.seed),
      initiator_(endpoint, completions_, config.target.job_id, config.target.payload_bytes,
                 config.seed),
      matcher_(completions_, initiator_),
      target_(config.target, regions_, matcher_, initiator_, completions_),
      sweep_period_(config.deadline / kSweepsPerDeadline) {}

absl::Status Messenger::Deregister(uint64_t key) {
  const std::optional<MutableBytes> memory = regions_.Remove(key);
  if (!memory) return absl::InvalidArgumentError("this endpoint has no region with that key");
  endpoint_.Revoke(*memory);
  return absl::OkStatus();
}

void Messenger::Post(const weft_request& request) {
  completions_.Reserve(request.verb);
  const bool receives = IsReceive(request.verb);
  // What a peer sent before it went can still be received.
  if (receives && matcher_.TakeUnexpected(request)) return;
  if (const Failure* failure = FailureOfPeer(request.peer)) {
    completions_.Fail(request, *failure);
  } else if (receives) {
    matcher_.Queue(request);
  } else {
    initiator_.Post(request);
  }
}

const Failure* Messenger::FailureOfPeer(weft_address peer) const {
  if (fabric_gone_) return &*fabric_gone_;
  if (gone_.empty()) return nullptr;
  const auto found = gone_.find(peer);
  return found != gone_.end() ? &found->second : nullptr;
}

void Messenger::OnGone(weft_address peer, weft_result result, std::string cause) {
  const Failure failure = completions_.MakeFailure(result, std::move(cause));
  gone_.try_emplace(peer, failure);
  if (peer != WEFT_ANY_PEER) FailPeer(FromHandle(peer), failure);
  matcher_.CancelReceives(peer, failure);
}

void Messenger::OnFabricGone(weft_result result, std::string cause) {
  if (fabric_gone_) return;
  fabric_gone_ = completions_.MakeFailure(result, std::move(cause));
  for (const EndpointAddress peer : initiator_.Sweep(0)) initiator_.Fail(peer, *fabric_gone_);
  for (const EndpointAddress peer : target_.Sweep(0)) FailArrivals(peer, *fabric_gone_);
  for (const EndpointAddress peer : matcher_.AwaitedPeers())
    matcher_.CancelDeferred(peer, *fabric_gone_);
  matcher_.CancelReceives(std::nullopt, *fabric_gone_);
}

void Messenger::Close(Time now) {
  OnFabricGone(WEFT_ERR_INVALID_ARGUMENT, "the endpoint is closed");
  while (const std::optional<uint64_t> key = regions_.AnyKey()) Deregister(*key).IgnoreError();
  target_.Close();
  endpoint_.Disconnect(now);
}

void Messenger::FailPeer(EndpointAddress peer, Failure failure) {
  initiator_.Fail(peer, failure);
  matcher_.CancelDeferred(peer, failure);
  FailArrivals(peer, failure);
}

// Its PDCs end too, or the rest of a message could come and be taken for the start of another.
void Messenger::FailArrivals(EndpointAddress peer, Failure failure) {
  target_.Cancel(peer, failure);
  endpoint_.Sever(peer);
}

Verdict Messenger::OnMessage(Time /*now*/, const Delivery& delivery) {
  if (!silent_sweeps_.empty()) silent_sweeps_.erase(ToHandle(delivery.from));
  // Another process has the address now.
  if (!gone_.empty() && delivery.mode <= Mode::kRod) gone_.erase(ToHandle(delivery.from));
  return target_.OnMessage(delivery);
}

MaybeDrop Messenger::OnReadData(Time /*now*/, EndpointAddress from, const SesResponse& response,
                                Bytes data) {
  return initiator_.OnReadData(from, response, data);
}

void Messenger::OnTime(Time now) {
  if (now >= sweep_at_) {
    sweep_at_ = kNever;
    Sweep();
  }
  initiator_.Pump(now);
  if (initiator_.has_failed_restarts()) {
    for (const auto& [token, failure] : initiator_.TakeFailedRestarts()) {
      matcher_.CancelRestart(token, failure);
    }
  }
  if (sweep_at_ == kNever && (initiator_.busy() || target_.busy() || matcher_.awaits_restarts())) {
    sweep_at_ = now + sweep_period_;
  }
}

void Messenger::Sweep() {
  const auto too_late = [&](EndpointAddress peer) {
    const auto rank = std::ranges::find(config_.ranks, peer);
    const std::string name = rank == config_.ranks.end()
                                 ? peer.ToString()
                                 : absl::StrCat("rank ", rank - config_.ranks.begin());
    return completions_.MakeFailure(WEFT_ERR_DEADLINE,
                                    absl::StrCat("the deadline of ", Describe(config_.deadline),
                                                 " passed with no progress from ", name));
  };
  for (const EndpointAddress peer : initiator_.Sweep(kSweepsPerDeadline)) {
    initiator_.Fail(peer, too_late(peer));
  }
  for (const EndpointAddress peer : target_.Sweep(kSweepsPerDeadline))
    FailArrivals(peer, too_late(peer));
  // A deferred send may wait behind others, so any packet from its peer is progress.
  std::map<weft_address, int> counts;
  for (const EndpointAddress peer : matcher_.AwaitedPeers()) {
    const int sweeps = counts[ToHandle(peer)] = silent_sweeps_[ToHandle(peer)] + 1;
    if (sweeps > kSweepsPerDeadline) matcher_.CancelDeferred(peer, too_late(peer));
  }
  silent_sweeps_ = std::move(counts);
}

}  // namespace weft
