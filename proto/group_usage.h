#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <vector>

#include "proto/management.pb.h"

namespace weft {

// A rank is missing if no aggregator that waits has seen its chunk. Of two that wait for different
// chunks, the one that has waited longer counts.
inline void AddUsage(const control::GroupUsage& part, control::GroupUsage& all) {
  all.set_chunks_reduced(all.chunks_reduced() + part.chunks_reduced());
  all.set_retransmissions(all.retransmissions() + part.retransmissions());
  if (part.missing_ranks().empty()) return;
  std::vector<uint32_t> common;
  std::ranges::set_intersection(all.missing_ranks(), part.missing_ranks(),
                                std::back_inserter(common));
  if (common.empty() && all.waited_seconds() > part.waited_seconds()) return;
  if (common.empty()) common.assign(part.missing_ranks().begin(), part.missing_ranks().end());
  all.mutable_missing_ranks()->Assign(common.begin(), common.end());
  all.set_waited_seconds(std::max(all.waited_seconds(), part.waited_seconds()));
  all.set_call(part.call());
}

// Of all of each group's aggregators together.
inline absl::flat_hash_map<uint32_t, control::GroupUsage> UsageByCid(
    const control::FabricStatus& status) {
  absl::flat_hash_map<uint32_t, control::GroupUsage> usages;
  for (const control::FabricStatus::Switch& node : status.switches()) {
    for (const control::GroupUsage& usage : node.usage().groups())
      AddUsage(usage, usages[usage.cid()]);
  }
  return usages;
}

}  // namespace weft
