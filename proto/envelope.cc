#include "proto/envelope.h"

#include <netinet/in.h>

namespace weft {
namespace {

constexpr uint8_t kVersion4NoOptions = 0x45;
constexpr uint16_t kDontFragment = 0x4000;
constexpr uint16_t kFragmentBits = 0x3fff;
constexpr uint8_t kTimeToLive = 64;

// The ones' complement sum of RFC 1071, over an IPv4 header.
uint16_t HeaderSum(Bytes ip) {
  uint64_t sum = 0;
  for (size_t offset = 0; offset < kIpv4Bytes; offset += 4) sum += LoadBe<uint32_t>(ip, offset);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return sum;
}

}  // namespace

Parsed<Envelope> ParseEnvelope(Bytes head, size_t frame_bytes) {
  if (head.size() < kEthernetBytes) return Drop::kTruncatedFrame;
  if (LoadBe<uint16_t>(head, kEtherTypeOffset) != kEtherTypeIpv4) return Drop::kNotIpv4;
  if (head.size() < kEnvelopeBytes) return Drop::kTruncatedFrame;

  const Bytes ip = head.subspan(kEthernetBytes);
  if (ip[0] != kVersion4NoOptions || HeaderSum(ip) != 0xffff) return Drop::kBadIpHeader;
  if ((LoadBe<uint16_t>(ip, 6) & kFragmentBits) != 0) return Drop::kFragment;
  if (ip[9] != IPPROTO_UDP) return Drop::kNotUdp;

  const size_t ip_bytes = LoadBe<uint16_t>(ip, 2);
  const size_t udp_bytes = LoadBe<uint16_t>(head, kUdpOffset + 4);
  if (kEthernetBytes + ip_bytes > frame_bytes || udp_bytes < kUdpBytes ||
      kIpv4Bytes + udp_bytes > ip_bytes) {
    return Drop::kTruncatedFrame;
  }
  return Envelope{
      .destination_mac = LoadMac(head, 0),
      .source_mac = LoadMac(head, 6),
      .traffic_class = head[kIpTrafficClassOffset],
      .source = {LoadBe<uint32_t>(head, kIpSourceOffset)},
      .destination = {LoadBe<uint32_t>(head, kIpDestinationOffset)},
      .source_port = LoadBe<uint16_t>(head, kUdpOffset),
      .destination_port = LoadBe<uint16_t>(head, kUdpOffset + 2),
      .datagram_bytes = static_cast<uint16_t>(udp_bytes - kUdpBytes),
  };
}

void WriteEnvelope(const Envelope& envelope, MutableBytes head) {
  WriteMacs(envelope.destination_mac, envelope.source_mac, head);
  StoreBe<uint16_t>(head, kEtherTypeOffset, kEtherTypeIpv4);

  const uint32_t udp_bytes = kUdpBytes + envelope.datagram_bytes;
  const MutableBytes ip = head.subspan(kEthernetBytes);
  StoreBe<uint32_t>(
      ip, 0, kVersion4NoOptions << 24 | envelope.traffic_class << 16 | (kIpv4Bytes + udp_bytes));
  StoreBe<uint32_t>(ip, 4, kDontFragment);
  StoreBe<uint32_t>(ip, 8, kTimeToLive << 24 | IPPROTO_UDP << 16);
  StoreBe<uint32_t>(head, kIpSourceOffset, envelope.source.value);
  StoreBe<uint32_t>(head, kIpDestinationOffset, envelope.destination.value);
  StoreBe<uint16_t>(ip, 10, ~HeaderSum(ip));

  StoreBe<uint16_t>(head, kUdpOffset, envelope.source_port);
  StoreBe<uint16_t>(head, kUdpOffset + 2, envelope.destination_port);
  StoreBe<uint32_t>(head, kUdpOffset + 4, udp_bytes << 16);
}

}  // namespace weft
