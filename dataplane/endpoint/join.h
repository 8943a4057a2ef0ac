#pragma once

#include <memory>

#include "dataplane/endpoint/agent_link.h"

namespace weft {

// All that a rank has once its group has formed.
struct Seat {
  AgentLink agent;
  std::unique_ptr<BufferPool> pool;  // Null if the port needs none.
  std::unique_ptr<Port> port;
  EndpointAddress lab_switch;
  TransportConfig transport;
  GroupPlan plan;
  uint32_t rank = 0;
  std::optional<AgentLink::Keys> keys;  // The latest that came while it joined.
  // Only in a group of endpoints.
  std::vector<EndpointAddress> peers;
  size_t group_mtu = 0;
};

// Returns when every rank has joined and the switch has made room, or when that has failed.
absl::StatusOr<Seat> JoinGroup(const Settings& settings, const Membership& membership);

}  // namespace weft
