#pragma once

#include <memory>

#include "dataplane/endpoint/agent_link.h"

namespace weft {

// All that a rank has once its group has formed.
struct Seat {
  AgentLink agent;
  std::unique_ptr<BufferPool> pool;  // Null if the port needs none.
  std::unique_ptr<Port> port;
  TransportConfig transport;
  GroupPlan plan;
  uint32_t rank = 0;
  std::optional<AgentLink::Keys> keys;  // The latest that came while it joined.
  size_t group_mtu = 0;
  std::string reason;  // Why the plan is as it is.
  AgentLink::Attach attach;
};

// Returns when every rank has joined and it has been placed, or when that has failed.
absl::StatusOr<Seat> JoinGroup(const Settings& settings, const Membership& membership);

absl::StatusOr<std::unique_ptr<Port>> AttachByMemory(const AgentLink::Attach& attach,
                                                     Duration timeout);

}  // namespace weft
