// How large UET packets are.
#pragma once

#include <algorithm>
#include <array>

#include "proto/envelope.h"
#include "proto/ses.h"
#include "proto/tss.h"

namespace weft {

inline constexpr size_t kCrcBytes = 4;
// What a sealed frame has beyond one with a CRC.
inline constexpr size_t kTssExtraBytes = kTssBytes + kIcvBytes - kCrcBytes;

// The payload MTUs that the specification allows.
inline constexpr std::array<size_t, 4> kPayloadSizes = {1024, 2048, 4096, 8192};
inline constexpr size_t kMaxPayloadBytes = kPayloadSizes.back();

// Payload that fits, with its headers and at any payload size, in one GSO run of the kernel.
inline constexpr size_t kRunBytes = 7 * kMaxPayloadBytes;

// Where the payload starts in a frame that carries a standard request.
inline constexpr size_t kPayloadOffset = kEnvelopeBytes + kPdsRequestBytes + kStandardRequestBytes;

// The longest headers of all: a request with CC and a two-operand atomic.
inline constexpr size_t kMaxHeadBytes =
    kPayloadOffset + kCreditTargetBytes + kTwoOperandAtomicBytes;

constexpr size_t FrameBytes(size_t payload_bytes) {
  return kPayloadOffset + payload_bytes + kCrcBytes;
}

// The largest payload whose IP packet fits `mtu`, or 0 if none does.
constexpr size_t PayloadFitting(size_t mtu) {
  size_t best = 0;
  for (const size_t payload : kPayloadSizes) {
    if (FrameBytes(payload) - kEthernetBytes <= mtu) best = payload;
  }
  return best;
}

inline constexpr size_t kSmallestMtu = FrameBytes(kPayloadSizes[0]) - kEthernetBytes;
inline constexpr size_t kLargestMtu = 9000;

// How long a frame keeps a cable busy: with padding, the FCS, the preamble and the gap.
constexpr size_t WireBytes(size_t frame_bytes) { return std::max<size_t>(frame_bytes, 60) + 24; }

// What congestion control charges for a datagram: its UDP length plus 40.
constexpr size_t NominalBytes(size_t datagram_bytes) { return datagram_bytes + kUdpBytes + 40; }
constexpr size_t NominalRequestBytes(size_t payload_bytes) {
  return NominalBytes(FrameBytes(payload_bytes) - kEnvelopeBytes);
}

}  // namespace weft
