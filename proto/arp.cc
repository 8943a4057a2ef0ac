#include "proto/arp.h"

#include <algorithm>

namespace weft {
namespace {

// Hardware type Ethernet, protocol IPv4, their address lengths, and the operation.
constexpr uint64_t kRequest = 0x0001'0800'06'04'0001;
constexpr uint64_t kReply = 0x0001'0800'06'04'0002;
constexpr size_t kSenderMac = 8, kSenderIp = 14, kTargetMac = 18, kTargetIp = 24;

}  // namespace

Parsed<Arp> ParseArp(Bytes frame) {
  if (frame.size() < kEthernetBytes) return Drop::kTruncatedFrame;
  if (LoadBe<uint16_t>(frame, kEtherTypeOffset) != kEtherTypeArp) return Drop::kNotIpv4;
  if (frame.size() < kArpFrameBytes) return Drop::kBadArp;
  const Bytes arp = frame.subspan(kEthernetBytes);
  const auto kind = LoadBe<uint64_t>(arp, 0);
  if (kind != kRequest && kind != kReply) return Drop::kBadArp;
  return Arp{
      .is_request = kind == kRequest,
      .sender_mac = LoadMac(arp, kSenderMac),
      .sender = {LoadBe<uint32_t>(arp, kSenderIp)},
      .target_mac = LoadMac(arp, kTargetMac),
      .target = {LoadBe<uint32_t>(arp, kTargetIp)},
  };
}

void WriteArpReply(const Arp& request, const MacAddress& mac, MutableBytes frame) {
  WriteMacs(request.sender_mac, mac, frame);
  StoreBe<uint16_t>(frame, kEtherTypeOffset, kEtherTypeArp);
  const MutableBytes arp = frame.subspan(kEthernetBytes);
  StoreBe<uint64_t>(arp, 0, kReply);
  std::copy(mac.begin(), mac.end(), &arp[kSenderMac]);
  StoreBe<uint32_t>(arp, kSenderIp, request.target.value);
  std::copy(request.sender_mac.begin(), request.sender_mac.end(), &arp[kTargetMac]);
  StoreBe<uint32_t>(arp, kTargetIp, request.sender.value);
}

}  // namespace weft
