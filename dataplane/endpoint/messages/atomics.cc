#include "dataplane/endpoint/messages/atomics.h"

#include <algorithm>
#include <atomic>
#include <bit>

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little);

// Calls `body` with a value of the type, if Weft implements it.
template <typename Body>
void WithType(AtomicType type, Body body) {
  switch (type) {
    case AtomicType::kInt8:
      return body(int8_t{});
    case AtomicType::kUint8:
      return body(uint8_t{});
    case AtomicType::kInt16:
      return body(int16_t{});
    case AtomicType::kUint16:
      return body(uint16_t{});
    case AtomicType::kInt32:
      return body(int32_t{});
    case AtomicType::kUint32:
      return body(uint32_t{});
    case AtomicType::kInt64:
      return body(int64_t{});
    case AtomicType::kUint64:
      return body(uint64_t{});
    case AtomicType::kFloat32:
      return body(float{});
    case AtomicType::kFloat64:
      return body(double{});
  }
}

template <typename T>
T Load(const uint8_t* wire) {
  std::array<uint8_t, sizeof(T)> bytes;
  std::reverse_copy(wire, wire + sizeof(T), bytes.begin());
  return std::bit_cast<T>(bytes);
}

template <typename T>
T CombineBits(AtomicOp op, T target, T operand, T mask) {
  if constexpr (std::is_integral_v<T>) {
    if (op == AtomicOp::kBitOr) return target | operand;
    if (op == AtomicOp::kBitAnd) return target & operand;
    return (op == AtomicOp::kMaskedSwap ? target & mask : target) ^ operand;
  }
  return target;
}

template <typename T>
T Combine(AtomicOp op, T target, T operand, T compare) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  const auto wide = [](T value) {
    return static_cast<Wrapping>(value);
  };  // NOLINT(bugprone-signed-char-misuse)
  const auto swap_if = [&](bool condition) { return condition ? operand : target; };
  switch (op) {
    case AtomicOp::kMin:
      return swap_if(operand < target);
    case AtomicOp::kMax:
      return swap_if(operand > target);
    case AtomicOp::kSum:
      return static_cast<T>(wide(target) + wide(operand));
    case AtomicOp::kDiff:
      return static_cast<T>(wide(target) - wide(operand));
    case AtomicOp::kProd:
      return static_cast<T>(wide(target) * wide(operand));
    case AtomicOp::kLogicalOr:
      return target != 0 || operand != 0;
    case AtomicOp::kLogicalAnd:
      return target != 0 && operand != 0;
    case AtomicOp::kLogicalXor:
      return (target != 0) != (operand != 0);
    case AtomicOp::kRead:
      return target;
    case AtomicOp::kWrite:
      return operand;
    case AtomicOp::kSwapIfEqual:
      return swap_if(compare == target);
    case AtomicOp::kSwapIfUnequal:
      return swap_if(compare != target);
    case AtomicOp::kSwapIfAtMost:
      return swap_if(compare <= target);
    case AtomicOp::kSwapIfLess:
      return swap_if(compare < target);
    case AtomicOp::kSwapIfAtLeast:
      return swap_if(compare >= target);
    case AtomicOp::kSwapIfGreater:
      return swap_if(compare > target);
    default:
      return CombineBits(op, target, operand, compare);
  }
}

// Atomic for the target's own threads too.
template <typename T>
T Update(AtomicOp op, uint8_t* place, T operand, T compare) {
  const std::atomic_ref<T> element(*reinterpret_cast<T*>(place));
  T old = element.load();
  while (!element.compare_exchange_weak(old, Combine(op, old, operand, compare))) {
  }
  return old;
}

}  // namespace

size_t ElementBytes(AtomicType type) {
  size_t bytes = 0;
  WithType(type, [&](auto value) { bytes = sizeof value; });
  return bytes;
}

ReturnCode CheckAtomic(AtomicOp op, AtomicType type) {
  if (ElementBytes(type) == 0) return ReturnCode::kAtomicUnsupportedType;
  const bool on_bits = op == AtomicOp::kBitOr || op == AtomicOp::kBitAnd ||
                       op == AtomicOp::kBitXor || op == AtomicOp::kMaskedSwap;
  const bool defined = op <= AtomicOp::kMaskedSwap && !(on_bits && type >= AtomicType::kFloat32);
  return defined ? ReturnCode::kOk : ReturnCode::kAtomicUnsupportedOp;
}

void ApplyAtomic(const AtomicExtension& atomic, Bytes operands, MutableBytes target,
                 MutableBytes fetched) {
  WithType(atomic.datatype, [&]<typename T>(T /*type*/) {
    const T compare = Load<T>(Bytes(atomic.compare).last(sizeof(T)).data());
    if (HasTwoOperands(atomic.operation)) operands = Bytes(atomic.swap).last(sizeof(T));
    for (size_t at = 0; at < target.size(); at += sizeof(T)) {
      const T old = Update(atomic.operation, &target[at], Load<T>(&operands[at]), compare);
      if (at > 0 || fetched.empty()) continue;
      SwapElements(sizeof old, {reinterpret_cast<const uint8_t*>(&old), sizeof old},
                   fetched.data());
    }
  });
}

void SwapElements(size_t element_bytes, Bytes from, uint8_t* to) {
  for (size_t at = 0; at < from.size(); at += element_bytes) {
    const Bytes element = from.subspan(at, element_bytes);
    std::reverse_copy(element.begin(), element.end(), to + at);
  }
}

}  // namespace weft
