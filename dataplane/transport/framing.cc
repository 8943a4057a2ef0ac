#include "dataplane/transport/framing.h"

#include <algorithm>

namespace weft {
namespace {

constexpr size_t kCopiedBytes = kEthernetBytes + 128;
static_assert(kCopiedBytes >= kMaxHeadBytes);

// Only data is ECN-capable.
uint8_t ClassOf(const Path& path, const Outbound& packet) {
  if (packet.message == nullptr) return TrafficClass(Dscp::kControl);
  const auto* request = std::get_if<PdsRequest>(&packet.pds);
  // Nobody would answer a trimmed UUD packet.
  if (!path.trimmable || std::holds_alternative<PdsUud>(packet.pds)) {
    return TrafficClass(Dscp::kNoTrim, kEcnCapable);
  }
  const bool resend = request != nullptr && request->retx;
  return TrafficClass(resend ? Dscp::kTrimmableResend : Dscp::kTrimmable, kEcnCapable);
}

size_t WriteHeaders(const Outbound& packet, MutableBytes out) {
  const Message* message = packet.message;
  const SesResponse* response =
      message != nullptr ? std::get_if<SesResponse>(&message->header) : packet.response;
  if (response != nullptr) {
    const size_t size = WritePds(packet.pds, FormOf(*response), out);
    return size + WriteSes(*response, out.subspan(size));
  }
  if (message == nullptr) return WritePds(packet.pds, NextHeader::kNone, out);
  size_t size = WritePds(packet.pds, NextHeader::kStandardRequest, out);
  size += WriteSes(std::get<SesRequest>(message->header), out.subspan(size));
  return size + (message->atomic != nullptr ? WriteSes(*message->atomic, out.subspan(size)) : 0);
}

// `head` is our own copy of the start of `frame`; both end before the trailer.
uint32_t CrcOfReceived(MutableBytes head, Bytes frame, Bytes detached) {
  if (detached.empty() && LoadBe<uint16_t>(head, kUdpChecksumOffset) == 0) {
    return Crc32c({}, frame.subspan(kIpSourceOffset));
  }
  // Kernel sockets send a real checksum, which counts as 0.
  StoreBe<uint16_t>(head, kUdpChecksumOffset, 0);
  return Crc32c(head.subspan(kIpSourceOffset),
                detached.empty() ? frame.subspan(head.size()) : detached);
}

}  // namespace

MaybeDrop ReadTrimmed(Bytes head, Inbound& out) {
  out.ses = {};
  out.payload = {};
  return ParsePds(head, out.pds);
}

MaybeDrop ReadHeaders(Bytes head, Bytes packet, Inbound& out) {
  if (const MaybeDrop drop = ParsePds(head, out.pds)) return drop;
  if (const MaybeDrop drop = ParseSes(out.pds.next, head.subspan(out.pds.bytes), out.ses)) {
    return drop;
  }
  out.payload = packet.subspan(out.pds.bytes + out.ses.bytes);
  return std::nullopt;
}

MaybeDrop Unseal(Bytes frame, Bytes detached_payload, Inbound& out) {
  alignas(kCacheLineBytes) std::array<uint8_t, kCopiedBytes> copy;
  MutableBytes head = MutableBytes(copy).first(std::min(frame.size(), copy.size()));
  // A constant size is copied in line. From the IP header on, so that no field is read from two of
  // its stores, which stalls.
  if (head.size() == copy.size()) {
    std::memcpy(copy.data(), frame.data(), kEthernetBytes);
    std::memcpy(&copy[kEthernetBytes], &frame[kEthernetBytes], copy.size() - kEthernetBytes);
  } else {
    CopyBytes(frame, copy.data());
  }

  const size_t apart = detached_payload.size();
  if (const MaybeDrop drop = ParseEnvelope(head, frame.size() + apart, out.envelope)) return drop;
  out.sdi = 0;
  out.incarnation = 0;
  if (out.envelope.trimmed()) {
    const size_t kept = std::min(head.size(), out.envelope.frame_bytes());
    return ReadTrimmed(head.first(kept).subspan(kEnvelopeBytes), out);
  }
  if (out.envelope.datagram_bytes < apart + kCrcBytes) return Drop::kTruncatedPds;
  const Bytes covered =
      frame.first(kEnvelopeBytes + out.envelope.datagram_bytes - apart - kCrcBytes);
  head = head.first(std::min(head.size(), covered.size()));
  if (CrcOfReceived(head, covered, detached_payload) != LoadBe<uint32_t>(frame, covered.size())) {
    return Drop::kBadCrc;
  }

  if (const MaybeDrop drop =
          ReadHeaders(head.subspan(kEnvelopeBytes), covered.subspan(kEnvelopeBytes), out)) {
    return drop;
  }
  if (apart == 0) return std::nullopt;
  if (!out.payload.empty()) return Drop::kBadDescriptor;
  out.payload = detached_payload;
  return std::nullopt;
}

void Compose(const Path& path, const Outbound& packet, Frame& frame) {
  const MutableBytes head = frame.head_storage;
  frame.head_bytes = kEnvelopeBytes + WriteHeaders(packet, head.subspan(kEnvelopeBytes));
  frame.payload =
      packet.message != nullptr ? packet.message->payload : Payload{packet.response_data};
  frame.tail_bytes = kCrcBytes;
  frame.sdi = path.sdi;
  const size_t frame_bytes = frame.size() + (path.sealed ? kTssExtraBytes : 0);
  WriteEnvelope({.traffic_class = ClassOf(path, packet),
                 .source = path.source,
                 .destination = path.destination.ip,
                 .source_port = path.entropy,
                 .destination_port = path.destination.port,
                 .datagram_bytes = static_cast<uint16_t>(frame_bytes - kEnvelopeBytes)},
                head);
}

void Seal(std::span<Frame> frames) {
  for (Frame& frame : frames) {
    if (frame.tail_bytes == 0) continue;
    const Bytes headers = frame.head().subspan(kIpSourceOffset);
    const Payload& payload = frame.payload;
    StoreBe<uint32_t>(frame.tail_storage, 0,
                      payload.crc ? Crc32c(headers, *payload.crc) : Crc32c(headers, payload.bytes));
  }
}

}  // namespace weft
