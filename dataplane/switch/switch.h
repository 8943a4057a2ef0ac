#pragma once

#include <absl/status/status.h>

#include <set>
#include <string>
#include <vector>

#include "proto/address.h"
#include "proto/topology.h"

namespace weft {

// With neither `shm` nor `interfaces`, the switch uses kernel UDP sockets.
struct SwitchConfig {
  std::string controller;
  IpAddress address;
  uint32_t member_addresses = 0;
  Topology topology;
  std::string socket;
  bool shm = false;
  std::vector<std::string> interfaces;  // One for each host.
  size_t mtu = 0;
  size_t slots = 0;
  size_t buffers = 0;
  uint64_t seed = 0;
  bool busy_poll = false;
  std::optional<int> cpu;
  // See WorkerConfig.
  std::set<NodeId> apart;
  std::optional<NodeId> node;
};

// Makes the calling thread the switch's worker, until SIGTERM or SIGINT.
absl::Status RunSwitch(const SwitchConfig& config);

}  // namespace weft
