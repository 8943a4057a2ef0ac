#pragma once

#include "tools/sim/outcome.h"
#include "tools/sim/traffic_file.h"

namespace weft::sim {

// Runs each flow as writes in `mode`, RUD or ROD. A flow ends when its sender has the last ACK.
absl::StatusOr<Outcome> RunFlows(VirtualFabric::Config config, const Traffic& traffic, Mode mode,
                                 const Progress& progress = {});

}  // namespace weft::sim
