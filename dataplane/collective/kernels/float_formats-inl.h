// Conversions between each float type and its accumulator.

// Highway includes this once for each instruction set.
#if defined(WEFT_KERNELS_FLOAT_FORMATS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_KERNELS_FLOAT_FORMATS_INL_H_
#undef WEFT_KERNELS_FLOAT_FORMATS_INL_H_
#else
#define WEFT_KERNELS_FLOAT_FORMATS_INL_H_
#endif

#include "dataplane/collective/kernels/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::HWY_NAMESPACE {

using Floats = Vector<float>;
using Doubles = Vector<double>;
using Words = Vector<uint32_t>;

// Neighbouring vectors, so that narrow floats are worked on at full width.
template <typename Lane>
struct Two {
  Vector<Lane> low;
  Vector<Lane> high;
};

template <DataType kType>
struct Format {
  static constexpr FloatLayout kLayout{kType};
  static constexpr size_t kBytes = InfoOf(kType)->bytes;
  using Accumulator = std::conditional_t<kType == DataType::kFloat64, double, float>;
  static constexpr size_t kValuesInTwo = 2 * kVectorBytes / sizeof(Accumulator);
};

template <typename V>
HWY_INLINE V WithCanonicalNan(V values) {
  using Lane = hn::TFromV<V>;
  constexpr FloatLayout kLayout(sizeof(Lane) == 4 ? DataType::kFloat32 : DataType::kFloat64);
  const V nan = As<Lane>(All(static_cast<hwy::MakeUnsigned<Lane>>(kLayout.nan())));
  return hn::IfThenElse(hn::IsNaN(values), nan, values);
}

template <typename Lane>
HWY_INLINE void StoreCanonical(const Two<Lane>& values, uint8_t* to) {
  StoreBytes(WithCanonicalNan(values.low), to);
  StoreBytes(WithCanonicalNan(values.high), to + kVectorBytes);
}

#if HWY_TARGET <= HWY_AVX2 || HWY_TARGET == HWY_NEON
inline constexpr bool kConvertsFloat16 = true;
#else
// Highway's emulation truncates and knows no infinity.
inline constexpr bool kConvertsFloat16 = false;
#endif

template <typename HalfVector>
HWY_INLINE Floats WidenFloat16(HalfVector bits) {
  if constexpr (kConvertsFloat16) {
    return hn::PromoteTo(Tag<float>(), hn::BitCast(hn::Rebind<hwy::float16_t, Tag<float>>(), bits));
  } else {
    const Words high = hn::ShiftLeft<16>(hn::PromoteTo(Tag<uint32_t>(), bits));
    const Words sign = hn::And(high, All(0x80000000U));
    const Floats scaled = hn::Mul(As<float>(hn::ShiftRight<3>(hn::Xor(high, sign))), All(0x1p112F));
    const Floats special =
        hn::IfThenElseZero(hn::Ge(scaled, All(0x1p16F)), As<float>(All(0x7f800000U)));
    return hn::Or(hn::Or(scaled, special), As<float>(sign));
  }
}

HWY_INLINE Two<float> WidenFloat16s(Vector<uint16_t> bits) {
  const hn::Half<Tag<uint16_t>> half;
  return {WidenFloat16(hn::LowerHalf(half, bits)), WidenFloat16(hn::UpperHalf(half, bits))};
}

template <DataType kType>
HWY_INLINE Two<typename Format<kType>::Accumulator> Widen(const uint8_t* from) {
  using Lane = typename Format<kType>::Accumulator;
  if constexpr (Format<kType>::kBytes >= 4) {
    return {LoadAs<Lane>(from), LoadAs<Lane>(from + kVectorBytes)};
  } else if constexpr (kType == DataType::kBfloat16) {
    return {As<float>(hn::ShiftLeft<16>(LoadWidened<uint16_t>(from))),
            As<float>(hn::ShiftLeft<16>(LoadWidened<uint16_t>(from + kVectorBytes / 2)))};
  } else if constexpr (kType == DataType::kFloat16) {
    const hn::Half<Tag<uint8_t>> bytes;
    const hn::Half<Tag<uint16_t>> half;
    return {WidenFloat16(hn::BitCast(half, hn::LoadU(bytes, from))),
            WidenFloat16(hn::BitCast(half, hn::LoadU(bytes, from + kVectorBytes / 2)))};
  } else if constexpr (kType == DataType::kFloat8E5m2) {
    return WidenFloat16s(hn::ShiftLeft<8>(LoadWidened<uint8_t>(from)));
  } else {
    // As a float16 whose top exponent bit is clear, it has 1/256 of its value. That bit starts as
    // a copy of the sign, and only a NaN carries into it, which makes a float16 NaN.
    const Vector<uint16_t> moved = As<uint16_t>(hn::ShiftLeft<7>(LoadWidened<int8_t>(from)));
    const Vector<uint16_t> next = hn::Add(moved, All<uint16_t>(0x80));
    const Two<float> scaled = WidenFloat16s(hn::Xor(moved, hn::And(next, All<uint16_t>(0x4000))));
    return {hn::Mul(scaled.low, All(256.0F)), hn::Mul(scaled.high, All(256.0F))};
  }
}

// The nearest encodings, ties to even, of a type narrower than float32.
template <DataType kType>
HWY_INLINE Words Round(Floats values) {
  constexpr FloatLayout kLayout(kType);
  constexpr int kDropped = 23 - kLayout.fraction_bits;
  if constexpr (kType == DataType::kBfloat16) {
    const Words bits = As<uint32_t>(WithCanonicalNan(values));
    const Words odd = hn::And(hn::ShiftRight<kDropped>(bits), All(1U));
    return hn::ShiftRight<kDropped>(hn::Add(bits, hn::Add(odd, All(0x7fffU))));
  } else {
    constexpr uint32_t kLeastNormal = (127 + 1 - kLayout.bias) << 23;
    constexpr uint32_t kOverflow = kLayout.has_infinity ? kLayout.last_number() : kLayout.nan();
    constexpr auto kLimit =
        std::bit_cast<float>(kLeastNormal - (1 << 23) + (kOverflow << kDropped));
    const Floats size = hn::Min(hn::Abs(values), All(kLimit));
    const Floats binade =
        hn::Max(hn::And(size, As<float>(All(0x7f800000U))), As<float>(All(kLeastNormal)));
    // Adding a power of two whose last bit is one step of the binade makes the FPU round.
    const Words shifter = hn::Add(As<uint32_t>(binade), All<uint32_t>(kDropped << 23));
    const Words steps = hn::Sub(As<uint32_t>(hn::Add(size, As<float>(shifter))), shifter);
    const Words bits =
        hn::Add(steps, hn::ShiftRight<kDropped>(hn::Sub(As<uint32_t>(binade), All(kLeastNormal))));
    const Words sign =
        hn::ShiftRight<32 - kLayout.bits>(hn::And(As<uint32_t>(values), All(0x80000000U)));
    auto is_nan = hn::RebindMask(Tag<uint32_t>(), hn::IsNaN(values));
    if constexpr (!kLayout.has_infinity) is_nan = hn::Or(is_nan, hn::Eq(bits, All(kOverflow)));
    return hn::IfThenElse(is_nan, All<uint32_t>(kLayout.nan()), hn::Or(bits, sign));
  }
}

template <DataType kType>
HWY_INLINE void StoreRounded(const Two<typename Format<kType>::Accumulator>& values, uint8_t* to) {
  if constexpr (Format<kType>::kBytes >= 4) {
    StoreCanonical(values, to);
  } else if constexpr (kType == DataType::kFloat16 && kConvertsFloat16) {
    const hn::Rebind<hwy::float16_t, Tag<float>> half;
    StoreBytes(hn::DemoteTo(half, WithCanonicalNan(values.low)), to);
    StoreBytes(hn::DemoteTo(half, WithCanonicalNan(values.high)), to + kVectorBytes / 2);
  } else {
    const Vector<int16_t> bits =
        hn::ConcatEven(Tag<int16_t>(), As<int16_t>(Round<kType>(values.high)),
                       As<int16_t>(Round<kType>(values.low)));
    if constexpr (Format<kType>::kBytes == 2) {
      StoreBytes(bits, to);
    } else {
      StoreBytes(hn::DemoteTo(hn::Half<Tag<uint8_t>>(), bits), to);
    }
  }
}

}  // namespace weft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
