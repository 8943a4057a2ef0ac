#pragma once

#include <span>

#include "proto/bytes.h"
#include "proto/reduction.h"

namespace weft {

// Reduces `inputs`, each as long as `out`, element by element and in order, starting from the first
// one's value. 16-bit floats accumulate in float32 and are rounded once, to nearest even. Any NaN
// gives the canonical one, -0 is less than +0, and integers wrap. No buffer need be aligned, and
// the caller's rounding and flush-to-zero modes make no difference.
// `type` and `op` must be ones that InfoOf knows.
void Fold(DataType type, ReduceOp op, std::span<const uint8_t* const> inputs, MutableBytes out);

}  // namespace weft
