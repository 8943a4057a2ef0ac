#pragma once

#include "tools/lab/lab_options.h"
#include "tools/sim/collective.h"
#include "tools/sim/traffic_file.h"

namespace weft::sim {

struct SimOptions {
  LabOptions lab;
  // One of these two.
  std::optional<Traffic> traffic;
  std::optional<AllReduce> all_reduce;  // With 0 ranks, it has one on each host.
  Mode mode = Mode::kRud;
  uint64_t seed = 1;
  uint32_t runs = 1;  // With the seeds that follow `seed`.
  bool list_flows = false;
  bool json = false;
};

// `weft sim`: prints the table or the JSON. A wrong result is an error.
absl::Status RunSim(const SimOptions& options);

}  // namespace weft::sim
