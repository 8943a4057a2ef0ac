#pragma once

#include "dataplane/transport/keys.h"
#include "proto/control.pb.h"

namespace weft {

inline void ReadKeys(const control::Keys& message, DomainKeys& keys) {
  for (int slot = 0; slot < std::min(message.slots_size(), 2); ++slot) {
    keys.accepted[slot] = message.slots(slot).size() == keys.keys[slot].size();
    if (keys.accepted[slot]) std::ranges::copy(message.slots(slot), keys.keys[slot].begin());
  }
  keys.sending = message.sending() % 2;
  keys.rotate_after = message.rotate_after();
}

}  // namespace weft
