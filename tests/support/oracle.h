// A scalar reading of the `ordered` rules, which shares no code with the product.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace oracle {

// The numbers are those of weft.h.
enum class Type { kInt32 = 0x04, kFloat32 = 0x0a, kBfloat16 = 0x10, kFloat16 = 0x11 };
enum class Op { kMin = 0, kMax = 1, kSum = 2 };

struct Layout {
  int exponent_bits;
  int fraction_bits;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint32_t sign() const { return 1U << (exponent_bits + fraction_bits); }
  uint32_t infinity() const { return ((1U << exponent_bits) - 1) << fraction_bits; }
  uint32_t nan() const { return infinity() | 1U << (fraction_bits - 1); }
};

inline Layout LayoutOf(Type type) {
  if (type == Type::kBfloat16) return {8, 7};
  return type == Type::kFloat16 ? Layout{5, 10} : Layout{8, 23};
}

inline size_t BytesOf(Type type) { return type == Type::kInt32 || type == Type::kFloat32 ? 4 : 2; }

inline float Decode(Type type, uint32_t bits) {
  if (type == Type::kFloat32) return std::bit_cast<float>(bits);
  const Layout layout = LayoutOf(type);
  const uint32_t magnitude = bits & (layout.sign() - 1);
  const auto exponent = static_cast<int>(magnitude >> layout.fraction_bits);
  const uint32_t one = 1U << layout.fraction_bits;
  double value = std::ldexp(magnitude % one + (exponent == 0 ? 0 : one),
                            std::max(exponent, 1) - layout.bias() - layout.fraction_bits);
  if (magnitude >= layout.infinity()) value = magnitude == layout.infinity() ? INFINITY : NAN;
  return static_cast<float>((bits & layout.sign()) != 0 ? -value : value);
}

inline uint32_t Encode(Type type, float value) {
  const Layout layout = LayoutOf(type);
  if (std::isnan(value)) return layout.nan();
  if (type == Type::kFloat32) return std::bit_cast<uint32_t>(value);
  const uint32_t sign = std::signbit(value) ? layout.sign() : 0;
  if (std::isinf(value)) return sign | layout.infinity();
  if (value == 0) return sign;
  // Counts steps of the size that this binade has; nearbyint rounds ties to even.
  const int exponent = std::max(std::ilogb(value), 1 - layout.bias());
  const auto steps = static_cast<uint32_t>(
      std::nearbyint(std::ldexp(std::fabs(double{value}), layout.fraction_bits - exponent)));
  const uint32_t bits = ((exponent + layout.bias() - 1) << layout.fraction_bits) + steps;
  return sign | std::min(bits, layout.infinity());
}

inline bool Less(float a, float b) {
  return a < b || (a == b && std::signbit(a) && !std::signbit(b));
}

// One element from each rank, in rank order.
inline uint32_t Reduce(Type type, Op op, std::span<const uint32_t> elements) {
  if (type == Type::kInt32) {
    uint32_t result = elements[0];
    for (const uint32_t next : elements.subspan(1)) {
      const bool less = static_cast<int32_t>(next) < static_cast<int32_t>(result);
      if (op == Op::kSum) {
        result += next;
      } else if (less == (op == Op::kMin)) {
        result = next;
      }
    }
    return result;
  }
  float result = Decode(type, elements[0]);
  for (const uint32_t bits : elements.subspan(1)) {
    const float next = Decode(type, bits);
    if (op == Op::kSum) {
      result += next;
    } else if (std::isnan(next) || (op == Op::kMin ? Less(next, result) : Less(result, next))) {
      result = next;
    }
  }
  return Encode(type, result);
}

inline std::vector<uint32_t> SpecialValues(Type type) {
  const Layout layout = LayoutOf(type);
  const uint32_t smallest_normal = 1U << layout.fraction_bits;
  std::vector<uint32_t> values;
  for (const uint32_t size : {0U, 1U, smallest_normal - 1, smallest_normal, layout.infinity() - 1,
                              layout.infinity(), layout.infinity() + 1, layout.sign() - 1}) {
    values.insert(values.end(), {size, size | layout.sign()});
  }
  return values;
}

// A call's inputs on all ranks, as a function of its seed, and the result that they must give.
class Tensors {
 public:
  Tensors(Type type, Op op, int ranks, uint64_t seed)
      : type_(type), op_(op), ranks_(ranks), seed_(seed), special_(SpecialValues(type)) {}

  void Fill(int rank, uint8_t* out, size_t count) const {
    for (size_t i = 0; i < count; ++i) {
      const uint32_t bits = Element(rank, i);
      for (size_t byte = 0; byte < BytesOf(type_); ++byte) *out++ = bits >> (8 * byte);
    }
  }

  size_t CountWrong(const uint8_t* result, size_t count) const {
    std::vector<uint32_t> elements(ranks_);
    size_t wrong = 0;
    for (size_t i = 0; i < count; ++i) {
      for (int rank = 0; rank < ranks_; ++rank) elements[rank] = Element(rank, i);
      uint32_t got = 0;
      for (size_t byte = 0; byte < BytesOf(type_); ++byte) got |= uint32_t{*result++} << (8 * byte);
      wrong += got != Reduce(type_, op_, elements) ? 1 : 0;
    }
    return wrong;
  }

 private:
  // Mostly values of like size, whose sum depends on the order; now and then a special one.
  uint32_t Element(int rank, size_t index) const {
    uint64_t random = (seed_ * 257 + rank) * 0x9e3779b97f4a7c15 + index;
    random = (random ^ random >> 30) * 0xbf58476d1ce4e5b9;
    random = (random ^ random >> 27) * 0x94d049bb133111eb;
    if (random >> 55 == 0) return special_[(random >> 32) % special_.size()];
    if (type_ == Type::kInt32) return random >> 16;
    const Layout layout = LayoutOf(type_);
    const uint32_t varied = layout.sign() | ((8U << layout.fraction_bits) - 1);
    return (static_cast<uint32_t>(random >> 16) & varied) | (layout.bias() - 7)
                                                                << layout.fraction_bits;
  }

  Type type_;
  Op op_;
  int ranks_;
  uint64_t seed_;
  std::vector<uint32_t> special_;
};

}  // namespace oracle
