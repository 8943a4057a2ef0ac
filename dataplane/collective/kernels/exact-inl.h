// Exact sums in float64 arithmetic, for values that are close enough in size.

// Highway includes this once for each instruction set.
#if defined(WEFT_KERNELS_EXACT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_KERNELS_EXACT_INL_H_
#undef WEFT_KERNELS_EXACT_INL_H_
#else
#define WEFT_KERNELS_EXACT_INL_H_
#endif

#include "dataplane/collective/kernels/float_formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::HWY_NAMESPACE {

// Watches the exponents that each lane of a sum has taken in. It works on 32-bit lanes, which every
// CPU can compare; of a float64 only the upper one counts.
template <typename Lane>
struct ExponentRange {
  using Bits = hwy::MakeUnsigned<Lane>;
  static constexpr FloatLayout kLayout{sizeof(Lane) == 4 ? DataType::kFloat32 : DataType::kFloat64};

  static HWY_INLINE ExponentRange Of(Vector<Lane> values) {
    const Vector<Bits> size = As<Bits>(hn::Abs(values));
    // Taking 1 away wraps a zero, which has no bits to lose, to the top.
    return {As<uint32_t>(size), As<uint32_t>(hn::Sub(size, All<Bits>(1)))};
  }
  HWY_INLINE void Add(Vector<Lane> values) {
    const ExponentRange next = Of(values);
    top = hn::Max(top, next.top);
    bottom = hn::Min(bottom, next.bottom);
  }
  // All ones, which is a NaN, where the exponents differ by more than `span`, or the sum might not
  // be finite. Elsewhere 0.
  HWY_INLINE Vector<Lane> Beyond(int span) const {
    using Signed = hwy::MakeSigned<Lane>;
    const Vector<Signed> high = As<Signed>(hn::ShiftRight<kLayout.fraction_bits>(As<Bits>(top)));
    const Vector<Signed> low = As<Signed>(hn::ShiftRight<kLayout.fraction_bits>(As<Bits>(bottom)));
    const Vector<Signed> spare = hn::Sub(hn::Add(low, All<Signed>(span)), high);
    const Vector<Signed> headroom = hn::Sub(All<Signed>(2 * kLayout.bias - 10), high);
    return As<Lane>(hn::BroadcastSignBit(hn::Or(spare, headroom)));
  }

  Words top;
  Words bottom;
};

template <typename V>
HWY_INLINE bool AnyNan(V values) {
  return !hn::AllFalse(hn::DFromV<V>(), hn::IsNaN(values));
}

HWY_INLINE Two<double> ToDoubles(Floats values) {
  const hn::Half<Tag<float>> half;
  return {hn::PromoteTo(Tag<double>(), hn::LowerHalf(half, values)),
          hn::PromoteTo(Tag<double>(), hn::UpperHalf(half, values))};
}

// Sums of up to 32-bit floats, each into one float64.
template <DataType kType>
class WideSum : public ReducerShape<Format<kType>::kValuesInTwo, Format<kType>::kBytes, 8, 1> {
 public:
  struct Half {
    Two<double> sums;
    ExponentRange<float> range;
  };
  struct State {
    Half low;
    Half high;
  };

  // The significand, the span and the carries must fit in 53 bits.
  HWY_INLINE WideSum(const FoldStep& step, size_t fan_in)
      : WideSum::ReducerShape(step, fan_in),
        span_(52 - Format<kType>::kLayout.fraction_bits - std::bit_width(fan_in - 1)) {}

  HWY_INLINE State Start(const uint8_t* from) const {
    const Two<float> values = Widen<kType>(from);
    return {{ToDoubles(values.low), ExponentRange<float>::Of(values.low)},
            {ToDoubles(values.high), ExponentRange<float>::Of(values.high)}};
  }
  HWY_INLINE void Add(State& state, const uint8_t* from) const {
    const Two<float> values = Widen<kType>(from);
    AddHalf(state.low, values.low);
    AddHalf(state.high, values.high);
  }
  HWY_INLINE void Store(const State& state, uint8_t* to) {
    StoreHalf(state.low, to);
    StoreHalf(state.high, to + 2 * kVectorBytes);
  }
  bool left_some() const { return left_some_; }

 private:
  static HWY_INLINE void AddHalf(Half& half, Floats values) {
    const Two<double> wide = ToDoubles(values);
    half.sums = {hn::Add(half.sums.low, wide.low), hn::Add(half.sums.high, wide.high)};
    half.range.Add(values);
  }
  HWY_INLINE void StoreHalf(const Half& half, uint8_t* to) {
    Two<double> sums = half.sums;
    if constexpr (NeedsLongAccumulator(kType)) {
      const Floats beyond = half.range.Beyond(span_);
      if (HWY_UNLIKELY(AnyNan(beyond))) {
        const Two<double> marks = ToDoubles(beyond);
        sums = {hn::Or(sums.low, marks.low), hn::Or(sums.high, marks.high)};
        left_some_ = true;
      }
    }
    StoreCanonical(sums, to);
  }

  int span_;
  bool left_some_ = false;
};

// Sums of float64, each into two: the sum as the FPU rounded it, and by how much that is too high.
class CompensatedSum : public ReducerShape<kVectorBytes / 8, 8, 16, 2> {
 public:
  struct State {
    Doubles sum;
    Doubles excess;
    ExponentRange<double> range;
  };

  // The excess must never be rounded itself. Both its terms and their number grow with the fan-in.
  HWY_INLINE CompensatedSum(const FoldStep& step, size_t fan_in)
      : ReducerShape(step, fan_in), span_(52 - 2 * std::bit_width(fan_in - 1)) {}

  HWY_INLINE State Start(const uint8_t* from) const {
    const Doubles values = LoadAs<double>(from);
    return {values, All(0.0), ExponentRange<double>::Of(values)};
  }
  // Knuth's two-sum.
  HWY_INLINE void Add(State& state, const uint8_t* from) const {
    const Doubles values = LoadAs<double>(from);
    const Doubles sum = hn::Add(state.sum, values);
    const Doubles taken = hn::Sub(sum, state.sum);
    const Doubles lost = hn::Add(hn::Sub(state.sum, hn::Sub(sum, taken)), hn::Sub(values, taken));
    state.sum = sum;
    state.excess = hn::Sub(state.excess, lost);
    state.range.Add(values);
  }
  HWY_INLINE void Store(const State& state, uint8_t* to) {
    const Doubles beyond = state.range.Beyond(span_);
    left_some_ |= AnyNan(beyond);
    StoreAlternately(hn::Or(state.sum, beyond), state.excess, to);
  }
  bool left_some() const { return left_some_; }

 private:
  int span_;
  bool left_some_ = false;
};

// Rounds what the two above make, once.
template <DataType kType>
struct ExactFinish : ReducerShape<Format<kType>::kValuesInTwo, kType == DataType::kFloat64 ? 16 : 8,
                                  Format<kType>::kBytes, 1> {
  using ExactFinish::ReducerShape::ReducerShape;
  using Lane = typename Format<kType>::Accumulator;
  using State = Two<Lane>;

  HWY_INLINE State Start(const uint8_t* from) const {
    return {Narrow(from), Narrow(from + 2 * kVectorBytes)};
  }
  HWY_INLINE void Store(const State& state, uint8_t* to) const { StoreRounded<kType>(state, to); }

 private:
  static HWY_INLINE Vector<Lane> Narrow(const uint8_t* from) {
    const Doubles low = LoadAs<double>(from), high = LoadAs<double>(from + kVectorBytes);
    if constexpr (kType == DataType::kFloat64) {
      return hn::Sub(hn::ConcatEven(Tag<double>(), high, low),
                     hn::ConcatOdd(Tag<double>(), high, low));
    } else {
      return hn::Combine(Tag<float>(), ToFloats(high), ToFloats(low));
    }
  }
  static HWY_INLINE auto ToFloats(Doubles sums) {
    if constexpr (kType != DataType::kFloat32) {
      // Rounding to odd leaves the next rounding the same as if it were the only one.
      const Vector<uint64_t> bits = As<uint64_t>(sums), dropped = All<uint64_t>((1 << 29) - 1);
      sums =
          As<double>(hn::AndNot(dropped, hn::Or(bits, hn::Add(hn::And(bits, dropped), dropped))));
    }
    return hn::DemoteTo(hn::Half<Tag<float>>(), sums);
  }
};

}  // namespace weft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
