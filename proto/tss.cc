#include "proto/tss.h"

namespace weft {
namespace {

constexpr uint32_t kType = 1U << 27, kHasSsi = 1U << 26, kAssociation = 1U << 24;

}  // namespace

MaybeDrop ParseTss(Bytes datagram, TssHeader& out) {
  if (datagram.size() < 2 * sizeof(uint32_t)) return Drop::kTruncatedPds;
  if (!IsSealed(datagram)) return Drop::kNotSealed;
  const auto word = LoadBe<uint32_t>(datagram, 0);
  out.association_number = (word & kAssociation) != 0;
  out.sdi = word & kLargestSdi;
  out.ssi = (word & kHasSsi) != 0 ? std::optional(LoadBe<uint32_t>(datagram, 4)) : std::nullopt;
  if (datagram.size() < out.bytes()) return Drop::kTruncatedPds;
  const auto tsc = LoadBe<uint64_t>(datagram, out.bytes() - sizeof(uint64_t));
  out.epoch = tsc / kTssCounters;
  out.counter = tsc % kTssCounters;
  return std::nullopt;
}

void WriteTss(const TssHeader& header, MutableBytes out) {
  StoreBe<uint32_t>(out, 0,
                    kType | FlagIf(header.ssi.has_value(), kHasSsi) |
                        FlagIf(header.association_number, kAssociation) | header.sdi);
  if (header.ssi) StoreBe<uint32_t>(out, 4, *header.ssi);
  StoreBe<uint64_t>(out, header.bytes() - sizeof(uint64_t), header.tsc());
}

}  // namespace weft
