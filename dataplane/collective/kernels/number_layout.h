// How the element types are encoded.
#pragma once

#include "proto/reduction.h"

namespace weft {

// Signed and unsigned integers have alternate codes.
constexpr bool IsSignedInteger(DataType type) { return static_cast<uint8_t>(type) % 2 == 0; }

struct FloatLayout {
  constexpr explicit FloatLayout(DataType type)
      : bits(8 * static_cast<int>(InfoOf(type)->bytes)),
        fraction_bits(bits - 1 - InfoOf(type)->exponent_bits),
        bias((1 << (InfoOf(type)->exponent_bits - 1)) - 1),
        has_infinity(type != DataType::kFloat8E4m3) {}

  constexpr uint64_t sign() const { return uint64_t{1} << (bits - 1); }
  // The greatest encoding of a magnitude that is not a NaN.
  constexpr uint64_t last_number() const {
    return sign() - (has_infinity ? uint64_t{1} << fraction_bits : 2);
  }
  constexpr uint64_t nan() const {
    return last_number() | uint64_t{1} << (has_infinity ? fraction_bits - 1 : 0);
  }
  // Of the smallest subnormal.
  constexpr int least_exponent() const { return 1 - bias - fraction_bits; }

  int bits;
  int fraction_bits;
  int bias;
  bool has_infinity;
};

}  // namespace weft
