#pragma once

#include <span>

#include "proto/bytes.h"
#include "proto/reduction.h"

namespace weft {

// One aggregator's part of a reduction. Between aggregators the values travel as partials, which
// have not been rounded or divided yet.
struct FoldStep {
  DataType type{};
  ReduceOp op{};
  uint32_t ranks = 0;          // Of the whole group. An average divides by it.
  bool from_partials = false;  // If not, the inputs are elements,
  bool to_partials = false;    // and so is the output. Never both.
};

// The size of one partial, which is never less than ElementBytes. It needs a reduction that has
// one.
size_t PartialBytes(DataType type, ReduceOp op);

// Reduces `count` values of each of 1 to 256 inputs, one position at a time and in order, starting
// from the first input's value, by the rules of docs/collectives.md. No buffer need be aligned, and
// the caller's rounding and flush-to-zero modes make no difference. Any bytes are safe as input.
void Fold(const FoldStep& step, std::span<const uint8_t* const> inputs, size_t count, uint8_t* out);

}  // namespace weft
