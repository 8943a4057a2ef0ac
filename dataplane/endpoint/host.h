#pragma once

#include "dataplane/collective/member.h"
#include "dataplane/port/port.h"

namespace weft {

struct HostStats {
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
  uint64_t retransmissions = 0;
  DropCounters drops;
};

// A rank's data path: its UET endpoint and its member, on a port. One thread at a time.
class Host {
 public:
  struct Config {
    TransportConfig transport;
    GroupPlan plan;
    uint32_t rank = 0;
    EndpointAddress aggregator;
  };

  // `port` must outlive the host.
  Host(const Config& config, Port& port);

  // One turn: a burst in, a burst out. Returns whether any frame moved.
  bool RunOnce(Time now);
  void OnStall(Time now) { endpoint_.OnStall(now); }
  Time NextDeadline() const { return std::min(endpoint_.NextDeadline(), member_.NextDeadline()); }

  Member& member() { return member_; }
  const TransportConfig& transport() const { return endpoint_.config(); }
  HostStats Stats() const;

 private:
  size_t Receive(Time now);
  size_t Transmit(Time now);

  Port& port_;
  Endpoint endpoint_;
  Member member_;
  const MacAddress aggregator_mac_;
  HostStats stats_;
  Inbound inbound_;
  std::vector<Packet> received_;
  std::vector<Frame> frames_;
};

}  // namespace weft
