#pragma once

#include <absl/container/flat_hash_map.h>

#include "dataplane/endpoint/messages/datagram_filter.h"
#include "dataplane/endpoint/messages/matcher.h"
#include "dataplane/endpoint/messages/regions.h"

namespace weft {

// Carries out what peers ask of an endpoint. It trusts no field of any packet.
class Target {
 public:
  struct Config {
    uint32_t job_id = 0;
    uint32_t payload_bytes = 0;
    bool admits_any_job = false;  // To its receives.
  };

  Target(const Config& config, const Regions& regions, Matcher& matcher, Initiator& initiator,
         Completions& completions)
      : config_(config),
        regions_(regions),
        matcher_(matcher),
        initiator_(initiator),
        completions_(completions) {}

  Verdict OnMessage(const Delivery& delivery);

  // The peers that have sent nothing of an unfinished message since `sweeps` calls ago.
  std::vector<EndpointAddress> Sweep(int sweeps);
  bool busy() const { return !arrivals_.empty(); }
  // Forgets the unfinished messages of a peer.
  void Cancel(EndpointAddress peer, Failure failure);

  // It takes nothing more.
  void Close() { closed_ = true; }

 private:
  // A write or a send, some of whose packets have come.
  struct Arrival {
    Opcode opcode{};
    uint32_t length = 0;
    std::optional<uint32_t> end;  // Known from its last packet, which is early if it is cut short.
    uint64_t received = 0;
    std::optional<uint64_t> immediate;
    ReturnCode code = ReturnCode::kOk;
    bool deferred = false;
    std::optional<Matcher::Ticket> landing;
    int silent_sweeps = 0;
  };
  using Key = std::tuple<EndpointAddress, uint16_t, uint16_t>;  // With the PDC and the message id.

  Verdict OnRead(const Delivery& delivery);
  Verdict OnAtomic(const Delivery& delivery);
  Verdict OnReadyToRestart(const Delivery& delivery);
  Verdict OnMessageError(const Delivery& delivery);
  Verdict OnData(const Delivery& delivery);
  // False if the message must wait at its sender.
  bool Begin(const Delivery& delivery, Arrival& arrival);
  void Store(const Delivery& delivery, Arrival& arrival);
  Verdict Answer(const Delivery& delivery, const Arrival& arrival) const;
  void End(EndpointAddress from, const Arrival& arrival);

  const Config config_;
  const Regions& regions_;
  Matcher& matcher_;
  Initiator& initiator_;
  Completions& completions_;
  absl::flat_hash_map<Key, Arrival> arrivals_;
  DatagramFilter datagrams_;
  std::array<uint8_t, sizeof(uint64_t)> fetched_{};
  bool closed_ = false;
};

}  // namespace weft
