// What the vector kernels look like from outside.
#pragma once

#include <span>

#include "dataplane/collective/fold.h"

namespace weft {

inline constexpr size_t kMaxFoldInputs = 256;

struct KernelTask {
  const FoldStep* step = nullptr;
  std::span<const uint8_t* const> inputs;
  size_t first = 0;  // The index in the inputs of the first value to write to `out`.
  size_t count = 0;
  uint8_t* out = nullptr;
};

struct Kernel {
  // It takes only whole blocks. True if it left any value for a LongAccumulator, as a NaN.
  bool (*run_blocks)(const KernelTask&) = nullptr;
  uint16_t block = 0;  // In values, and a power of two.
  uint8_t in_bytes = 0;
  uint8_t out_bytes = 0;

  // Takes any count, and touches no byte beyond it.
  bool Run(const KernelTask& task) const;
};

struct KernelPlan {
  Kernel fold;    // From the inputs to accumulators.
  Kernel finish;  // From one input of accumulators to elements, unless they are the same.
};

// For this CPU's widest vectors.
KernelPlan PlanOf(const FoldStep& step);

// Whether 256 values of a float type can add up to more bits than a float64 has.
constexpr bool NeedsLongAccumulator(DataType type) { return InfoOf(type)->exponent_bits > 5; }

}  // namespace weft
