// The oracle's types and operators, and how their values are encoded.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

namespace oracle {

// The numbers are those of weft.h.
enum class Type {
  kInt8 = 0x00,
  kUint8 = 0x01,
  kInt16 = 0x02,
  kUint16 = 0x03,
  kInt32 = 0x04,
  kUint32 = 0x05,
  kInt64 = 0x06,
  kUint64 = 0x07,
  kFloat32 = 0x0a,
  kFloat64 = 0x0b,
  kBfloat16 = 0x10,
  kFloat16 = 0x11,
  kFloat8E4m3 = 0x12,
  kFloat8E5m2 = 0x13,
};
enum class Op {
  kMin = 0,
  kMax = 1,
  kSum = 2,
  kAverage = 3,
  kProduct = 4,
  kLogicalOr = 5,
  kLogicalAnd = 6,
  kBitOr = 7,
  kBitAnd = 8,
  kLogicalXor = 9,
  kBitXor = 10,
  kMinLoc = 11,
  kMaxLoc = 12,
  kExactSum = 0xf0,
};

inline constexpr std::array kTypes = {
    Type::kFloat32,    Type::kBfloat16, Type::kFloat16, Type::kFloat64, Type::kFloat8E4m3,
    Type::kFloat8E5m2, Type::kInt8,     Type::kUint8,   Type::kInt16,   Type::kUint16,
    Type::kInt32,      Type::kUint32,   Type::kInt64,   Type::kUint64};
inline constexpr std::array kOps = {Op::kSum,        Op::kProduct,  Op::kMin,        Op::kMax,
                                    Op::kAverage,    Op::kExactSum, Op::kLogicalAnd, Op::kLogicalOr,
                                    Op::kLogicalXor, Op::kBitAnd,   Op::kBitOr,      Op::kBitXor,
                                    Op::kMinLoc,     Op::kMaxLoc};

inline bool IsFloat(Type type) { return type > Type::kUint64; }
inline bool IsSigned(Type type) { return IsFloat(type) || static_cast<int>(type) % 2 == 0; }
inline bool HasLocation(Op op) { return op == Op::kMinLoc || op == Op::kMaxLoc; }
inline bool Supports(Type type, Op op) {
  return !IsFloat(type) || op < Op::kLogicalOr || op > Op::kBitXor;
}

struct Layout {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  // The exponent of the smallest subnormal.
  int least_exponent() const { return 1 - bias() - fraction_bits; }
  uint64_t smallest_normal() const { return uint64_t{1} << fraction_bits; }
  uint64_t sign() const { return smallest_normal() << exponent_bits; }
  uint64_t largest() const { return sign() - 1 - (has_infinity ? smallest_normal() : 1); }
  uint64_t nan() const { return largest() + 1 + (has_infinity ? smallest_normal() / 2 : 0); }
  // The encoding of a rounded size, which may have overflowed.
  uint64_t WithSign(bool negative, uint64_t size) const {
    if (size > largest() && !has_infinity) return nan();
    return (negative ? sign() : 0) | std::min(size, largest() + 1);
  }
};

inline Layout LayoutOf(Type type) {
  if (type == Type::kFloat32) return {8, 23};
  if (type == Type::kFloat64) return {11, 52};
  if (type == Type::kBfloat16) return {8, 7};
  if (type == Type::kFloat16) return {5, 10};
  return type == Type::kFloat8E5m2 ? Layout{5, 2} : Layout{4, 3, false};
}

inline size_t BytesOf(Type type) {
  if (!IsFloat(type)) return size_t{1} << (static_cast<int>(type) / 2);
  return std::bit_width(LayoutOf(type).sign()) / 8;
}

inline size_t BytesOf(Type type, Op op) {
  if (!HasLocation(op)) return BytesOf(type);
  return BytesOf(type) == 8 ? 16 : 8;
}

inline uint64_t AllOnes(Type type) { return (__uint128_t{1} << 8 * BytesOf(type)) - 1; }

inline int64_t SignExtend(Type type, uint64_t bits) {
  return static_cast<int64_t>(bits > AllOnes(type) / 2 ? bits | ~AllOnes(type) : bits);
}

inline double Decode(Type type, uint64_t bits) {
  if (type == Type::kFloat64) return std::bit_cast<double>(bits);
  if (type == Type::kFloat32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const Layout layout = LayoutOf(type);
  const uint64_t size = bits & (layout.sign() - 1);
  const auto scale = std::max<uint64_t>(size >> layout.fraction_bits, 1) - 1;
  double value = std::ldexp(size - (scale << layout.fraction_bits),
                            static_cast<int>(scale) + layout.least_exponent());
  if (size > layout.largest())
    value = layout.has_infinity && size == layout.largest() + 1 ? INFINITY : NAN;
  return bits == size ? value : -value;
}

inline uint64_t Encode(Type type, double value) {
  const Layout layout = LayoutOf(type);
  if (std::isnan(value)) return layout.nan();
  if (type == Type::kFloat64) return std::bit_cast<uint64_t>(value);
  if (type == Type::kFloat32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (std::isinf(value)) return layout.WithSign(value < 0, layout.sign());
  if (value == 0) return layout.WithSign(std::signbit(value), 0);
  // Counts steps of the size that this binade has; nearbyint rounds ties to even.
  const int step = std::max(std::ilogb(value) - layout.fraction_bits, layout.least_exponent());
  const auto steps = static_cast<uint64_t>(std::nearbyint(std::ldexp(std::fabs(value), -step)));
  return layout.WithSign(value < 0,
                         (step - layout.least_exponent()) * layout.smallest_normal() + steps);
}

inline std::vector<uint64_t> SpecialValues(Type type) {
  const uint64_t sign = AllOnes(type) / 2 + 1;
  std::vector<uint64_t> values = {0, 1, sign - 1};
  if (IsFloat(type)) {
    const Layout layout = LayoutOf(type);
    values.insert(values.end(),
                  {layout.smallest_normal() - 1, layout.smallest_normal(), layout.largest()});
    if (layout.has_infinity)
      values.insert(values.end(), {layout.largest() + 1, layout.largest() + 2});
  } else {
    values.insert(values.end(), {sign - 2, uint64_t{1} << (4 * BytesOf(type))});
  }
  for (size_t i = values.size(); i-- > 0;) values.push_back(values[i] | sign);
  return values;
}

}  // namespace oracle
