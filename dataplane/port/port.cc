#include "dataplane/port/port.h"

namespace weft {

void Port::Relay(std::span<Relayed> frames) {
  constexpr size_t kBatch = 14;  // Whole GSO runs of the largest packets.
  std::array<Frame, kBatch> batch;
  while (!frames.empty()) {
    const size_t count = std::min(frames.size(), kBatch);
    for (size_t i = 0; i < count; ++i) {
      WriteEnvelope(frames[i].envelope, batch[i].head_storage);
      batch[i].head_bytes = kEnvelopeBytes;
      batch[i].payload.bytes = frames[i].datagram();
    }
    Send(std::span(batch).first(count));
    frames = frames.subspan(count);
  }
}

}  // namespace weft
