#pragma once

#include "control/fabric/yaml_tree.h"
#include "proto/topology.h"

namespace weft {

// The nodes and links that a lab file writes out, checked against what Topology promises.
absl::StatusOr<Topology> ReadGraph(const YamlField& nodes, const YamlField& links,
                                   const LinkModel& defaults);

}  // namespace weft
