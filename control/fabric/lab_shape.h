#pragma once

#include "control/fabric/yaml_tree.h"
#include "proto/topology.h"

namespace weft {

// The nodes and links that a lab file's `fabric` generates.
absl::StatusOr<Topology> ReadShape(const YamlField& fabric, const LinkModel& defaults);

}  // namespace weft
