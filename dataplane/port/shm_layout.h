// The memory that the two ends of a shared-memory link map. It starts as zeros.
#pragma once

#include <array>
#include <atomic>

#include "dataplane/base/packet.h"

namespace weft::shm {

// Above the largest window, with room for its ACKs. Only buffers that are used become resident.
inline constexpr uint32_t kBuffers = 512;

// A frame lies in its slot if it fits, and else in its buffer. From the switch, its payload may lie
// apart, in the switch's ShmPool.
struct Descriptor {
  uint64_t buffer : 10;
  uint64_t bytes : 14;
  uint64_t detached_bytes : 14;
  uint64_t detached_buffer : 24;  // Of the pool.
  uint64_t lap : 2;               // See LapOf.
};
static_assert(std::atomic<Descriptor>::is_always_lock_free);

// Tells a slot that is written from one of the round before, or from zeros.
constexpr uint32_t LapOf(uint32_t position) { return (position / kBuffers + 1) % 4; }

// Between cores, each cache line that must be read to find the next costs as much as a whole turn.
// So the receiver polls the slot itself, and a short frame comes with it.
struct alignas(2 * kCacheLineBytes) Slot {
  static constexpr size_t kFrameBytes = 2 * kCacheLineBytes - sizeof(Descriptor);

  std::atomic<Descriptor> descriptor;
  std::array<uint8_t, kFrameBytes> frame;
};

// The sender owns the buffers and lends one with each frame, so neither ring can fill. The receiver
// gives them back in any order, so it can keep a frame without copying it.
struct Direction {
  std::array<Slot, kBuffers> filled;
  alignas(kCacheLineBytes) std::atomic<uint32_t> returned_count;
  alignas(kCacheLineBytes) std::array<std::atomic<uint32_t>, kBuffers> returned;
  alignas(kCacheLineBytes) std::atomic<uint32_t> receiver_sleeps;
  // The receiver's copies of short frames, by buffer, since slots are written again in turn. They
  // are here to stay out of core dumps.
  alignas(kCacheLineBytes) std::array<decltype(Slot::frame), kBuffers> kept;
  alignas(kCacheLineBytes) std::array<std::array<uint8_t, kBufferBytes>, kBuffers> buffers;
};

struct Link {
  Direction to_switch;
  Direction to_host;
};

}  // namespace weft::shm
