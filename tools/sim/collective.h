#pragma once

#include "proto/reduction.h"
#include "tools/sim/outcome.h"

namespace weft::sim {

struct AllReduce {
  uint32_t ranks = 0;  // Rank r is on host r.
  uint64_t bytes = 0;
  DataType type = DataType::kFloat32;
  ReduceOp op = ReduceOp::kSum;
};

// One call, which all ranks start at 0, with the window that the controller would give them.
absl::StatusOr<Outcome> RunAllReduce(const VirtualFabric::Config& config, const AllReduce& call,
                                     const Progress& progress = {});

}  // namespace weft::sim
