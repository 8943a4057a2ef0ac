// Finds UET in a captured frame. Unlike ParseEnvelope, this takes every encapsulation that another
// implementation may use, and frames of which only the start was kept.
#pragma once

#include <optional>
#include <vector>

#include "proto/envelope.h"
#include "tools/inspect/captured_frame.h"

namespace weft {

struct UdpFields {
  uint16_t port = 0;
  uint16_t length = 0;
};

// Borrows from the frame.
struct Datagram {
  std::optional<uint16_t> vlan;  // The innermost tag's.
  Bytes source;                  // 4 or 16 bytes, like `destination`.
  Bytes destination;
  Dscp dscp{};
  uint8_t ecn = 0;
  uint8_t ttl = 0;
  uint8_t protocol = 0;
  uint16_t entropy = 0;
  std::optional<UdpFields> udp;  // Empty in the form with an entropy header.

  Bytes covered_headers;  // From the source address up to `bytes`: the CRC covers these too.
  Bytes bytes;            // What was captured of the UET packet, trailer included.
  size_t wire_bytes = 0;  // What the wire carried of it.
  MaybeDrop malformed;    // Set if the headers so far show that the packet is not whole.

  bool trimmed() const { return dscp == Dscp::kTrimmed || dscp == Dscp::kTrimmedLastHop; }
  bool snapped() const { return bytes.size() < wire_bytes; }
};

// Empty unless the frame shows a whole entropy header, or a whole UDP header that goes to one of
// UET's ports or of `more_ports`.
std::optional<Datagram> FindDatagram(const CapturedFrame& frame,
                                     const std::vector<uint16_t>& more_ports);

}  // namespace weft
