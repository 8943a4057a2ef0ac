#include "tools/inspect/datagram.h"

#include <netinet/in.h>

#include <algorithm>

namespace weft {
namespace {

constexpr uint16_t kEtherTypeIpv6 = 0x86dd;
constexpr size_t kCookedBytes = 16, kCookedTypeOffset = 14;
constexpr size_t kCooked2Bytes = 20, kCooked2TypeOffset = 0;
constexpr size_t kVlanTagBytes = 4, kIpv6Bytes = 40, kIpv6ExtensionUnit = 8, kEntropyBytes = 4;
// UET has no IP protocol number of its own, and uses those set aside for experiments.
constexpr uint8_t kExperiment1 = 253, kExperiment2 = 254;

bool IsVlanTag(uint16_t type) { return type == 0x8100 || type == 0x88a8 || type == 0x9100; }

// The rest of the frame from its IP header, or nothing.
Bytes SkipLinkHeader(Bytes frame, size_t header_bytes, size_t type_offset, Datagram& out) {
  if (frame.size() < header_bytes) return {};
  auto type = LoadBe<uint16_t>(frame, type_offset);
  Bytes rest = frame.subspan(header_bytes);
  while (IsVlanTag(type) && rest.size() >= kVlanTagBytes) {
    out.vlan = LoadBe<uint16_t>(rest, 0) & 0x0fff;
    type = LoadBe<uint16_t>(rest, 2);
    rest = rest.subspan(kVlanTagBytes);
  }
  return type == kEtherTypeIpv4 || type == kEtherTypeIpv6 ? rest : Bytes();
}

Bytes FindIp(const CapturedFrame& frame, Datagram& out) {
  switch (frame.link) {
    case LinkType::kEthernet:
      return SkipLinkHeader(frame.bytes, kEthernetBytes, kEtherTypeOffset, out);
    case LinkType::kLinuxCooked:
      return SkipLinkHeader(frame.bytes, kCookedBytes, kCookedTypeOffset, out);
    case LinkType::kLinuxCooked2:
      return SkipLinkHeader(frame.bytes, kCooked2Bytes, kCooked2TypeOffset, out);
    default:
      return frame.bytes;
  }
}

struct IpLengths {
  size_t header = 0;  // With options and extension headers.
  size_t total = 0;
};

void SetTrafficClass(uint8_t traffic_class, Datagram& out) {
  out.dscp = static_cast<Dscp>(traffic_class >> 2);
  out.ecn = traffic_class & 3;
}

// Only the first fragment has headers to show, so the others count as not UET.
std::optional<IpLengths> ReadIpv4(Bytes ip, Datagram& out) {
  constexpr uint16_t kMoreFragments = 0x2000, kFragmentOffset = 0x1fff;
  const IpLengths lengths{(ip[0] & 0xfU) * 4, LoadBe<uint16_t>(ip, 2)};
  const auto fragment = LoadBe<uint16_t>(ip, 6);
  if (lengths.header < kIpv4Bytes || (fragment & kFragmentOffset) != 0) return std::nullopt;
  if ((fragment & kMoreFragments) != 0) out.malformed = Drop::kFragment;
  SetTrafficClass(ip[1], out);
  out.ttl = ip[8];
  out.protocol = ip[9];
  out.source = ip.subspan(12, 4);
  out.destination = ip.subspan(16, 4);
  return lengths;
}

bool IsIpv6Extension(uint8_t protocol) {
  return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
         protocol == IPPROTO_FRAGMENT || protocol == IPPROTO_DSTOPTS;
}

std::optional<IpLengths> ReadIpv6(Bytes ip, Datagram& out) {
  constexpr uint16_t kMoreFragments = 0x0001, kFragmentOffset = 0xfff8;
  IpLengths lengths{kIpv6Bytes, kIpv6Bytes + LoadBe<uint16_t>(ip, 4)};
  SetTrafficClass(LoadBe<uint16_t>(ip, 0) >> 4, out);
  out.protocol = ip[6];
  out.ttl = ip[7];
  out.source = ip.subspan(8, 16);
  out.destination = ip.subspan(24, 16);
  while (IsIpv6Extension(out.protocol)) {
    if (ip.size() < lengths.header + kIpv6ExtensionUnit) return std::nullopt;
    const Bytes extension = ip.subspan(lengths.header);
    lengths.header += kIpv6ExtensionUnit;
    if (out.protocol == IPPROTO_FRAGMENT) {
      const auto fragment = LoadBe<uint16_t>(extension, 2);
      if ((fragment & kFragmentOffset) != 0) return std::nullopt;
      if ((fragment & kMoreFragments) != 0) out.malformed = Drop::kFragment;
    } else {
      lengths.header += extension[1] * kIpv6ExtensionUnit;
    }
    out.protocol = extension[0];
  }
  return lengths;
}

std::optional<IpLengths> ReadIp(Bytes ip, Datagram& out) {
  if (ip.size() >= kIpv4Bytes && ip[0] >> 4 == 4) return ReadIpv4(ip, out);
  if (ip.size() >= kIpv6Bytes && ip[0] >> 4 == 6) return ReadIpv6(ip, out);
  return std::nullopt;
}

bool IsUetPort(uint16_t port, const std::vector<uint16_t>& more_ports) {
  return (port >= kUetPort && port < kUetPort + kEndpointsPerAddress) ||
         std::find(more_ports.begin(), more_ports.end(), port) != more_ports.end();
}

// Trimming shortens the IP length and leaves the UDP length alone.
void ApplyUdpLength(size_t length, Datagram& out) {
  if (length >= kUdpBytes && length - kUdpBytes <= out.wire_bytes) {
    out.wire_bytes = length - kUdpBytes;
  } else if (!out.trimmed() && !out.malformed) {
    out.malformed = Drop::kTruncatedFrame;
  }
}

}  // namespace

std::optional<Datagram> FindDatagram(const CapturedFrame& frame,
                                     const std::vector<uint16_t>& more_ports) {
  Datagram out;
  const Bytes ip = FindIp(frame, out);
  const std::optional<IpLengths> lengths = ReadIp(ip, out);
  if (!lengths) return std::nullopt;
  const bool has_udp = out.protocol == IPPROTO_UDP;
  if (!has_udp && out.protocol != kExperiment1 && out.protocol != kExperiment2) return std::nullopt;
  const size_t start = lengths->header + (has_udp ? kUdpBytes : kEntropyBytes);
  if (std::min(ip.size(), lengths->total) < start) return std::nullopt;

  const size_t ip_wire_bytes = ip.size() + (frame.wire_bytes - frame.bytes.size());
  if (lengths->total > ip_wire_bytes) out.malformed = Drop::kTruncatedFrame;
  out.wire_bytes = std::min(lengths->total, ip_wire_bytes) - start;
  out.entropy = LoadBe<uint16_t>(ip, lengths->header);
  if (has_udp) {
    const UdpFields udp{.port = LoadBe<uint16_t>(ip, lengths->header + 2),
                        .length = LoadBe<uint16_t>(ip, lengths->header + 4)};
    if (!IsUetPort(udp.port, more_ports)) return std::nullopt;
    ApplyUdpLength(udp.length, out);
    out.udp = udp;
  }
  out.covered_headers = Bytes(out.source.data(), ip.data() + start);
  out.bytes = ip.subspan(start, std::min(ip.size() - start, out.wire_bytes));
  return out;
}

}  // namespace weft
