#pragma once

#include "proto/bytes.h"

namespace weft {

// Copies past the cache, for an output too large to stay there: its old bytes are never read, and
// it pushes no packets out. Another thread may read them only after FinishStreaming.
void StreamCopy(Bytes from, uint8_t* to);
void FinishStreaming();

}  // namespace weft
