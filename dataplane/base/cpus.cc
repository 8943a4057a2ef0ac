#include "dataplane/base/cpus.h"

#include <algorithm>

namespace weft {

std::vector<int> AllowedCpus() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

CpuConfinement::CpuConfinement(const std::vector<int>& cpus) {
  cpu_set_t allowed;
  if (cpus.empty() || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t wanted{};
  for (const int cpu : cpus) {
    if (CPU_ISSET(cpu, &allowed)) CPU_SET(cpu, &wanted);
  }
  // The kernel refuses an empty set.
  if (sched_setaffinity(0, sizeof wanted, &wanted) == 0) before_ = allowed;
}

CpuConfinement::~CpuConfinement() {
  if (before_) sched_setaffinity(0, sizeof *before_, &*before_);
}

void NudgeTo(const std::vector<int>& cpus) {
  if (!cpus.empty() && std::ranges::count(cpus, sched_getcpu()) == 0)
    const CpuConfinement for_a_moment(cpus);
}

}  // namespace weft
