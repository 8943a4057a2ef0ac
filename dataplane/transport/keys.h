#pragma once

#include <array>
#include <cstdint>

namespace weft {

// What the controller tells the holders of a secure domain's keys. Keep it in memory that is left
// out of core dumps, or wipe it.
struct DomainKeys {
  using Key = std::array<uint8_t, 32>;

  std::array<Key, 2> keys{};       // By association number.
  std::array<bool, 2> accepted{};  // Whether that slot holds a key.
  uint8_t sending = 0;             // The slot that seals what we send.
  uint64_t rotate_after = 0;       // How many packets one sender should seal under a key.
};

// Names one life of one endpoint, and is never given out twice: the TSS epoch (16 bits), then the
// SSI (32 bits).
using Incarnation = uint64_t;

}  // namespace weft
