// min, max, minloc and maxloc. Each looks for the least of some signed keys.

// Highway includes this once for each instruction set.
#if defined(WEFT_KERNELS_EXTREMES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_KERNELS_EXTREMES_INL_H_
#undef WEFT_KERNELS_EXTREMES_INL_H_
#else
#define WEFT_KERNELS_EXTREMES_INL_H_
#endif

#include "dataplane/collective/kernels/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::HWY_NAMESPACE {

// Turns values into keys and back. A value narrower than Lane sits in its upper bits. Comparing
// floats as integers orders -0 below +0 on every CPU, and needs no widening.
template <typename Lane, bool kFloat>
class Keys {
 public:
  HWY_INLINE explicit Keys(const FoldStep& step) {
    const bool greatest = step.op == ReduceOp::kMax || step.op == ReduceOp::kMaxLoc;
    const Lane bias = kFloat || IsSignedInteger(step.type) ? 0 : kLeast;
    flip_ = All<Lane>(greatest ? ~bias : bias);
    if constexpr (kFloat) {
      const FloatLayout layout(step.type);
      const int padding = kBitsOf<Lane> - layout.bits;
      last_number_ = All(static_cast<Lane>(layout.last_number() << padding));
      nan_ = All(static_cast<Lane>(layout.nan() << padding));
    }
  }

  HWY_INLINE Vector<Lane> KeyOf(Vector<Lane> value) const {
    const Vector<Lane> key = hn::Xor(Ordered(value), flip_);
    if constexpr (!kFloat) return key;
    // No number has the least key.
    return hn::IfThenElse(hn::Gt(hn::And(value, All(kMost)), last_number_), All(kLeast), key);
  }
  HWY_INLINE Vector<Lane> ValueOf(Vector<Lane> key) const {
    const Vector<Lane> value = Ordered(hn::Xor(key, flip_));
    if constexpr (!kFloat) return value;
    return hn::IfThenElse(hn::Eq(key, All(kLeast)), nan_, value);
  }

 private:
  static constexpr Lane kLeast = std::numeric_limits<Lane>::min();
  static constexpr Lane kMost = std::numeric_limits<Lane>::max();

  // Flips the magnitude of negative floats. It is its own inverse.
  static HWY_INLINE Vector<Lane> Ordered(Vector<Lane> bits) {
    if constexpr (!kFloat) return bits;
    return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), All(kMost)));
  }

  Vector<Lane> flip_;
  Vector<Lane> last_number_;
  Vector<Lane> nan_;
};

template <typename Lane, bool kFloat>
class Extreme : public LaneShape<Lane> {
 public:
  using State = Vector<Lane>;

  HWY_INLINE Extreme(const FoldStep& step, size_t fan_in)
      : LaneShape<Lane>(step, fan_in), keys_(step) {}

  HWY_INLINE State Start(const uint8_t* from) const { return keys_.KeyOf(LoadAs<Lane>(from)); }
  HWY_INLINE void Add(State& key, const uint8_t* from) const { key = hn::Min(key, Start(from)); }
  HWY_INLINE void Store(State key, uint8_t* to) const { StoreBytes(keys_.ValueOf(key), to); }

 private:
  Keys<Lane, kFloat> keys_;
};

template <typename Lane>
using PairShape = ReducerShape<kVectorBytes / sizeof(Lane), 2 * sizeof(Lane), 2 * sizeof(Lane), 2>;

// Lane is half of a pair.
template <typename Lane, bool kFloat>
class LocatedExtreme : public PairShape<Lane> {
 public:
  struct State {
    Vector<Lane> key;
    Vector<Lane> location;
  };

  HWY_INLINE LocatedExtreme(const FoldStep& step, size_t fan_in)
      : PairShape<Lane>(step, fan_in),
        keys_(step),
        padding_(kBitsOf<Lane> - 8 * static_cast<int>(InfoOf(step.type)->bytes)) {}

  HWY_INLINE State Start(const uint8_t* from) const {
    const Vector<Lane> low = LoadAs<Lane>(from), high = LoadAs<Lane>(from + kVectorBytes);
    return {keys_.KeyOf(hn::ShiftLeftSame(hn::ConcatEven(Tag<Lane>(), high, low), padding_)),
            Comparable(hn::ConcatOdd(Tag<Lane>(), high, low))};
  }
  HWY_INLINE void Add(State& best, const uint8_t* from) const {
    const State next = Start(from);
    const auto better =
        hn::Or(hn::Lt(next.key, best.key),
               hn::And(hn::Eq(next.key, best.key), hn::Lt(next.location, best.location)));
    best.key = hn::IfThenElse(better, next.key, best.key);
    best.location = hn::IfThenElse(better, next.location, best.location);
  }
  HWY_INLINE void Store(const State& best, uint8_t* to) const {
    using Unsigned = hwy::MakeUnsigned<Lane>;
    StoreAlternately(hn::ShiftRightSame(As<Unsigned>(keys_.ValueOf(best.key)), padding_),
                     As<Unsigned>(Comparable(best.location)), to);
  }

 private:
  // Makes an unsigned location fit for signed comparison. Done twice, it only clears the padding.
  static HWY_INLINE Vector<Lane> Comparable(Vector<Lane> location) {
    if constexpr (sizeof(Lane) == 4) return hn::Xor(location, hn::SignBit(Tag<Lane>()));
    return hn::And(location, All(static_cast<Lane>(0xffffffff)));
  }

  Keys<Lane, kFloat> keys_;
  int padding_;
};

}  // namespace weft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
