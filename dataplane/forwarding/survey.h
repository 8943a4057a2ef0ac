#pragma once

#include "dataplane/forwarding/routes.h"
#include "proto/profile.h"

namespace weft {

// How deep a port's queues are, in its own BDPs: its rate times the fabric's base RTT.
inline constexpr double kMarkFrom = 0.2, kMarkAllFrom = 0.8;
inline constexpr double kTrimFrom = 1, kTrimResendsFrom = 1.5, kDropFrom = 5;

struct SurveyOptions {
  AddressPlan plan;
  size_t mtu = 0;
  bool shared_cores = true;
  bool kernel_sockets = false;  // The hosts use them, and so never see a trimmed packet.
};

// For a frame of that size to cross the link, and its ACK to come back.
double SecondsOfRoundTrip(const LinkModel& link, size_t frame_bytes);

// Works out what endpoints and queues have to agree on.
FabricProfile Survey(const Topology& topology, const Routes& routes, const SurveyOptions& options);

}  // namespace weft
