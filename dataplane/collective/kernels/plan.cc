// Which kernels serve each type and operator. Highway compiles this file, and so every kernel, once
// for each instruction set and picks one at run time.
#include "dataplane/collective/kernels/kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dataplane/collective/kernels/plan.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include "dataplane/collective/kernels/exact-inl.h"
#include "dataplane/collective/kernels/extremes-inl.h"
#include "dataplane/collective/kernels/floats-inl.h"
#include "dataplane/collective/kernels/integers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::HWY_NAMESPACE {
namespace {

using enum DataType;
using enum ReduceOp;

template <typename Bits, bool kFloat>
KernelPlan ExtremePlan(ReduceOp op) {
  if (op == kMin || op == kMax) return {kKernel<Extreme<hwy::MakeSigned<Bits>, kFloat>>};
  using HalfPair = std::conditional_t<sizeof(Bits) == 8, int64_t, int32_t>;
  return {kKernel<LocatedExtreme<HalfPair, kFloat>>};
}

template <typename Lane>
KernelPlan IntegerPlan(const FoldStep& step) {
  switch (step.op) {
    case kSum:
    case kExactSum:
      return {kKernel<IntegerFold<Lane, kSum>>};
    case kAverage:
      return {kKernel<IntegerFold<Lane, kSum>>, kKernel<IntegerAverage<Lane>>};
    case kProduct:
      return {kKernel<IntegerFold<Lane, kProduct>>};
    case kLogicalOr:
      return {kKernel<IntegerFold<Lane, kLogicalOr>>};
    case kLogicalAnd:
      return {kKernel<IntegerFold<Lane, kLogicalAnd>>};
    case kLogicalXor:
      return {kKernel<IntegerFold<Lane, kLogicalXor>>};
    case kBitOr:
      return {kKernel<IntegerFold<Lane, kBitOr>>};
    case kBitAnd:
      return {kKernel<IntegerFold<Lane, kBitAnd>>};
    case kBitXor:
      return {kKernel<IntegerFold<Lane, kBitXor>>};
    default:
      return ExtremePlan<Lane, false>(step.op);
  }
}

template <DataType kType>
Kernel FloatKernel(ReduceOp op) {
  return op == kProduct ? kKernel<FloatFold<kType, kProduct>> : kKernel<FloatFold<kType, kSum>>;
}

template <DataType kType>
KernelPlan ExactPlan(const FoldStep& step) {
  constexpr Kernel kFinish = kKernel<ExactFinish<kType>>;
  if constexpr (kType == kFloat64) {
    return {kKernel<CompensatedSum>, kFinish};
  } else {
    return {step.from_partials ? FloatKernel<kFloat64>(kSum) : kKernel<WideSum<kType>>, kFinish};
  }
}

template <DataType kType>
KernelPlan FloatPlan(const FoldStep& step) {
  constexpr size_t kBytes = Format<kType>::kBytes;
  if (step.op == kExactSum) return ExactPlan<kType>(step);
  if (step.op != kSum && step.op != kProduct && step.op != kAverage)
    return ExtremePlan<hwy::UnsignedFromSize<kBytes>, true>(step.op);
  if (kBytes >= 4 && step.op != kAverage) return {FloatKernel<kType>(step.op)};
  return {kBytes < 4 && step.from_partials ? FloatKernel<kFloat32>(step.op)
                                           : FloatKernel<kType>(step.op),
          kKernel<FloatFinish<kType>>};
}

KernelPlan PlanOnTarget(const FoldStep& step) {
  switch (step.type) {
    case kInt8:
    case kUint8:
      return IntegerPlan<uint8_t>(step);
    case kInt16:
    case kUint16:
      return IntegerPlan<uint16_t>(step);
    case kInt32:
    case kUint32:
      return IntegerPlan<uint32_t>(step);
    case kInt64:
    case kUint64:
      return IntegerPlan<uint64_t>(step);
    case kFloat8E4m3:
      return FloatPlan<kFloat8E4m3>(step);
    case kFloat8E5m2:
      return FloatPlan<kFloat8E5m2>(step);
    case kFloat16:
      return FloatPlan<kFloat16>(step);
    case kBfloat16:
      return FloatPlan<kBfloat16>(step);
    case kFloat32:
      return FloatPlan<kFloat32>(step);
    case kFloat64:
      return FloatPlan<kFloat64>(step);
  }
  return {};
}

}  // namespace
}  // namespace weft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft {

HWY_EXPORT(PlanOnTarget);

KernelPlan PlanOf(const FoldStep& step) { return HWY_DYNAMIC_DISPATCH(PlanOnTarget)(step); }

}  // namespace weft
#endif
