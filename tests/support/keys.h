#pragma once

#include "dataplane/transport/keys.h"

namespace weft::test {

// A key's generation picks its slot.
inline DomainKeys::Key KeyOf(uint32_t sdi, uint32_t generation) {
  DomainKeys::Key key;
  for (size_t i = 0; i < key.size(); ++i) key[i] = 7 * i + (i % 2 == 0 ? sdi : generation);
  return key;
}

// A rotation takes three steps: the next key is accepted, it is used, and the last is dropped.
inline DomainKeys KeysAt(uint32_t sdi, uint32_t step = 0) {
  const uint32_t oldest = step / 3;
  const uint32_t newest = (step + 2) / 3;
  DomainKeys keys{.sending = static_cast<uint8_t>((step + 1) / 3 % 2)};
  for (const uint32_t generation : {oldest, newest}) {
    keys.keys[generation % 2] = KeyOf(sdi, generation);
    keys.accepted[generation % 2] = true;
  }
  return keys;
}

}  // namespace weft::test
