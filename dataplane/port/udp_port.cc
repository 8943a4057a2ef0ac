#include "dataplane/port/udp_port.h"

#include <netinet/udp.h>
#include <sys/socket.h>

#include <algorithm>

#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr size_t kSourcePorts = 8;
constexpr size_t kBurst = kRunBytes / kPayloadSizes[0];  // Whole runs, at any payload size.
constexpr size_t kDatagramOffset = kFrameHeadroom + kEnvelopeBytes;
constexpr size_t kLargestSegment = kBufferBytes - kDatagramOffset;
static_assert(kLargestSegment >= kMaxHeadBytes + kMaxPayloadBytes + kCrcBytes + kTssExtraBytes);
// With shorter ones the staged buffers could not take a whole run.
constexpr size_t kSmallestExpected = kMaxDatagramBytes / kMaxSegments + 1;

struct alignas(cmsghdr) TwoOptions {
  std::array<char, 2 * CMSG_SPACE(sizeof(int))> bytes{};
};

template <typename T>
void PutOption(cmsghdr* header, int level, int type, T value) {
  *header = {.cmsg_len = CMSG_LEN(sizeof value), .cmsg_level = level, .cmsg_type = type};
  std::memcpy(CMSG_DATA(header), &value, sizeof value);
}

// Whether two frames differ in nothing that the kernel is told once for a whole run.
bool SameFlow(const Frame& a, const Frame& b) {
  return a.head_storage[kIpTrafficClassOffset] == b.head_storage[kIpTrafficClassOffset] &&
         a.source() == b.source() &&
         LoadBe<uint64_t>(a.head_storage, kIpDestinationOffset) ==
             LoadBe<uint64_t>(b.head_storage, kIpDestinationOffset);
}

// GSO takes equal segments and one shorter at the end.
size_t RunLength(std::span<const Frame> frames, size_t stripped_bytes) {
  const size_t size = frames[0].size();
  size_t total = size - stripped_bytes;
  size_t length = 1;
  while (length < std::min(frames.size(), kMaxSegments) && frames[length - 1].size() == size) {
    const Frame& next = frames[length];
    total += next.size() - stripped_bytes;
    if (next.size() > size || total > kMaxDatagramBytes || !SameFlow(next, frames[0])) break;
    ++length;
  }
  return length;
}

}  // namespace

absl::StatusOr<std::unique_ptr<UdpPort>> UdpPort::Open(IpAddress ip, size_t mtu, BufferPool& pool,
                                                       size_t ingress_bytes) {
  WEFT_ASSIGN_OR_RETURN(UdpInlet inlet, UdpInlet::Open(ip, ingress_bytes));
  // The kernel charges its own bookkeeping to the buffer too.
  PortTraits traits{.mtu = mtu, .ingress_bytes = inlet.buffer_bytes() * 3 / 4, .burst = kBurst};
  std::vector<UdpSocket> senders;
  for (size_t i = 0; i < kSourcePorts; ++i) {
    WEFT_ASSIGN_OR_RETURN(UdpSocket sender, OpenSendSocket(ip));
    traits.source_ports.push_back(sender.port);
    senders.push_back(std::move(sender));
  }
  WEFT_ASSIGN_OR_RETURN(Mapping joined, Mapping::Private(kMaxDatagramBytes + kLargestSegment));
  std::unique_ptr<UdpPort> port(new UdpPort(std::move(traits), ip, std::move(inlet),
                                            std::move(senders), std::move(joined), pool));
  for (Packet& buffer : port->staged_) {
    buffer = pool.Allocate();
    if (!buffer) return absl::ResourceExhaustedError("too few buffers for a UDP port");
  }
  port->Expect(FrameBytes(PayloadFitting(mtu)) - kEnvelopeBytes);
  return port;
}

UdpPort::UdpPort(PortTraits traits, IpAddress ip, UdpInlet inlet, std::vector<UdpSocket> senders,
                 Mapping joined, BufferPool& pool)
    : Port(std::move(traits)),
      ip_(ip),
      inlet_(std::move(inlet)),
      senders_(std::move(senders)),
      pool_(pool),
      joined_(std::move(joined)),
      ready_(kBuffersKept - kMaxSegments) {}

void UdpPort::Expect(size_t segment_bytes) {
  expected_bytes_ = std::clamp(segment_bytes, kSmallestExpected, kLargestSegment);
  for (size_t i = 0; i < kMaxSegments; ++i) {
    staged_parts_[i] = {&staged_[i].bytes()[kDatagramOffset], expected_bytes_};
  }
}

size_t UdpPort::Receive(std::span<Packet> packets) {
  size_t count = 0;
  for (size_t reads = 0; count < packets.size();) {
    if (!ready_.empty()) {
      packets[count++] = ready_.Pop();
    } else if (++reads > packets.size() || !ReceiveRun()) {
      break;
    }
  }
  return count;
}

bool UdpPort::ReceiveRun() {
  sockaddr_in from{};
  TwoOptions options;
  msghdr message{.msg_name = &from,
                 .msg_namelen = sizeof from,
                 .msg_iov = staged_parts_.data(),
                 .msg_iovlen = kMaxDatagramBytes / expected_bytes_ + 1,
                 .msg_control = &options,
                 .msg_controllen = sizeof options};
  const ssize_t bytes = inlet_.Receive(message);
  if (bytes < 0) return false;

  Envelope envelope{.source = {ntohl(from.sin_addr.s_addr)},
                    .destination = ip_,
                    .source_port = ntohs(from.sin_port),
                    .destination_port = inlet_.port()};
  auto segment_bytes = static_cast<int>(bytes);
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
       header = CMSG_NXTHDR(&message, header)) {
    if (header->cmsg_level == SOL_UDP) {
      std::memcpy(&segment_bytes, CMSG_DATA(header), sizeof segment_bytes);
    } else {
      envelope.traffic_class = *CMSG_DATA(header);
    }
  }
  if (bytes == 0) {
    Count(Drop::kTruncatedPds);
  } else if (static_cast<size_t>(segment_bytes) > kLargestSegment) {
    Count(Drop::kOversized);
  } else {
    Split(envelope, bytes, segment_bytes);
  }
  return true;
}

void UdpPort::Split(Envelope envelope, size_t bytes, size_t segment_bytes) {
  const bool guessed =
      segment_bytes == expected_bytes_ || (bytes <= segment_bytes && bytes <= expected_bytes_);
  if (!guessed) {
    for (size_t i = 0; i * expected_bytes_ < bytes; ++i) {
      std::memcpy(joined_.data() + i * expected_bytes_, staged_parts_[i].iov_base,
                  std::min(expected_bytes_, bytes - i * expected_bytes_));
    }
  }
  for (size_t i = 0; i * segment_bytes < bytes; ++i) {
    const size_t size = std::min(segment_bytes, bytes - i * segment_bytes);
    Packet buffer = pool_.Allocate();
    if (!buffer) {
      Count(Drop::kNoBuffer);
      continue;
    }
    uint8_t* datagram = &buffer.bytes()[kDatagramOffset];
    if (guessed) {
      staged_parts_[i].iov_base = datagram;
      std::swap(buffer, staged_[i]);
    } else {
      std::memcpy(datagram, joined_.data() + i * segment_bytes, size);
    }
    Deliver(envelope, std::move(buffer), size);
  }
  if (!guessed && segment_bytes >= kSmallestExpected) Expect(segment_bytes);
}

void UdpPort::Deliver(Envelope envelope, Packet buffer, size_t bytes) {
  const bool at_switch = relay_ && ip_ == relay_->ip;
  // What has not passed the switch has not passed its checks.
  if (relay_ && !at_switch && envelope.source != relay_->ip) return Count(Drop::kSpoofedSource);
  // A relayed frame starts with a MAC address of zeros, and no PDS header has type 0.
  if (relay_ && buffer.bytes()[kDatagramOffset] == 0) {
    buffer.Narrow(kDatagramOffset, bytes);
    // Only the switch may pass on what another has sent.
    const bool vouched =
        !at_switch || (bytes >= kEnvelopeBytes &&
                       LoadBe<uint32_t>(buffer.bytes(), kIpSourceOffset) == envelope.source.value);
    if (!vouched) return Count(Drop::kSpoofedSource);
  } else {
    envelope.datagram_bytes = bytes;
    buffer.Narrow(kFrameHeadroom, kEnvelopeBytes + bytes);
    WriteEnvelope(envelope, buffer.bytes());
  }
  if (!ready_.Push(std::move(buffer))) Count(Drop::kPortFull);
}

void UdpPort::Send(std::span<const Frame> frames) {
  while (!frames.empty()) {
    const bool relayed =
        relay_ && frames[0].source() != relay_->ip && frames[0].destination() != relay_->ip;
    const size_t length = RunLength(frames, relayed ? 0 : kEnvelopeBytes);
    SendRun(frames.first(length), relayed);
    frames = frames.subspan(length);
  }
}

void UdpPort::SendRun(std::span<const Frame> run, bool relayed) {
  const Bytes head = run[0].head();
  const auto source_port = LoadBe<uint16_t>(head, kUdpOffset);
  const auto sender = std::find_if(senders_.begin(), senders_.end(), [&](const UdpSocket& socket) {
    return relayed || socket.port == source_port;
  });
  if (sender == senders_.end() || LoadBe<uint16_t>(head, kEtherTypeOffset) != kEtherTypeIpv4) {
    return Count(Drop::kNoRoute, run.size());
  }
  static constexpr MacAddress kRelayedMac{};
  const Bytes prefix = relayed ? Bytes(kRelayedMac) : Bytes();
  const size_t stripped_bytes = relayed ? prefix.size() : kEnvelopeBytes;
  std::array<iovec, 4 * kMaxSegments> parts;
  size_t count = 0;
  for (const Frame& frame : run) {
    for (const Bytes part :
         {prefix, frame.head().subspan(stripped_bytes), frame.payload.bytes, frame.tail()}) {
      if (!part.empty()) parts[count++] = {const_cast<uint8_t*>(part.data()), part.size()};
    }
  }
  const EndpointAddress next_hop =
      relayed && ip_ != relay_->ip
          ? *relay_
          : EndpointAddress{run[0].destination(), LoadBe<uint16_t>(head, kUdpOffset + 2)};
  sockaddr_in to = SocketAddress(next_hop.ip, next_hop.port);
  TwoOptions options;
  msghdr message{.msg_name = &to,
                 .msg_namelen = sizeof to,
                 .msg_iov = parts.data(),
                 .msg_iovlen = count,
                 .msg_control = &options,
                 .msg_controllen = run.size() > 1 ? sizeof options : sizeof options / 2};
  cmsghdr* first = CMSG_FIRSTHDR(&message);
  PutOption<int>(first, SOL_IP, IP_TOS, head[kIpTrafficClassOffset]);
  if (cmsghdr* second = CMSG_NXTHDR(&message, first)) {
    PutOption<uint16_t>(second, SOL_UDP, UDP_SEGMENT,
                        prefix.size() + run[0].size() - stripped_bytes);
  }
  if (sendmsg(sender->fd.get(), &message, 0) >= 0) return;
  const bool full = errno == EAGAIN || errno == ENOBUFS;
  Count(full ? Drop::kPortFull : errno == EMSGSIZE ? Drop::kOversized : Drop::kNoRoute, run.size());
}

}  // namespace weft
