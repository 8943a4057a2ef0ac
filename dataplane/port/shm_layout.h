// The memory that the two ends of a shared-memory link map. It starts as zeros.
#pragma once

#include <array>
#include <atomic>

#include "dataplane/base/packet.h"

namespace weft::shm {

// Above the largest window, with room for its ACKs. Only buffers that are used become resident.
inline constexpr uint32_t kBuffers = 512;

// A frame lies whole in a buffer. Or, from the switch, its payload lies in the switch's ShmPool.
struct Descriptor {
  uint64_t buffer : 10;
  uint64_t bytes : 14;
  uint64_t detached_bytes : 14;
  uint64_t detached_line : 26;  // Where in the pool, in cache lines.
};
static_assert(std::atomic<Descriptor>::is_always_lock_free);

// One writer. It has an entry for every buffer, so it cannot fill.
template <typename Entry>
struct Ring {
  alignas(kCacheLineBytes) std::atomic<uint32_t> written;
  alignas(kCacheLineBytes) std::array<std::atomic<Entry>, kBuffers> entries;
};

// The sender owns the buffers and lends them. The receiver gives them back in any order, so it can
// keep a frame without copying it.
struct Direction {
  Ring<Descriptor> filled;
  Ring<uint32_t> returned;
  alignas(kCacheLineBytes) std::atomic<uint32_t> receiver_sleeps;
  alignas(kCacheLineBytes) std::array<std::array<uint8_t, kBufferBytes>, kBuffers> buffers;
};

struct Link {
  Direction to_switch;
  Direction to_host;
};

}  // namespace weft::shm
