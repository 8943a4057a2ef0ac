#include "dataplane/collective/fold.h"

#include <bit>
#include <cmath>

#include "dataplane/collective/float_mode.h"
#include "dataplane/collective/kernels/kernel.h"
#include "dataplane/collective/kernels/long_accumulator.h"

namespace weft {
namespace {

using enum DataType;

static_assert(std::endian::native == std::endian::little, "Values are folded as they arrive");

// Accumulators wait here between two kernels. It is small enough to stay in the L1 cache.
struct alignas(64) Tile {
  std::array<double, 1024> doubles;

  uint8_t* bytes() { return reinterpret_cast<uint8_t*>(doubles.data()); }
};

// Calls visit(part, tile) for each part of the task, whose output is the tile.
template <typename Visit>
void ForEachTile(const KernelTask& task, size_t accumulator_bytes, Visit visit) {
  Tile tile;
  const size_t most = sizeof tile / accumulator_bytes;
  for (size_t first = 0; first < task.count; first += most) {
    visit({task.step, task.inputs, first, std::min(most, task.count - first), tile.bytes()}, tile);
  }
}

void Finish(const Kernel& finish, const KernelTask& part, uint8_t* out) {
  const uint8_t* const accumulators = part.out;
  finish.Run({part.step, {&accumulators, 1}, 0, part.count, out + part.first * finish.out_bytes});
}

template <DataType kType>
double LoadElement(const uint8_t* elements, size_t index) {
  constexpr size_t kBytes = InfoOf(kType)->bytes;
  // A bfloat16 is the upper half of a float32.
  std::conditional_t<kType == kFloat64, double, float> value = 0;
  std::memcpy(reinterpret_cast<uint8_t*>(&value) + sizeof value - kBytes, elements + index * kBytes,
              kBytes);
  return value;
}

template <DataType kType>
void AddInputs(const KernelTask& task, size_t index, LongAccumulator<kType>& total) {
  for (const uint8_t* input : task.inputs) {
    if (task.step->from_partials) {
      total.AddPartial(input + index * total.kPartialBytes);
    } else {
      total.Add(LoadElement<kType>(input, index));
    }
  }
}

// An exact sum of a type whose range is too wide for the kernel alone.
template <DataType kType>
void FoldLongSums(const KernelPlan& plan, const KernelTask& task) {
  // The kernel gives a float64 sum an excess, after it.
  constexpr size_t kStride = kType == kFloat64 ? 2 : 1;
  const FoldStep& step = *task.step;
  ForEachTile(task, plan.finish.in_bytes, [&](const KernelTask& part, Tile& tile) {
    const bool left_some = step.from_partials || plan.fold.Run(part);
    for (size_t i = 0; i < part.count && (left_some || step.to_partials); ++i) {
      double* sum = &tile.doubles[i * kStride];
      const bool left = step.from_partials || std::isnan(sum[0]);
      if (!left && !step.to_partials) continue;
      LongAccumulator<kType> total;
      if (left) {
        AddInputs(task, part.first + i, total);
      } else {
        total.Add(sum[0]);
        if (kStride == 2) total.Add(-sum[1]);
      }
      if (step.to_partials) {
        total.StorePartial(task.out + (part.first + i) * total.kPartialBytes);
      } else {
        sum[0] = total.Sum();
        if (kStride == 2) sum[1] = 0;
      }
    }
    if (!step.to_partials) Finish(plan.finish, part, task.out);
  });
}

}  // namespace

size_t PartialBytes(DataType type, ReduceOp op) {
  using enum ReduceOp;
  const size_t element = ElementBytes(type, op);
  if (!InfoOf(type)->is_float()) return element;
  if (op == kSum || op == kProduct || op == kAverage) return std::max(element, sizeof(float));
  if (op != kExactSum) return element;
  if (type == kBfloat16) return LongAccumulator<kBfloat16>::kPartialBytes;
  if (type == kFloat32) return LongAccumulator<kFloat32>::kPartialBytes;
  return type == kFloat64 ? LongAccumulator<kFloat64>::kPartialBytes : sizeof(double);
}

void Fold(const FoldStep& step, std::span<const uint8_t* const> inputs, size_t count,
          uint8_t* out) {
  // So few of these add up exactly in float32, which is faster.
  if (step.op == ReduceOp::kExactSum && step.type == kFloat8E4m3 && inputs.size() <= 64 &&
      !step.from_partials && !step.to_partials) {
    return Fold({step.type, ReduceOp::kSum, step.ranks}, inputs, count, out);
  }
  const DefaultFloatMode mode;
  const KernelPlan plan = PlanOf(step);
  const KernelTask task = {&step, inputs, 0, count, out};
  if (step.op == ReduceOp::kExactSum) {
    if (step.type == kBfloat16) return FoldLongSums<kBfloat16>(plan, task);
    if (step.type == kFloat32) return FoldLongSums<kFloat32>(plan, task);
    if (step.type == kFloat64) return FoldLongSums<kFloat64>(plan, task);
  }
  if (step.to_partials || plan.finish.run_blocks == nullptr) {
    plan.fold.Run(task);
    return;
  }
  ForEachTile(task, plan.finish.in_bytes, [&](const KernelTask& part, Tile& /*tile*/) {
    plan.fold.Run(part);
    Finish(plan.finish, part, out);
  });
}

}  // namespace weft
