#pragma once

#include "tools/bench/statistics.h"
#include "tools/lab/lab.h"

namespace weft::bench {

// The defaults are those of nccl-tests.
struct CollectiveOptions {
  Collective collective = Collective::kAllReduce;
  LabOptions lab;
  std::vector<uint64_t> sizes;
  std::vector<Reduction> reductions;
  std::vector<int> roots = {-1};
  uint32_t iterations = 20;
  uint32_t warmups = 1;
  uint32_t calls_per_iteration = 1;
  uint32_t cycles = 1;  // 0 is endless.
  uint32_t checks = 1;
  uint32_t in_flight = 1;
  bool barriers = false;
  Average average = Average::kMean;
  bool per_iteration_columns = false;
  uint32_t skipped_iterations = 0;
  uint32_t timeout_seconds = 0;    // For one trial; 0 is none.
  double least_bus_bandwidth = 0;  // In GB/s.
  bool peers = false;
  bool json = false;
  std::string json_file;
};

// Prints the table or the JSON. A wrong result is an error.
absl::Status RunCollective(const CollectiveOptions& options,
                           const std::filesystem::path& directory);

}  // namespace weft::bench
