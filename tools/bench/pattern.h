#pragma once

#include <vector>

#include "proto/bytes.h"
#include "proto/reduction.h"

namespace weft::bench {

// Test tensors and their reduction, worked out with no code of the product's.
//
// Every partial result of up to 256 ranks is exact in the accumulator, so a peer that folds in
// another order must give the same bits. The values repeat with a prime period, which makes
// checking fast and still shows a misplaced chunk.
class Pattern {
 public:
  Pattern(DataType type, ReduceOp op, int ranks, uint32_t salt);

  // `first` is the index of the tensor's first element, here and below.
  void FillInput(int rank, MutableBytes tensor, size_t first = 0) const;
  // How many elements differ from the expected result.
  uint64_t CountWrong(Bytes tensor, size_t first = 0) const;

 private:
  // A float is held as `real`, and an integer as `whole`.
  struct Value {
    int64_t whole = 0;
    double real = 0;
    uint32_t location = 0;
  };

  uint64_t Random(int rank, size_t index) const;
  bool TakesPart(int rank, size_t index) const;
  Value Input(int rank, size_t index) const;
  Value Combine(Value a, Value b) const;
  Value Finish(Value total) const;
  void Append(Value value, std::vector<uint8_t>& out) const;

  DataTypeInfo type_;
  ReduceOp op_;
  int ranks_;
  uint32_t salt_;
  size_t element_bytes_;
  std::vector<uint8_t> expected_;
};

}  // namespace weft::bench
