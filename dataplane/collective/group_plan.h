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
  std::optional<Psn> start_psn;

  // Results can be acknowledged up to two windows apart, and a fault may follow them.
  ChannelOptions channel_options() const {
    return {.capacity = 2 * size_t{window}, .reserved = true, .start_psn = start_psn};
  }
};

}  // namespace weft
