#pragma once

#include <absl/status/statusor.h>

namespace weft::bench {

struct ForwardingResult {
  double packets_per_second = 0;
  uint64_t wrong = 0;  // Frames that were lost, misrouted or changed.
};

// Times one worker as it forwards between ring ports, each frame to a port and from a source port
// drawn at random. It starts DPDK.
absl::StatusOr<ForwardingResult> MeasureForwarding(uint32_t ports, size_t frame_bytes,
                                                   double seconds);

}  // namespace weft::bench
