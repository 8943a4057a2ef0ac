#pragma once

#include <optional>

namespace weft {

// Like std::optional, for a type with a value to spare. GCC returns a std::optional through the
// stack, which stalls the CPU; this stays in a register, so the per-packet path uses it.
template <typename T, T kNone>
class Maybe {
 public:
  constexpr Maybe() = default;
  constexpr Maybe(std::nullopt_t /*none*/) {}  // NOLINT(google-explicit-constructor)
  constexpr Maybe(T value) : value_(value) {}  // NOLINT(google-explicit-constructor)

  constexpr explicit operator bool() const { return value_ != kNone; }
  constexpr T operator*() const { return value_; }
  constexpr bool operator==(const Maybe&) const = default;

 private:
  T value_ = kNone;
};

}  // namespace weft
