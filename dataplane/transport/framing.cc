#include "dataplane/transport/framing.h"

#include <algorithm>

namespace weft {
namespace {

// The operator chooses DSCPs; these are the reference provider's. Only data is ECN-capable.
constexpr uint8_t kDataClass = 0 << 2 | kEcnCapable;
constexpr uint8_t kControlClass = 46 << 2;

// Covers the longest headers: a request with CC and a two-operand atomic.
constexpr size_t kCopiedBytes = 144;

// `head` is our own copy of the start of `frame`; both end before the trailer.
uint32_t CrcOfReceived(MutableBytes head, Bytes frame) {
  StoreBe<uint16_t>(head, kUdpChecksumOffset, 0);
  // Splitting at the payload leaves the long part aligned.
  const size_t split = std::min(head.size(), kPayloadOffset);
  return Crc32c(head.first(split).subspan(kIpSourceOffset), frame.subspan(split));
}

}  // namespace

MaybeDrop Unseal(Bytes frame, Inbound& out) {
  std::array<uint8_t, kCopiedBytes> copy;
  MutableBytes head = MutableBytes(copy).first(std::min(frame.size(), copy.size()));
  std::copy_n(frame.begin(), head.size(), head.begin());

  const Parsed<Envelope> envelope = ParseEnvelope(head, frame.size());
  if (!envelope) return envelope.drop();
  if (envelope->datagram_bytes < kCrcBytes) return Drop::kTruncatedPds;
  const Bytes covered = frame.first(kEnvelopeBytes + envelope->datagram_bytes - kCrcBytes);
  head = head.first(std::min(head.size(), covered.size()));
  if (CrcOfReceived(head, covered) != LoadBe<uint32_t>(frame, covered.size())) return Drop::kBadCrc;

  const Parsed<ParsedPds> pds = ParsePds(head.subspan(kEnvelopeBytes));
  if (!pds) return pds.drop();
  const size_t ses_offset = kEnvelopeBytes + pds->bytes;
  const Parsed<ParsedSes> ses = ParseSes(pds->next, head.subspan(ses_offset));
  if (!ses) return ses.drop();

  out.envelope = *envelope;
  out.pds = pds->header;
  out.ses = *ses;
  out.payload = covered.subspan(ses_offset + ses->bytes);
  return std::nullopt;
}

void Seal(const Path& path, const Outbound& packet, Frame& frame) {
  const MutableBytes head = frame.head_storage;
  const Payload payload = packet.message != nullptr ? packet.message->payload : Payload{};
  size_t size = kEnvelopeBytes;
  if (packet.message != nullptr) {
    size += WritePds(packet.pds, NextHeader::kStandardRequest, head.subspan(size));
    size += WriteSes(packet.message->header, head.subspan(size));
  } else if (packet.response != nullptr) {
    size += WritePds(packet.pds, NextHeader::kResponse, head.subspan(size));
    size += WriteSes(*packet.response, head.subspan(size));
  } else {
    size += WritePds(packet.pds, NextHeader::kNone, head.subspan(size));
  }
  frame.head_bytes = size;
  frame.payload = payload.bytes;
  frame.payload_buffer = payload.buffer;
  frame.tail_bytes = kCrcBytes;

  WriteEnvelope({.traffic_class = packet.message != nullptr ? kDataClass : kControlClass,
                 .source = path.source,
                 .destination = path.destination.ip,
                 .source_port = path.entropy,
                 .destination_port = path.destination.port,
                 .datagram_bytes = static_cast<uint16_t>(frame.size() - kEnvelopeBytes)},
                head);
  const Bytes headers = frame.head().subspan(kIpSourceOffset);
  StoreBe<uint32_t>(frame.tail_storage, 0,
                    payload.crc ? Crc32c(headers, *payload.crc) : Crc32c(headers, payload.bytes));
}

}  // namespace weft
