// Fabrics that a few numbers describe. A host's port is "eth0", and a switch's port has the name of
// the node at its far end. Link i is that of host i.
#pragma once

#include "proto/topology.h"

namespace weft {

inline constexpr const char* kHostPort = "eth0";

// host0, host1... round switch0.
Topology Star(NodeId hosts, const LinkModel& model);

// Host i is on leaf i / hosts_per_leaf, and every leaf has a link to every spine.
Topology Clos(NodeId leaves, NodeId spines, NodeId hosts_per_leaf, const LinkModel& model);

}  // namespace weft
