#include "proto/envelope.h"

#include <netinet/in.h>

#include <algorithm>

namespace weft {
namespace {

constexpr uint8_t kVersion4NoOptions = 0x45;
constexpr uint16_t kDontFragment = 0x4000;
constexpr uint16_t kFragmentBits = 0x3fff;

constexpr size_t kIpWords = kIpv4Bytes / 4;
using IpHeader = std::array<uint32_t, kIpWords>;

// The ones' complement sum of RFC 1071.
uint16_t HeaderSum(const IpHeader& ip) {
  // No loops over the header: GCC would load its words as a vector just after storing them, which
  // stalls.
  uint64_t sum = uint64_t{ip[0]} + ip[1] + ip[2] + ip[3] + ip[4];
  for (int fold = 0; fold < 3; ++fold) sum = (sum & 0xffff) + (sum >> 16);
  return sum;
}

}  // namespace

MaybeDrop ParseEnvelope(Bytes head, size_t frame_bytes, Envelope& out) {
  if (head.size() < kEthernetBytes) return Drop::kTruncatedFrame;
  if (LoadBe<uint16_t>(head, kEtherTypeOffset) != kEtherTypeIpv4) return Drop::kNotIpv4;
  if (head.size() < kEnvelopeBytes) return Drop::kTruncatedFrame;

  const auto word = [&](size_t i) { return LoadBe<uint32_t>(head, kEthernetBytes + 4 * i); };
  const IpHeader ip = {word(0), word(1), word(2), word(3), word(4)};
  if (ip[0] >> 24 != kVersion4NoOptions || HeaderSum(ip) != 0xffff) return Drop::kBadIpHeader;
  if ((ip[1] & kFragmentBits) != 0) return Drop::kFragment;
  if ((ip[2] >> 16 & 0xff) != IPPROTO_UDP) return Drop::kNotUdp;

  const size_t ip_bytes = ip[0] & 0xffff;
  const size_t udp_bytes = LoadBe<uint16_t>(head, kUdpOffset + 4);
  if (kEthernetBytes + ip_bytes > frame_bytes || udp_bytes < kUdpBytes ||
      ip_bytes < kIpv4Bytes + kUdpBytes) {
    return Drop::kTruncatedFrame;
  }
  out.traffic_class = ip[0] >> 16 & 0xff;
  out.trimmed_bytes = udp_bytes - std::min(udp_bytes, ip_bytes - kIpv4Bytes);
  if (out.trimmed_bytes > 0 && !out.trimmed()) return Drop::kTruncatedFrame;
  out.destination_mac = LoadMac(head, 0);
  out.source_mac = LoadMac(head, 6);
  out.ttl = ip[2] >> 24;
  out.source = {ip[3]};
  out.destination = {ip[4]};
  out.source_port = LoadBe<uint16_t>(head, kUdpOffset);
  out.destination_port = LoadBe<uint16_t>(head, kUdpOffset + 2);
  out.datagram_bytes = udp_bytes - kUdpBytes;
  return std::nullopt;
}

void WriteEnvelope(const Envelope& envelope, MutableBytes head) {
  WriteMacs(envelope.destination_mac, envelope.source_mac, head);
  StoreBe<uint16_t>(head, kEtherTypeOffset, kEtherTypeIpv4);

  const uint32_t udp_bytes = kUdpBytes + envelope.datagram_bytes;
  const uint32_t version_and_class = kVersion4NoOptions << 8 | envelope.traffic_class;
  const uint32_t ip_bytes = envelope.frame_bytes() - kEthernetBytes;
  IpHeader ip = {version_and_class << 16 | ip_bytes, kDontFragment,
                 uint32_t{envelope.ttl} << 24 | IPPROTO_UDP << 16, envelope.source.value,
                 envelope.destination.value};
  ip[2] |= 0xffff - HeaderSum(ip);
  StoreBe<uint64_t>(head, kEthernetBytes, uint64_t{ip[0]} << 32 | ip[1]);
  StoreBe<uint32_t>(head, kEthernetBytes + 8, ip[2]);
  StoreBe<uint64_t>(head, kIpSourceOffset, uint64_t{ip[3]} << 32 | ip[4]);

  StoreBe<uint16_t>(head, kUdpOffset, envelope.source_port);
  StoreBe<uint16_t>(head, kUdpOffset + 2, envelope.destination_port);
  StoreBe<uint32_t>(head, kUdpOffset + 4, udp_bytes << 16);
}

}  // namespace weft
