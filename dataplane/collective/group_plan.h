#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/time.h"
#include "dataplane/transport/sender.h"
#include "proto/chunk.h"

namespace weft {

// What a group's aggregators and members all know. When the group moves, only the cid, the first
// chunk and the aggregators change, so its bits do not.
struct GroupPlan {
  uint32_t job_id = 0;
  uint32_t cid = 0;
  uint32_t window = 0;  // In chunks.
  uint32_t chunk_bytes = 0;
  Duration deadline{};
  int64_t first_chunk = 0;
  std::optional<Psn> start_psn;  // Under TSS the target chooses instead.
  uint32_t sdi = 0;              // Of its pod.

  std::vector<EndpointAddress> members;  // By rank.
  // Each stripe's last fold is made here. On the hosts, these are the first ranks.
  std::vector<EndpointAddress> roots;
  // By rank, numbered in the order of their lowest ranks. Empty if the fold has one level.
  std::vector<uint32_t> branches;
  // By branch. If it is empty, the roots make the first folds too.
  std::vector<EndpointAddress> leaves;
  std::string switches;  // Names those that it depends on, for errors.

  uint32_t size() const { return members.size(); }
  bool on_hosts() const { return !roots.empty() && roots[0] == members[0]; }
  size_t StripeOf(size_t slot) const { return weft::StripeOf(slot, window, roots.size()); }

  // Slots complete in any order. So while result n is unacknowledged, those of every chunk above
  // n - W and below n + 2W can be posted after it, and then an inquiry and a fault.
  ChannelOptions channel_options() const {
    return {.capacity = 3 * size_t{window} + 1, .reserved = true, .start_psn = start_psn};
  }

  // Whether aggregators and members can be built from it.
  bool IsSound() const;
  // The ranks by branch, and within each by rank.
  std::vector<uint32_t> FoldOrder() const;
};

}  // namespace weft
