#include "dataplane/collective/group_plan.h"

#include <numeric>

namespace weft {

bool GroupPlan::IsSound() const {
  uint32_t branch_count = 0;
  for (const uint32_t branch : branches) {
    if (branch > branch_count) return false;
    branch_count += branch == branch_count ? 1 : 0;
  }
  return size() >= 1 && size() <= kMaxFanIn && window >= 1 && window <= kDefaultMpRange / 2 &&
         chunk_bytes >= kPayloadSizes[0] && chunk_bytes <= kMaxPayloadBytes && first_chunk >= 0 &&
         first_chunk <= kLastChunk && roots.size() <= window &&
         (branches.empty() || branches.size() == size()) &&
         (leaves.empty() || (leaves.size() == branch_count && !roots.empty()));
}

std::vector<uint32_t> GroupPlan::FoldOrder() const {
  std::vector<uint32_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  if (!branches.empty())
    std::ranges::stable_sort(order, {}, [&](uint32_t rank) { return branches[rank]; });
  return order;
}

}  // namespace weft
