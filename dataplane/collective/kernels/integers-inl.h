// Integer arithmetic and logic, on unsigned lanes: signed values wrap to the same bits.

// Highway includes this once for each instruction set.
#if defined(WEFT_KERNELS_INTEGERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_KERNELS_INTEGERS_INL_H_
#undef WEFT_KERNELS_INTEGERS_INL_H_
#else
#define WEFT_KERNELS_INTEGERS_INL_H_
#endif

#include "dataplane/collective/kernels/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::HWY_NAMESPACE {

template <ReduceOp kOp, typename V>
HWY_INLINE V Combine(V a, V b) {
  using enum ReduceOp;
  if constexpr (kOp == kSum) {
    return hn::Add(a, b);
  } else if constexpr (kOp == kBitOr || kOp == kLogicalOr) {
    return hn::Or(a, b);
  } else if constexpr (kOp == kBitAnd || kOp == kLogicalAnd) {
    return hn::And(a, b);
  } else if constexpr (kOp == kBitXor || kOp == kLogicalXor) {
    return hn::Xor(a, b);
  } else if constexpr (sizeof(hn::TFromV<V>) > 1) {
    return hn::Mul(a, b);
  } else {
    // x86 multiplies no bytes, so the even and the odd ones go through 16-bit lanes.
    const Vector<uint16_t> x = As<uint16_t>(a), y = As<uint16_t>(b), low = All<uint16_t>(0xff);
    const Vector<uint16_t> odd = hn::Mul(hn::AndNot(low, x), hn::ShiftRight<8>(y));
    return As<uint8_t>(hn::OrAnd(odd, hn::Mul(x, y), low));
  }
}

template <typename Lane, ReduceOp kOp>
struct IntegerFold : LaneShape<Lane> {
  using LaneShape<Lane>::LaneShape;
  using State = Vector<Lane>;

  HWY_INLINE State Start(const uint8_t* from) const {
    using enum ReduceOp;
    const State value = LoadAs<Lane>(from);
    if constexpr (kOp != kLogicalOr && kOp != kLogicalAnd && kOp != kLogicalXor) return value;
    return hn::IfThenZeroElse(hn::Eq(value, All<Lane>(0)), All<Lane>(1));
  }
  HWY_INLINE void Add(State& state, const uint8_t* from) const {
    state = Combine<kOp>(state, Start(from));
  }
  HWY_INLINE void Store(State state, uint8_t* to) const { StoreBytes(state, to); }
};

// Divides sums by the rank count, toward zero. No vector unit divides integers, so it multiplies
// by a reciprocal that is exact for every dividend (Granlund and Montgomery's method).
template <typename Lane>
class IntegerAverage : public LaneShape<Lane, 1> {
 public:
  using State = Vector<Lane>;

  HWY_INLINE IntegerAverage(const FoldStep& step, size_t fan_in)
      : LaneShape<Lane, 1>(step, fan_in) {
    // From 2^bits up, every divisor gives 0.
    const uint64_t divisor =
        std::clamp<uint64_t>(step.ranks, 1, uint64_t{1} << std::min(kBitsOf<Lane>, 32));
    const auto width = static_cast<int>(std::bit_width(divisor - 1));
    const __uint128_t excess = (uint64_t{1} << width) - divisor;
    reciprocal_ = All(static_cast<Lane>((excess << kBitsOf<Lane>) / divisor + 1));
    signs_ = All(static_cast<Lane>(IsSignedInteger(step.type) ? -1 : 0));
    first_shift_ = std::min(width, 1);
    second_shift_ = width - first_shift_;
  }

  HWY_INLINE State Start(const uint8_t* from) const { return LoadAs<Lane>(from); }
  HWY_INLINE void Store(State sum, uint8_t* to) const {
    const State sign =
        hn::And(As<Lane>(hn::BroadcastSignBit(As<hwy::MakeSigned<Lane>>(sum))), signs_);
    const State size = hn::Sub(hn::Xor(sum, sign), sign);
    const State high = HighProduct(size, reciprocal_);
    const State quotient = hn::ShiftRightSame(
        hn::Add(high, hn::ShiftRightSame(hn::Sub(size, high), first_shift_)), second_shift_);
    StoreBytes(hn::Sub(hn::Xor(quotient, sign), sign), to);
  }

 private:
  static constexpr int kHalf = kBitsOf<Lane> / 2;

  static HWY_INLINE State Low(State v) { return hn::And(v, All<Lane>((Lane{1} << kHalf) - 1)); }
  static HWY_INLINE State High(State v) { return hn::ShiftRight<kHalf>(v); }
  static HWY_INLINE State MultiplyAdd(State a, State b, State c) {
    return hn::Add(Combine<ReduceOp::kProduct>(a, b), c);
  }
  // The upper half of the double-width product.
  static HWY_INLINE State HighProduct(State a, State b) {
    const State lowest = Combine<ReduceOp::kProduct>(Low(a), Low(b));
    const State across = MultiplyAdd(High(a), Low(b), High(lowest));
    const State middle = MultiplyAdd(Low(a), High(b), Low(across));
    return MultiplyAdd(High(a), High(b), hn::Add(High(across), High(middle)));
  }

  State reciprocal_;
  State signs_;
  int first_shift_;
  int second_shift_;
};

}  // namespace weft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
