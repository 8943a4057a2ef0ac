#pragma once

#include <memory>

#include "dataplane/endpoint/agent_link.h"
#include "dataplane/endpoint/host.h"

namespace weft {

// All that a rank has once its group has formed.
struct Seat {
  AgentLink agent;
  std::unique_ptr<BufferPool> pool;  // Null if the port needs none.
  std::unique_ptr<Port> port;
  Host::Config host;
};

// Returns when every rank has joined and the switch has made room, or when that has failed.
absl::StatusOr<Seat> JoinGroup(const Settings& settings, const Membership& membership);

}  // namespace weft
