#pragma once

#include <endian.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace weft {

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

// Returns the end of the copy. GCC 12's std::ranges::copy moves constant bytes one at a time.
inline uint8_t* CopyBytes(Bytes from, uint8_t* to) {
  return std::copy(from.begin(), from.end(), to);
}

// Swaps between host and network order; the swap is its own inverse.
template <typename T>
T NetworkOrder(T value) {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);
  if constexpr (sizeof(T) == 2) return static_cast<T>(htobe16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(htobe32(value));
  if constexpr (sizeof(T) == 8) return static_cast<T>(htobe64(value));
}

// The caller has checked the length once, on entry.
template <typename T>
T LoadBe(Bytes bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.subspan(offset, sizeof value).data(), sizeof value);
  return NetworkOrder(value);
}

template <typename T>
void StoreBe(MutableBytes bytes, size_t offset, std::type_identity_t<T> value) {
  value = NetworkOrder(value);
  std::memcpy(bytes.subspan(offset, sizeof value).data(), &value, sizeof value);
}

constexpr unsigned FlagIf(bool set, unsigned mask) { return set ? mask : 0; }

}  // namespace weft
