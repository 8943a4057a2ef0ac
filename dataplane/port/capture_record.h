// What a switch and `weft capture`, which are of one build, say over a shared-memory link.
#pragma once

#include <cstdint>
#include <string>

namespace weft {

struct CaptureRequest {
  std::string port;  // A host, or NODE:PORT.
  uint32_t snap_bytes = 0;
};

// Each is followed by the start of its frame. One with no frame only brings `dropped` up to date.
struct CaptureRecord {
  int64_t nanoseconds = 0;  // Of the steady clock.
  uint64_t dropped = 0;     // Frames so far that the link had no room for.
  uint32_t frame_bytes = 0;
  uint32_t outbound = 0;
};

}  // namespace weft
