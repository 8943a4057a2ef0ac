// Highway compiles this file once for each instruction set and picks one at run time.
#include "dataplane/collective/fold.h"

#include <array>
#include <limits>

#include "dataplane/collective/float_mode.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dataplane/collective/fold.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Lane>
using Vector = hn::Vec<hn::ScalableTag<Lane>>;
using Words = Vector<uint32_t>;
using Floats = Vector<float>;
constexpr size_t kVectorBytes = sizeof(Words);

template <typename Lane, typename V>
HWY_INLINE Vector<Lane> As(V vector) {
  return hn::BitCast(hn::ScalableTag<Lane>(), vector);
}

template <typename Lane>
HWY_INLINE Vector<Lane> All(Lane value) {
  return hn::Set(hn::ScalableTag<Lane>(), value);
}

HWY_INLINE Vector<uint8_t> LoadBytes(const uint8_t* from) {
  return hn::LoadU(hn::ScalableTag<uint8_t>(), from);
}

HWY_INLINE Words CanonicalBits(Floats sums) {
  return As<uint32_t>(hn::IfThenElse(hn::IsNaN(sums), As<float>(All(0x7fc00000U)), sums));
}

// A reducer folds one vector of bytes from each input: Start, Add for each further input, Finish.

template <ReduceOp kOp, typename V>
HWY_INLINE V CombineIntegers(V a, V b) {
  if constexpr (kOp == ReduceOp::kSum) return hn::Add(a, b);
  if constexpr (kOp == ReduceOp::kMin) return hn::Min(a, b);
  if constexpr (kOp == ReduceOp::kMax) return hn::Max(a, b);
}

template <typename Lane, ReduceOp kOp>
struct IntegerReducer {
  Vector<Lane> value;

  HWY_INLINE void Start(const uint8_t* from) { value = As<Lane>(LoadBytes(from)); }
  HWY_INLINE void Add(const uint8_t* from) {
    value = CombineIntegers<kOp>(value, As<Lane>(LoadBytes(from)));
  }
  HWY_INLINE Vector<uint8_t> Finish() const { return As<uint8_t>(value); }
};

// A format turns one vector of bytes into kParts vectors of float32, and back.

struct Float32 {
  using Bits = int32_t;
  static constexpr Bits kInfinity = 0x7f800000, kNan = 0x7fc00000;
  static constexpr size_t kParts = 1;

  static HWY_INLINE Floats Widen(const uint8_t* from, size_t /*part*/) {
    return As<float>(LoadBytes(from));
  }
  static HWY_INLINE Words Narrow(const Floats* parts) { return CanonicalBits(parts[0]); }
};

// Its parts are the even and the odd elements, which takes no shuffle.
struct Bfloat16 {
  using Bits = int16_t;
  static constexpr Bits kInfinity = 0x7f80, kNan = 0x7fc0;
  static constexpr size_t kParts = 2;

  static HWY_INLINE Floats Widen(const uint8_t* from, size_t part) {
    const Words pairs = As<uint32_t>(LoadBytes(from));
    return As<float>(part == 0 ? hn::ShiftLeft<16>(pairs) : hn::And(pairs, All(0xffff0000U)));
  }
  // Highway's own narrowing truncates.
  static HWY_INLINE Words Round(Floats sums) {
    const Words bits = CanonicalBits(sums);
    const Words odd = hn::And(hn::ShiftRight<16>(bits), All(1U));
    return hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, All(0x7fffU))));
  }
  static HWY_INLINE Words Narrow(const Floats* parts) {
    return hn::Or(Round(parts[0]), hn::ShiftLeft<16>(Round(parts[1])));
  }
};

struct Float16 {
  using Bits = int16_t;
  static constexpr Bits kInfinity = 0x7c00, kNan = 0x7e00;
  static constexpr size_t kParts = 2;

#if HWY_TARGET <= HWY_AVX2 || HWY_TARGET == HWY_NEON
  // The CPU converts, to nearest even. The parts are the two halves.
  using Halves = hn::Rebind<hwy::float16_t, hn::ScalableTag<float>>;
  using HalfBytes = hn::Repartition<uint8_t, Halves>;

  static HWY_INLINE Floats Widen(const uint8_t* from, size_t part) {
    const auto bytes = hn::LoadU(HalfBytes(), from + part * kVectorBytes / 2);
    return hn::PromoteTo(hn::ScalableTag<float>(), hn::BitCast(Halves(), bytes));
  }
  static HWY_INLINE auto Round(Floats sums) {
    return hn::BitCast(HalfBytes(), hn::DemoteTo(Halves(), As<float>(CanonicalBits(sums))));
  }
  static HWY_INLINE Words Narrow(const Floats* parts) {
    return As<uint32_t>(hn::Combine(hn::ScalableTag<uint8_t>(), Round(parts[1]), Round(parts[0])));
  }
#else
  // Highway's emulation truncates and knows no infinity. The parts are as in Bfloat16.
  static HWY_INLINE Floats Widen(const uint8_t* from, size_t part) {
    const Words high = As<uint32_t>(Bfloat16::Widen(from, part));
    const Words sign = hn::And(high, All(0x80000000U));
    const Floats moved = As<float>(hn::ShiftRight<3>(hn::Xor(high, sign)));
    const Floats scaled = hn::Mul(moved, All(0x1p112F));
    const Floats special =
        hn::IfThenElseZero(hn::Ge(scaled, All(0x1p16F)), As<float>(All(0x7f800000U)));
    return hn::Or(hn::Or(scaled, special), As<float>(sign));
  }
  static HWY_INLINE Words Round(Floats sums) {
    const Floats size = hn::Min(hn::Abs(sums), All(0x1p16F));
    // Adding a power of two that leaves 11 significant bits makes the FPU do the rounding.
    const Floats power = hn::Max(hn::And(size, As<float>(All(0x7f800000U))), All(0x1p-14F));
    const Floats shifter = hn::Mul(power, All(0x1p13F));
    const Floats rounded = hn::Sub(hn::Add(size, shifter), shifter);
    const Words bits = hn::ShiftRight<13>(As<uint32_t>(hn::Mul(rounded, All(0x1p-112F))));
    const Words sign = hn::And(hn::ShiftRight<16>(As<uint32_t>(sums)), All(0x8000U));
    return As<uint32_t>(hn::IfThenElse(hn::IsNaN(sums), As<float>(All(uint32_t{kNan})),
                                       As<float>(hn::Or(bits, sign))));
  }
  static HWY_INLINE Words Narrow(const Floats* parts) {
    return hn::Or(Round(parts[0]), hn::ShiftLeft<16>(Round(parts[1])));
  }
#endif
};

template <typename Format>
struct FloatSum {
  Floats parts[Format::kParts];  // NOLINT(modernize-avoid-c-arrays): std::array loses the target.

  HWY_INLINE void Start(const uint8_t* from) {
    for (size_t i = 0; i < Format::kParts; ++i) parts[i] = Format::Widen(from, i);
  }
  HWY_INLINE void Add(const uint8_t* from) {
    for (size_t i = 0; i < Format::kParts; ++i)
      parts[i] = hn::Add(parts[i], Format::Widen(from, i));
  }
  HWY_INLINE Vector<uint8_t> Finish() const { return As<uint8_t>(Format::Narrow(parts)); }
};

// Compares floats as integers, which orders -0 below +0 on every CPU and needs no widening.
template <typename Format, ReduceOp kOp>
struct FloatExtreme {
  using Bits = typename Format::Bits;
  static constexpr Bits kMagnitude = std::numeric_limits<Bits>::max();

  Vector<Bits> best;
  Vector<Bits> largest_magnitude;

  // Flips the magnitude of negative values. It is its own inverse.
  static HWY_INLINE Vector<Bits> Ordered(Vector<Bits> bits) {
    return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), All(kMagnitude)));
  }
  HWY_INLINE void Start(const uint8_t* from) {
    const Vector<Bits> bits = As<Bits>(LoadBytes(from));
    best = Ordered(bits);
    largest_magnitude = hn::And(bits, All(kMagnitude));
  }
  HWY_INLINE void Add(const uint8_t* from) {
    FloatExtreme next;
    next.Start(from);
    best = CombineIntegers<kOp>(best, next.best);
    largest_magnitude = hn::Max(largest_magnitude, next.largest_magnitude);
  }
  HWY_INLINE Vector<uint8_t> Finish() const {
    const auto is_nan = hn::Gt(largest_magnitude, All(Format::kInfinity));
    return As<uint8_t>(hn::IfThenElse(is_nan, All(Format::kNan), Ordered(best)));
  }
};

template <typename Format, ReduceOp kOp>
using FloatReducer =
    std::conditional_t<kOp == ReduceOp::kSum, FloatSum<Format>, FloatExtreme<Format, kOp>>;

// Folds kVectors at once, so that their chains of additions overlap. `source(i)` is input i.
template <typename Reducer, size_t kVectors, typename Source>
HWY_INLINE void FoldVectors(size_t inputs, Source source, uint8_t* out) {
  Reducer reducers[kVectors];  // NOLINT(modernize-avoid-c-arrays)
  const uint8_t* from = source(0);
#pragma GCC unroll 4
  for (size_t v = 0; v < kVectors; ++v) reducers[v].Start(from + v * kVectorBytes);
  for (size_t i = 1; i < inputs; ++i) {
    from = source(i);
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) reducers[v].Add(from + v * kVectorBytes);
  }
#pragma GCC unroll 4
  for (size_t v = 0; v < kVectors; ++v) {
    hn::StoreU(reducers[v].Finish(), hn::ScalableTag<uint8_t>(), out + v * kVectorBytes);
  }
}

template <typename Reducer>
void FoldWith(std::span<const uint8_t* const> inputs, MutableBytes out) {
  constexpr size_t kUnroll = 4;
  size_t done = 0;
  const auto in_place = [&](size_t i) HWY_ATTR { return inputs[i] + done; };
  for (; done + kUnroll * kVectorBytes <= out.size(); done += kUnroll * kVectorBytes) {
    FoldVectors<Reducer, kUnroll>(inputs.size(), in_place, &out[done]);
  }
  for (; done + kVectorBytes <= out.size(); done += kVectorBytes) {
    FoldVectors<Reducer, 1>(inputs.size(), in_place, &out[done]);
  }
  if (done == out.size()) return;
  std::array<uint8_t, kVectorBytes> tail{};
  const auto padded = [&](size_t i) HWY_ATTR {
    std::memcpy(tail.data(), inputs[i] + done, out.size() - done);
    return tail.data();
  };
  FoldVectors<Reducer, 1>(inputs.size(), padded, tail.data());
  std::memcpy(&out[done], tail.data(), out.size() - done);
}

template <ReduceOp kOp>
void FoldType(DataType type, std::span<const uint8_t* const> inputs, MutableBytes out) {
  switch (type) {
    case DataType::kInt32:
      return FoldWith<IntegerReducer<int32_t, kOp>>(inputs, out);
    case DataType::kFloat32:
      return FoldWith<FloatReducer<Float32, kOp>>(inputs, out);
    case DataType::kBfloat16:
      return FoldWith<FloatReducer<Bfloat16, kOp>>(inputs, out);
    case DataType::kFloat16:
      return FoldWith<FloatReducer<Float16, kOp>>(inputs, out);
  }
}

void FoldOnTarget(DataType type, ReduceOp op, std::span<const uint8_t* const> inputs,
                  MutableBytes out) {
  switch (op) {
    case ReduceOp::kSum:
      return FoldType<ReduceOp::kSum>(type, inputs, out);
    case ReduceOp::kMin:
      return FoldType<ReduceOp::kMin>(type, inputs, out);
    case ReduceOp::kMax:
      return FoldType<ReduceOp::kMax>(type, inputs, out);
  }
}

}  // namespace
}  // namespace weft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft {

HWY_EXPORT(FoldOnTarget);

void Fold(DataType type, ReduceOp op, std::span<const uint8_t* const> inputs, MutableBytes out) {
  const DefaultFloatMode mode;
  HWY_DYNAMIC_DISPATCH(FoldOnTarget)(type, op, inputs, out);
}

}  // namespace weft
#endif
