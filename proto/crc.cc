#include "proto/crc.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>

#include "proto/sizes.h"

namespace weft {
namespace {

constexpr uint32_t kAllOnes = 0xffffffff;

// ISA-L 2.30 returns with the wide registers dirty, which slows all SSE code after it.
void CleanVectorRegisters() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
#endif
}

// ISA-L neither inverts the register nor writes to the buffer.
uint32_t Extend(uint32_t remainder, Bytes bytes) {
  if (bytes.empty()) return remainder;
  remainder =
      crc32_iscsi(const_cast<uint8_t*>(bytes.data()), static_cast<int>(bytes.size()), remainder);
  CleanVectorRegisters();
  return remainder;
}

// Extending a remainder by a run of zeros is linear, so it is a table look-up for each nibble.
class ZeroRun {
 public:
  explicit ZeroRun(size_t bytes) {
    static const std::array<uint8_t, kMaxPayloadBytes> kZeros{};
    for (size_t nibble = 0; nibble < table_.size(); ++nibble) {
      for (uint32_t value = 0; value < 16; ++value) {
        table_[nibble][value] = Extend(value << (4 * nibble), Bytes(kZeros).first(bytes));
      }
    }
  }

  uint32_t Apply(uint32_t remainder) const {
    uint32_t result = 0;
    for (size_t nibble = 0; nibble < table_.size(); ++nibble) {
      result ^= table_[nibble][remainder >> (4 * nibble) & 0xf];
    }
    return result;
  }

 private:
  std::array<std::array<uint32_t, 16>, 8> table_{};
};

}  // namespace

std::optional<PayloadCrc> PayloadCrc::Of(Bytes payload) {
  const auto* size = std::find(kPayloadSizes.begin(), kPayloadSizes.end(), payload.size());
  if (size == kPayloadSizes.end()) return std::nullopt;
  return PayloadCrc(Extend(0, payload), size - kPayloadSizes.begin());
}

uint32_t Crc32c(Bytes headers, Bytes payload) {
  return ~Extend(Extend(kAllOnes, headers), payload);
}

uint32_t Crc32c(Bytes headers, PayloadCrc payload) {
  static const std::array<ZeroRun, kPayloadSizes.size()> kRuns = {
      ZeroRun(kPayloadSizes[0]), ZeroRun(kPayloadSizes[1]), ZeroRun(kPayloadSizes[2]),
      ZeroRun(kPayloadSizes[3])};
  return ~(kRuns[payload.size_index_].Apply(Extend(kAllOnes, headers)) ^ payload.remainder_);
}

}  // namespace weft
