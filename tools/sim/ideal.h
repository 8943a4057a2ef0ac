#pragma once

#include "dataplane/forwarding/forwarder.h"
#include "tools/sim/traffic_file.h"

namespace weft::sim {

// The time that the flows' frames take through the narrowest cut, which is a host's link or all the
// trunks of its switch, plus the rest of one round trip on the longest path in use. ACKs are left
// out. Empty unless all flows start at 0.
std::optional<Duration> IdealTime(const Forwarder& fabric, const Traffic& traffic,
                                  size_t payload_bytes);

}  // namespace weft::sim
