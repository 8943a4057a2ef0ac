#pragma once

#include <array>
#include <optional>

#include "proto/address.h"

namespace weft {

class Peer;

// Hands out the PDC ids of one endpoint in rotation, so that an id rests before it is used again.
class PdcIds {
 public:
  PdcIds(EndpointAddress owner, uint64_t seed) : first_(owner.first_pdc()), next_(seed) {}

  std::optional<uint16_t> Take(Peer& holder) {
    if (available() == 0) return std::nullopt;
    size_t index = 0;
    // For the first endpoint, index 0 is id 0, which means no PDC.
    while (index == 0 || holders_[index] != nullptr) index = next_++ % kPdcsPerEndpoint;
    holders_[index] = &holder;
    ++in_use_;
    return first_ + index;
  }
  void Return(uint16_t id) {
    holders_[id - first_] = nullptr;
    --in_use_;
  }

  // Null if the id is free, or not ours.
  Peer* HolderOf(uint16_t id) const {
    const auto index = static_cast<uint16_t>(id - first_);
    return index < holders_.size() ? holders_[index] : nullptr;
  }
  size_t in_use() const { return in_use_; }
  size_t available() const { return holders_.size() - 1 - in_use_; }

 private:
  uint16_t first_;
  size_t next_;
  size_t in_use_ = 0;
  std::array<Peer*, kPdcsPerEndpoint> holders_{};
};

}  // namespace weft
