#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "dataplane/collective/kernels/number_layout.h"

namespace weft {

// The true sum of up to 256 floats of one type, as a count of its smallest subnormal.
//
// As a partial it is a little-endian two's complement number whose top three bits are flags. It
// has one encoding for each sum, so no grouping of the inputs shows in it.
template <DataType kType>
class LongAccumulator {
  static constexpr FloatLayout kLayout{kType};
  static constexpr int kFlagBits = 3;
  // The largest value, 8 bits of carries, a sign and the flags.
  static constexpr int kBits = kLayout.bias + 1 - kLayout.least_exponent() + 8 + 1 + kFlagBits;
  static constexpr size_t kWords = (kBits + 63) / 64;

 public:
  static constexpr size_t kPartialBytes = 8 * kWords;

  // The value is one of kType, or a sum of such.
  void Add(double value) {
    const auto bits = std::bit_cast<uint64_t>(value);
    const int exponent = static_cast<int>(bits >> 52) & 0x7ff;
    const uint64_t fraction = bits & (kLeadingOne - 1);
    if (bits != kSign) flags_ |= kNotNegativeZero;
    if (exponent == 0x7ff) {
      flags_ |= fraction != 0 ? kNan : (bits >= kSign ? kMinusInfinity : kPlusInfinity);
      return;
    }
    const int place = std::max(exponent, 1) - 1075 - kLayout.least_exponent();
    // Only zeros lie below the smallest subnormal.
    const auto size = static_cast<int64_t>((exponent == 0 ? fraction : fraction | kLeadingOne) >>
                                           std::clamp(-place, 0, 63));
    const int64_t sign = static_cast<int64_t>(bits) >> 63;
    const unsigned shift = std::max(place, 0);
    columns_[shift / 64] += __int128_t{(size ^ sign) - sign} << shift % 64;
  }

  void AddPartial(const uint8_t* partial) {
    uint64_t word = 0;
    for (size_t i = 0; i < kWords; ++i) {
      std::memcpy(&word, partial + 8 * i, 8);
      columns_[i] += word;
    }
    flags_ |= word >> (64 - kFlagBits);
  }

  void StorePartial(uint8_t* partial) const {
    const uint64_t top = (Carry(partial) & ~uint64_t{0} >> kFlagBits) | flags_ << (64 - kFlagBits);
    std::memcpy(partial + kPartialBytes - 8, &top, 8);
  }

  // For float64, the nearest. For the others it is rounded to odd, so that it can be rounded again.
  double Sum() const {
    if ((flags_ & kNan) == kNan) return std::numeric_limits<double>::quiet_NaN();
    if ((flags_ & kNan) != 0) return (flags_ & kPlusInfinity) != 0 ? kInfinity : -kInfinity;
    Words words;
    const uint64_t last = Carry(reinterpret_cast<uint8_t*>(words.data()));
    // The sign spreads over the place of the flags.
    words.back() = static_cast<int64_t>(last << kFlagBits) >> kFlagBits;
    const uint64_t sign = static_cast<int64_t>(words.back()) >> 63;
    __uint128_t carry = sign & 1;
    size_t top = 0;
    for (size_t i = 0; i < kWords; ++i, carry >>= 64) {
      carry += words[i] ^ sign;
      words[i] = static_cast<uint64_t>(carry);
      top = words[i] != 0 ? i : top;
    }
    if (words[top] == 0) return (flags_ & kNotNegativeZero) != 0 ? 0.0 : -0.0;
    return std::bit_cast<double>(std::bit_cast<uint64_t>(Size(words, top)) | (sign & kSign));
  }

 private:
  using Words = std::array<uint64_t, kWords>;

  static constexpr uint64_t kPlusInfinity = 1, kMinusInfinity = 2, kNan = 3, kNotNegativeZero = 4;
  static constexpr uint64_t kSign = uint64_t{1} << 63, kLeadingOne = uint64_t{1} << 52;
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  static double PowerOfTwo(int exponent) {
    return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
  }

  // `top` is the highest word that is not 0.
  static double Size(const Words& words, size_t top) {
    constexpr int kKept = kType == DataType::kFloat64 ? 63 : 53;
    const int zeros = std::countl_zero(words[top]);
    const __uint128_t window = (__uint128_t{words[top]} << 64 | (top > 0 ? words[top - 1] : 0))
                               << zeros;
    bool inexact = window << kKept != 0;
    for (size_t i = 0; i + 1 < top; ++i) inexact |= words[i] != 0;
    const int64_t kept = static_cast<int64_t>(window >> (128 - kKept)) | (inexact ? 1 : 0);
    const int exponent = 64 * static_cast<int>(top + 1) - zeros - kKept + kLayout.least_exponent();
    // In two steps, since the power itself may be out of range.
    return static_cast<double>(kept) * PowerOfTwo(exponent / 2) *
           PowerOfTwo(exponent - exponent / 2);
  }

  // Writes the two's complement sum, except for its last word, which it returns.
  uint64_t Carry(uint8_t* out) const {
    __int128_t carry = 0;
    for (size_t i = 0; i + 1 < kWords; ++i, carry >>= 64) {
      carry += columns_[i];
      const auto word = static_cast<uint64_t>(carry);
      std::memcpy(out + 8 * i, &word, 8);
    }
    return static_cast<uint64_t>(carry + columns_.back());
  }

  // Each stands for 64 bits and has room for its carries, so adding a value touches only one.
  std::array<__int128_t, kWords> columns_{};
  uint64_t flags_ = 0;
};

}  // namespace weft
