// The one loop that every kernel runs, and shorthand for vectors.

// Highway includes this once for each instruction set.
#if defined(WEFT_KERNELS_LOOP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_KERNELS_LOOP_INL_H_
#undef WEFT_KERNELS_LOOP_INL_H_
#else
#define WEFT_KERNELS_LOOP_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "dataplane/collective/kernels/kernel.h"
#include "dataplane/collective/kernels/number_layout.h"

HWY_BEFORE_NAMESPACE();
namespace weft::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Lane>
using Tag = hn::ScalableTag<Lane>;
template <typename Lane>
using Vector = hn::Vec<Tag<Lane>>;
inline constexpr size_t kVectorBytes = sizeof(Vector<uint8_t>);
template <typename Lane>
inline constexpr int kBitsOf = 8 * sizeof(Lane);

template <typename Lane, typename V>
HWY_INLINE Vector<Lane> As(V vector) {
  return hn::BitCast(Tag<Lane>(), vector);
}

template <typename Lane>
HWY_INLINE Vector<Lane> All(Lane value) {
  return hn::Set(Tag<Lane>(), value);
}

template <typename Lane>
HWY_INLINE Vector<Lane> LoadAs(const uint8_t* from) {
  return As<Lane>(hn::LoadU(Tag<uint8_t>(), from));
}

// Half a vector of Narrow, each widened to twice its size.
template <typename Narrow>
HWY_INLINE Vector<hwy::MakeWide<Narrow>> LoadWidened(const uint8_t* from) {
  const auto bytes = hn::LoadU(hn::Half<Tag<uint8_t>>(), from);
  return hn::PromoteTo(Tag<hwy::MakeWide<Narrow>>(), hn::BitCast(hn::Half<Tag<Narrow>>(), bytes));
}

template <typename V>
HWY_INLINE void StoreBytes(V vector, uint8_t* to) {
  const hn::Repartition<uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, to);
}

// Writes two vectors' worth: a[0], b[0], a[1], b[1] and so on.
template <typename V>
HWY_INLINE void StoreAlternately(V a, V b, uint8_t* to) {
  const hn::DFromV<V> tag;
  hn::StoreInterleaved2(a, b, tag, reinterpret_cast<hn::TFromV<V>*>(to));
}

// A reducer is made from the FoldStep and the fan-in. It folds kValues values from each input into
// a State: Start, Add for each further input, then Store.
template <size_t kCount, size_t kIn, size_t kOut, size_t kAtOnce>
struct ReducerShape {
  static constexpr size_t kValues = kCount, kInBytes = kIn, kOutBytes = kOut;
  // So many States advance together, so that their chains of operations overlap.
  static constexpr size_t kStates = kAtOnce;

  ReducerShape(const FoldStep& /*step*/, size_t /*fan_in*/) {}
  bool left_some() const { return false; }
};

// A vector in, and a vector out.
template <typename Lane, size_t kAtOnce = 4>
using LaneShape = ReducerShape<kVectorBytes / sizeof(Lane), sizeof(Lane), sizeof(Lane), kAtOnce>;

template <typename Reducer>
bool RunBlocks(const KernelTask& task) {
  constexpr size_t kIn = Reducer::kValues * Reducer::kInBytes;
  constexpr size_t kOut = Reducer::kValues * Reducer::kOutBytes;
  const std::span<const uint8_t* const> inputs = task.inputs;
  const size_t end = (task.first + task.count) * Reducer::kInBytes;
  uint8_t* out = task.out;
  Reducer reducer(*task.step, inputs.size());
  for (size_t at = task.first * Reducer::kInBytes; at < end; at += Reducer::kStates * kIn) {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array loses the target.
    typename Reducer::State states[Reducer::kStates];
#pragma GCC unroll 4
    for (size_t s = 0; s < Reducer::kStates; ++s)
      states[s] = reducer.Start(inputs[0] + at + s * kIn);
    if constexpr (requires { &Reducer::Add; }) {
      for (size_t i = 1; i < inputs.size(); ++i) {
        const uint8_t* from = inputs[i] + at;
#pragma GCC unroll 4
        for (size_t s = 0; s < Reducer::kStates; ++s) reducer.Add(states[s], from + s * kIn);
      }
    }
#pragma GCC unroll 4
    for (size_t s = 0; s < Reducer::kStates; ++s) reducer.Store(states[s], out + s * kOut);
    out += Reducer::kStates * kOut;
  }
  return reducer.left_some();
}

template <typename Reducer>
inline constexpr Kernel kKernel = {RunBlocks<Reducer>, Reducer::kStates* Reducer::kValues,
                                   Reducer::kInBytes, Reducer::kOutBytes};

}  // namespace weft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
