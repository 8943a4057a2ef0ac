#pragma once

#include "proto/envelope.h"

namespace weft {

inline constexpr size_t kArpFrameBytes = kEthernetBytes + 28;

// ARP for IPv4 over Ethernet (RFC 826).
struct Arp {
  bool is_request = false;
  MacAddress sender_mac{};
  IpAddress sender;
  MacAddress target_mac{};
  IpAddress target;
};

Parsed<Arp> ParseArp(Bytes frame);

// Fills kArpFrameBytes with the answer to `request` from the interface `mac`.
void WriteArpReply(const Arp& request, const MacAddress& mac, MutableBytes frame);

}  // namespace weft
