#pragma once

#include <absl/status/statusor.h>

#include <span>

#include "proto/control.pb.h"

namespace weft {

// Each takes a PDC id in each direction, the second only when its first packet comes.
inline constexpr size_t kMostRanksPerSwitch = 1000;

// What a switch has, or what a group takes of it.
struct Room {
  size_t slots = 0;
  size_t buffers = 0;
  size_t ranks = kMostRanksPerSwitch;

  Room operator+(Room other) const {
    return {slots + other.slots, buffers + other.buffers, ranks + other.ranks};
  }
  // No part goes below 0.
  Room operator-(Room other) const {
    return {slots - std::min(slots, other.slots), buffers - std::min(buffers, other.buffers),
            ranks - std::min(ranks, other.ranks)};
  }
};

// So that a contribution always finds room: for each slot, a buffer for each child and one for the
// result.
inline Room RoomOf(size_t slots, size_t children) { return {slots, slots * (children + 1), 0}; }

struct Sizing {
  uint32_t window = 0;
  uint32_t chunk_bytes = 0;
};

// The chunks and the window that suit a group's ports, if there is room.
absl::StatusOr<Sizing> SizeGroup(const control::Port& aggregator,
                                 std::span<const control::Port> members,
                                 const control::Profile& fabric = {});

}  // namespace weft
