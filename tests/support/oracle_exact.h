// The true sum of floats, in schoolbook arithmetic.
#pragma once

#include "tests/support/oracle_formats.h"

namespace oracle {

// A whole number of any size.
class Natural {
 public:
  // Adds value * 2^shift.
  void Add(uint64_t value, size_t shift) {
    __uint128_t carry = __uint128_t{value} << shift % 32;
    for (size_t i = shift / 32; carry != 0; ++i, carry >>= 32) {
      if (i >= digits_.size()) digits_.resize(i + 4);
      carry += digits_[i];
      digits_[i] = static_cast<uint32_t>(carry);
    }
  }

  void Subtract(const Natural& smaller) {
    int64_t borrow = 0;
    for (size_t i = 0; i < digits_.size(); ++i) {
      const int64_t difference = int64_t{digits_[i]} - smaller.Digit(i) - borrow;
      digits_[i] = static_cast<uint32_t>(difference);
      borrow = difference < 0 ? 1 : 0;
    }
  }

  bool operator<(const Natural& other) const {
    for (size_t i = std::max(digits_.size(), other.digits_.size()); i-- > 0;) {
      if (Digit(i) != other.Digit(i)) return Digit(i) < other.Digit(i);
    }
    return false;
  }

  int Width() const {
    for (size_t i = digits_.size(); i-- > 0;) {
      if (digits_[i] != 0) return static_cast<int>(32 * i + std::bit_width(digits_[i]));
    }
    return 0;
  }

  // This number over 2^shift, to nearest even. It must fit.
  uint64_t RoundedQuotient(int shift) const {
    uint64_t quotient = 0;
    for (int bit = Width() - 1; bit >= shift; --bit) quotient = 2 * quotient + Bit(bit);
    if (shift == 0 || Bit(shift - 1) == 0) return quotient;
    for (int bit = shift - 2; bit >= 0; --bit) {
      if (Bit(bit) != 0) return quotient + 1;
    }
    return quotient + quotient % 2;
  }

 private:
  uint32_t Digit(size_t i) const { return i < digits_.size() ? digits_[i] : 0; }
  uint32_t Bit(int bit) const { return Digit(bit / 32) >> bit % 32 & 1; }

  std::vector<uint32_t> digits_;
};

class ExactSum {
 public:
  explicit ExactSum(Type type) : type_(type), layout_(LayoutOf(type)) {}

  void Add(uint64_t bits) {
    only_negative_zeros_ &= bits == layout_.sign();
    const uint64_t size = bits & (layout_.sign() - 1);
    if (size > layout_.largest()) {
      not_finite_ += Decode(type_, bits);
      return;
    }
    const uint64_t scale = std::max<uint64_t>(size >> layout_.fraction_bits, 1) - 1;
    (bits == size ? gains_ : losses_).Add(size - (scale << layout_.fraction_bits), scale);
  }

  uint64_t Round() && {
    if (!std::isfinite(not_finite_)) return Encode(type_, not_finite_);
    const bool negative = gains_ < losses_;
    Natural& size = negative ? losses_ : gains_;
    size.Subtract(negative ? gains_ : losses_);
    const int scale = std::max(size.Width() - 1 - layout_.fraction_bits, 0);
    return layout_.WithSign(negative || only_negative_zeros_,
                            scale * layout_.smallest_normal() + size.RoundedQuotient(scale));
  }

 private:
  Type type_;
  Layout layout_;
  Natural gains_;  // In smallest subnormals, like the losses.
  Natural losses_;
  double not_finite_ = 0;
  bool only_negative_zeros_ = true;
};

}  // namespace oracle
