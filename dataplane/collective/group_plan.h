#pragma once

#include <optional>

#include "dataplane/base/time.h"
#include "dataplane/transport/sender.h"
#include "proto/chunk.h"

namespace weft {

// What is fixed when a group forms, and known to its aggregator and all its members.
struct GroupPlan {
  uint32_t job_id = 0;
  uint32_t cid = 0;
  uint32_t window = 0;  // In chunks.
  uint32_t chunk_bytes = 0;
  Duration deadline{};
  int64_t first_chunk = 0;
  std::optional<Psn> start_psn;  // Under TSS the target chooses instead.
  uint32_t sdi = 0;              // Of its pod.

  // Slots complete in any order. So while result n is unacknowledged, those of every chunk above
  // n - W and below n + 2W can be posted after it, and then a fault.
  ChannelOptions channel_options() const {
    return {.capacity = 3 * size_t{window}, .reserved = true, .start_psn = start_psn};
  }
};

}  // namespace weft
