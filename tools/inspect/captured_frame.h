#pragma once

#include "proto/bytes.h"

namespace weft {

// What precedes the IP header.
enum class LinkType : uint8_t { kEthernet, kLinuxCooked, kLinuxCooked2, kRawIp };

// Borrows one record of a capture.
struct CapturedFrame {
  LinkType link = LinkType::kEthernet;
  uint64_t seconds = 0;  // Since 1970.
  uint32_t nanoseconds = 0;
  Bytes bytes;
  size_t wire_bytes = 0;  // More than bytes.size() if the snap length cut the frame.
};

}  // namespace weft
