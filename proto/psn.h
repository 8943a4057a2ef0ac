#pragma once

#include <compare>
#include <cstdint>

namespace weft {

// A packet sequence number. Arithmetic and order are modulo 2^32.
class Psn {
 public:
  constexpr Psn() = default;
  constexpr explicit Psn(uint32_t value) : value_(value) {}

  constexpr uint32_t value() const { return value_; }

  constexpr Psn operator+(int64_t steps) const {
    return Psn(value_ + static_cast<uint32_t>(steps));
  }
  constexpr Psn operator-(int64_t steps) const { return *this + -steps; }
  constexpr int32_t operator-(Psn other) const {
    return static_cast<int32_t>(value_ - other.value_);
  }
  constexpr bool operator==(const Psn&) const = default;
  constexpr std::strong_ordering operator<=>(Psn other) const { return (*this - other) <=> 0; }

 private:
  uint32_t value_ = 0;
};

}  // namespace weft
