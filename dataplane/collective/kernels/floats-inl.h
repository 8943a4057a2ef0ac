// Float sums, products and averages, in the order of the inputs.

// Highway includes this once for each instruction set.
#if defined(WEFT_KERNELS_FLOATS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_KERNELS_FLOATS_INL_H_
#undef WEFT_KERNELS_FLOATS_INL_H_
#else
#define WEFT_KERNELS_FLOATS_INL_H_
#endif

#include "dataplane/collective/kernels/float_formats-inl.h"
#include "dataplane/collective/kernels/integers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::HWY_NAMESPACE {

// From elements to accumulators.
template <DataType kType, ReduceOp kOp, typename Lane = typename Format<kType>::Accumulator>
struct FloatFold
    : ReducerShape<Format<kType>::kValuesInTwo, Format<kType>::kBytes, sizeof(Lane), 2> {
  using FloatFold::ReducerShape::ReducerShape;
  using State = Two<Lane>;

  HWY_INLINE State Start(const uint8_t* from) const { return Widen<kType>(from); }
  HWY_INLINE void Add(State& state, const uint8_t* from) const {
    const State next = Start(from);
    state = {Combine<kOp>(state.low, next.low), Combine<kOp>(state.high, next.high)};
  }
  HWY_INLINE void Store(const State& state, uint8_t* to) const { StoreCanonical(state, to); }
};

// From accumulators to elements, dividing an average on the way.
template <DataType kType, typename Lane = typename Format<kType>::Accumulator>
class FloatFinish
    : public ReducerShape<Format<kType>::kValuesInTwo, sizeof(Lane), Format<kType>::kBytes, 1> {
 public:
  using State = Two<Lane>;

  HWY_INLINE FloatFinish(const FoldStep& step, size_t fan_in)
      : FloatFinish::ReducerShape(step, fan_in),
        ranks_(All(static_cast<Lane>(step.ranks))),
        divides_(step.op == ReduceOp::kAverage) {}

  HWY_INLINE State Start(const uint8_t* from) const {
    const State state = {LoadAs<Lane>(from), LoadAs<Lane>(from + kVectorBytes)};
    if (!divides_) return state;
    return {hn::Div(state.low, ranks_), hn::Div(state.high, ranks_)};
  }
  HWY_INLINE void Store(const State& state, uint8_t* to) const { StoreRounded<kType>(state, to); }

 private:
  Vector<Lane> ranks_;
  bool divides_;
};

}  // namespace weft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
