// The header of UET's transport security sublayer. All that follows it is encrypted.
#pragma once

#include <optional>

#include "proto/bytes.h"
#include "proto/drop.h"

namespace weft {

inline constexpr size_t kTssBytes = 16;  // With an SSI, as Weft sends it.
inline constexpr size_t kIcvBytes = 16;
inline constexpr uint32_t kLargestSdi = 0xffffff;
inline constexpr uint64_t kTssCounters = uint64_t{1} << 48;

struct TssHeader {
  bool association_number = false;
  uint32_t sdi = 0;
  std::optional<uint32_t> ssi;
  uint16_t epoch = 0;
  uint64_t counter = 0;

  size_t bytes() const { return ssi ? kTssBytes : kTssBytes - sizeof(uint32_t); }
  uint64_t tsc() const { return uint64_t{epoch} << 48 | counter; }
  bool operator==(const TssHeader&) const = default;
};

inline bool IsSealed(Bytes datagram) { return !datagram.empty() && datagram[0] >> 3 == 1; }

// The secure domain that a datagram claims: 0 if it is not sealed, and above every SDI if it names
// none.
inline uint32_t SealedIn(Bytes datagram) {
  if (!IsSealed(datagram)) return 0;
  const uint32_t sdi = datagram.size() < 4 ? 0 : LoadBe<uint32_t>(datagram, 0) & kLargestSdi;
  return sdi != 0 ? sdi : kLargestSdi + 1;
}

MaybeDrop ParseTss(Bytes datagram, TssHeader& out);
void WriteTss(const TssHeader& header, MutableBytes out);

}  // namespace weft
