#pragma once

#include "proto/address.h"
#include "proto/bytes.h"
#include "proto/drop.h"

namespace weft {

inline constexpr size_t kEthernetBytes = 14;
inline constexpr size_t kIpv4Bytes = 20;
inline constexpr size_t kUdpBytes = 8;
inline constexpr size_t kEnvelopeBytes = kEthernetBytes + kIpv4Bytes + kUdpBytes;

inline constexpr size_t kEtherTypeOffset = 12;
inline constexpr size_t kIpTrafficClassOffset = kEthernetBytes + 1;
inline constexpr size_t kIpSourceOffset = kEthernetBytes + 12;
inline constexpr size_t kIpDestinationOffset = kEthernetBytes + 16;
inline constexpr size_t kUdpOffset = kEthernetBytes + kIpv4Bytes;
inline constexpr size_t kUdpChecksumOffset = kUdpOffset + 6;

inline constexpr uint16_t kEtherTypeIpv4 = 0x0800;
inline constexpr uint16_t kEtherTypeArp = 0x0806;

inline constexpr uint8_t kEcnCapable = 0x02;
inline constexpr uint8_t kEcnMarked = 0x03;

// UET names these classes, and leaves their numbers to the operator.
enum class Dscp : uint8_t {
  kNoTrim = 0,
  kTrimmable = 8,
  kTrimmableResend = 10,
  kTrimmed = 16,
  kTrimmedLastHop = 18,
  kControl = 46,
};

constexpr uint8_t TrafficClass(Dscp dscp, uint8_t ecn = 0) {
  return static_cast<uint8_t>(dscp) << 2 | ecn;
}

// What a switch leaves of a datagram that it trims: the longest PDS request. A TSS header before
// that stays too.
inline constexpr size_t kTrimmedDatagramBytes = 16;

// The Ethernet, IPv4 and UDP headers round a datagram.
struct Envelope {
  MacAddress destination_mac{};
  MacAddress source_mac{};
  uint8_t traffic_class = 0;  // DSCP and ECN.
  IpAddress source;
  IpAddress destination;
  uint16_t source_port = 0;
  uint16_t destination_port = 0;
  uint16_t datagram_bytes = 0;  // What follows the UDP header, or did before it was trimmed.
  uint16_t trimmed_bytes = 0;   // How many of those were cut off.
  uint8_t ttl = 64;

  size_t frame_bytes() const { return kEnvelopeBytes + datagram_bytes - trimmed_bytes; }
  Dscp dscp() const { return static_cast<Dscp>(traffic_class >> 2); }
  bool trimmed() const { return dscp() == Dscp::kTrimmed || dscp() == Dscp::kTrimmedLastHop; }
  bool ecn_marked() const { return (traffic_class & kEcnMarked) == kEcnMarked; }
};

// `head` is the start of a frame that is `frame_bytes` long, padding included. Each byte is read
// once, so a peer that shares the buffer cannot change a field after its check.
MaybeDrop ParseEnvelope(Bytes head, size_t frame_bytes, Envelope& out);

// Fills kEnvelopeBytes. The UDP checksum is 0 and DF is set, as UET asks.
void WriteEnvelope(const Envelope& envelope, MutableBytes head);

inline void WriteMacs(const MacAddress& destination, const MacAddress& source, MutableBytes head) {
  std::memcpy(head.data(), destination.data(), destination.size());
  std::memcpy(head.data() + destination.size(), source.data(), source.size());
}

inline MacAddress LoadMac(Bytes bytes, size_t offset) {
  MacAddress mac;
  std::memcpy(mac.data(), bytes.subspan(offset, mac.size()).data(), mac.size());
  return mac;
}

}  // namespace weft
