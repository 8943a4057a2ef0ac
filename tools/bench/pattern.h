#pragma once

#include <vector>

#include "proto/bytes.h"
#include "proto/reduction.h"

namespace weft::bench {

// Test tensors and their reduction, worked out in integers with no code of the product's.
//
// The values are whole numbers small enough for every partial sum to be exact in float32, so a peer
// that adds in another order must give the same bits. They repeat with a prime period, which makes
// checking fast and still shows a misplaced chunk.
class Pattern {
 public:
  Pattern(DataType type, ReduceOp op, int ranks, uint32_t salt);

  void FillInput(int rank, MutableBytes tensor) const;
  // How many elements differ from the expected result.
  uint64_t CountWrong(Bytes tensor) const;

 private:
  int32_t Value(int rank, size_t index) const;
  void Append(int32_t value, std::vector<uint8_t>& out) const;

  DataType type_;
  uint32_t salt_;
  std::vector<uint8_t> expected_;
};

}  // namespace weft::bench
