// The memory that the two ends of a shared-memory link map. It starts as zeros.
#pragma once

#include <array>
#include <atomic>

#include "dataplane/base/packet.h"

namespace weft::shm {

// Above the largest window, with room for its ACKs. Only buffers that are used become resident.
inline constexpr uint32_t kBuffers = 512;

// One writer. It has an entry for every buffer, so it cannot fill.
struct Ring {
  alignas(kCacheLineBytes) std::atomic<uint32_t> written;
  alignas(kCacheLineBytes) std::array<std::atomic<uint32_t>, kBuffers> entries;
};

// The sender owns the buffers and lends them. The receiver gives them back in any order, so it can
// keep a frame without copying it.
struct Direction {
  Ring filled;    // frame bytes << 16 | buffer
  Ring returned;  // buffer
  alignas(kCacheLineBytes) std::atomic<uint32_t> receiver_sleeps;
  alignas(kCacheLineBytes) std::array<std::array<uint8_t, kBufferBytes>, kBuffers> buffers;
};

struct Link {
  Direction to_switch;
  Direction to_host;
};

}  // namespace weft::shm
