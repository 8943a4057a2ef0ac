#pragma once

#include <absl/status/statusor.h>

#include "dataplane/endpoint/messages/target.h"

namespace weft {

// UET's semantic sublayer on one endpoint: what <weft/transport.h> offers, with no I/O and no
// clock. One thread at a time.
class Messenger final : public MessageSink {
 public:
  struct Config {
    Target::Config target;
    Duration deadline = std::chrono::minutes(10);
    uint64_t seed = 0;
    std::vector<EndpointAddress> ranks;  // For errors to name.
  };

  // What an endpoint needs to carry messages.
  static TransportConfig Prepare(TransportConfig transport);
  // 0 if the MTU is too small, which CheckMtu explains.
  static size_t PayloadFor(size_t mtu, Congestion congestion);
  static absl::Status CheckMtu(size_t mtu, Congestion congestion);

  Messenger(const Config& config, Endpoint& endpoint);

  uint64_t Register(MutableBytes memory, uint32_t flags) { return regions_.Add(memory, flags); }
  absl::Status Deregister(uint64_t key);
  bool HasRoomFor(const weft_request& request) const { return completions_.HasRoom(request.verb); }
  // The request must have passed CheckRequest, and have room.
  void Post(const weft_request& request);
  bool has_completions() const { return !completions_.empty(); }
  size_t TakeCompletions(std::span<weft_completion> out) { return completions_.Take(out); }

  // Fails what waits for the peer, now and from now on. WEFT_ANY_PEER is for receives from anyone.
  void OnGone(weft_address peer, weft_result result, std::string cause);
  // The same for every peer.
  void OnFabricGone(weft_result result, std::string cause);
  // Lets go of all the caller's memory at once, and starts to close the connections.
  void Close(Time now);

  Verdict OnMessage(Time now, const Delivery& delivery) override;
  MaybeDrop OnReadData(Time now, EndpointAddress from, const SesResponse& response,
                       Bytes data) override;
  // Call after each burst of packets and after posting, before the endpoint is polled.
  void OnTime(Time now);
  Time NextDeadline() const { return std::min(initiator_.NextDeadline(), sweep_at_); }

  const Config& config() const { return config_; }

 private:
  const Failure* FailureOfPeer(weft_address peer) const;
  void FailPeer(EndpointAddress peer, Failure failure);
  void FailArrivals(EndpointAddress peer, Failure failure);
  void Sweep();

  const Config config_;
  Endpoint& endpoint_;
  Completions completions_;
  Regions regions_;
  Initiator initiator_;
  Matcher matcher_;
  Target target_;

  absl::flat_hash_map<weft_address, Failure> gone_;
  std::optional<Failure> fabric_gone_;

  // Deadlines are counted in sweeps, so that a stall of our own uses up only one.
  const Duration sweep_period_;
  Time sweep_at_ = kNever;
  std::map<weft_address, int> silent_sweeps_;  // Of the peers that owe us a deferred send.
};

}  // namespace weft
