#include "tools/lab/placement.h"

#include <algorithm>
#include <cmath>

namespace weft {

CpuPlacement CpuPlacement::Of(std::vector<int> cpus, int ranks, double switch_share,
                              size_t choice) {
  if (cpus.size() < 2 || ranks < std::ssize(cpus)) return {};
  const double spare = 1 / static_cast<double>(cpus.size()) - switch_share;
  const auto chosen = cpus.begin() + static_cast<ptrdiff_t>(choice % cpus.size());
  const int switch_cpu = *chosen;
  cpus.erase(chosen);
  const auto beside = static_cast<int>(std::lround(ranks * spare / (1 - switch_share)));
  return {switch_cpu, std::max(beside, 0), std::move(cpus)};
}

std::vector<int> CpuPlacement::CpusOfRank(int rank) const {
  return rank < ranks_beside_switch ? std::vector{*switch_cpu} : other_cpus;
}

std::vector<int> CpuPlacement::CpusForLatency(int ranks) const {
  return ranks <= 2 * std::ssize(other_cpus) ? other_cpus : std::vector<int>();
}

}  // namespace weft
