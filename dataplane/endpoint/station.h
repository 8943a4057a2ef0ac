#pragma once

#include "dataplane/port/port.h"
#include "dataplane/transport/endpoint.h"

namespace weft {

struct StationStats {
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
  SenderStats sender;
  DropCounters drops;
};

// A UET endpoint on a port, sending no faster than its link. One thread at a time.
class Station {
 public:
  // `port` must outlive the station.
  Station(const TransportConfig& config, Port& port);

  // One turn: a burst in to `user`, then its OnTime, then a burst out. Returns whether any frame
  // moved.
  template <typename User>
  bool RunOnce(Time now, User& user) {
    const size_t received = Receive(now, user);
    user.OnTime(now);
    return received + Transmit(now) > 0;
  }
  size_t Transmit(Time now);
  Time NextDeadline() const { return std::max(endpoint_.NextDeadline(), blocked_until_); }

  // Until a sealing station has keys, all that it sends or receives is dropped as `no_key`.
  void SetKeys(const DomainKeys& keys) {
    if (SecureDomain* domain = endpoint_.domain()) domain->SetKeys(keys);
  }
  // True once for each key, when `rotate_after` packets have been sealed under it.
  bool TakeRotationWish() {
    Sealer* sealer = endpoint_.sealer();
    return sealer != nullptr && sealer->has_wishes() && !sealer->TakeWishes().empty();
  }

  // In place of a link that has died. Connections go on, and resend what was lost with it.
  void UsePort(Port& port) {
    stats_.drops += port_->drops();
    port_ = &port;
  }

  Endpoint& endpoint() { return endpoint_; }
  const TransportConfig& transport() const { return endpoint_.config(); }
  StationStats Stats() const;
  uint64_t bytes_moved() const { return stats_.bytes_sent + stats_.bytes_received; }

 private:
  size_t Receive(Time now, MessageSink& sink);

  Port* port_;
  Endpoint endpoint_;
  const MacAddress switch_mac_;
  std::optional<Pacer> pacer_;
  Time blocked_until_;
  StationStats stats_;
  Inbound inbound_;
  std::vector<Packet> received_;
  std::vector<Frame> frames_;
};

}  // namespace weft
