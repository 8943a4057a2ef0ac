#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace weft {

// Which cores a lab's processes use while they are busy, when they outnumber the cores.
//
// Waiting processes poll, so to the kernel they all look equally busy, and it gives the switch as
// many neighbours as any rank has. But the switch does up to half of all the work.
struct CpuPlacement {
  // `switch_share` is its part of the work, from 0 to 1. `choice` picks its core, so that two labs
  // need not pick the same.
  static CpuPlacement Of(std::vector<int> cpus, int ranks, double switch_share, size_t choice);

  // Empty to leave it to the kernel.
  std::vector<int> CpusOfRank(int rank) const;
  // For ranks that trade small messages in turn. Two that share a core switch while the message is
  // on its way; one beside the switch would wait for it.
  std::vector<int> CpusForLatency(int ranks) const;

  std::optional<int> switch_cpu;
  int ranks_beside_switch = 0;
  std::vector<int> other_cpus;
};

}  // namespace weft
