#pragma once

#include "dataplane/switch/worker.h"
#include "proto/management.pb.h"

namespace weft {

// A worker's counters at one moment. Only making it needs the worker's thread, and that is far
// quicker than reporting it. The worker must outlive it.
struct UsageSnapshot {
  struct Hop {
    HopCounters counters;
    std::optional<Egress::Counters> queues;
  };

  explicit UsageSnapshot(Worker& worker, Time now = Clock::now());

  Time taken_at;
  WorkerUsage usage;
  const Topology* topology;
  std::vector<Hop> hops;
};

void Report(const UsageSnapshot& snapshot, control::SwitchUsage& report);
inline void Report(Worker& worker, control::SwitchUsage& report) {
  Report(UsageSnapshot(worker), report);
}

}  // namespace weft
