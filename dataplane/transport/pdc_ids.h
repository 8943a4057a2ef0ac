#pragma once

#include <bitset>
#include <optional>

#include "proto/address.h"

namespace weft {

// Hands out the PDC ids of one endpoint in rotation, so that an id rests before it is used again.
class PdcIds {
 public:
  PdcIds(EndpointAddress owner, uint64_t seed) : first_(owner.first_pdc()), next_(seed) {
    taken_[0] = true;  // For the first endpoint this is id 0, which means no PDC.
  }

  std::optional<uint16_t> Take() {
    if (taken_.all()) return std::nullopt;
    while (taken_[next_ % kPdcsPerEndpoint]) ++next_;
    const size_t index = next_++ % kPdcsPerEndpoint;
    taken_[index] = true;
    return first_ + index;
  }
  void Return(uint16_t id) { taken_[id - first_] = false; }
  size_t in_use() const { return taken_.count() - 1; }

 private:
  uint16_t first_;
  size_t next_;
  std::bitset<kPdcsPerEndpoint> taken_;
};

}  // namespace weft
