// Turns UET headers into frames with a CRC trailer, and back.
#pragma once

#include "dataplane/transport/keys.h"
#include "dataplane/transport/message.h"

namespace weft {

// A checked frame. The headers are copies, so a peer that shares the buffer cannot change them.
struct Inbound {
  Envelope envelope;
  ParsedPds pds;
  ParsedSes ses;
  Bytes payload;
  // If it was sealed, in which domain and by whom. Else 0.
  uint32_t sdi = 0;
  Incarnation incarnation = 0;
};

// Fills `out` unless the frame is dropped. Of a trimmed packet it fills only the envelope and the
// PDS header, which no CRC vouches for. For `detached_payload`, see Packet::detached.
MaybeDrop Unseal(Bytes frame, Bytes detached_payload, Inbound& out);
inline MaybeDrop Unseal(const Packet& packet, Inbound& out) {
  return Unseal(packet.bytes(), packet.detached(), out);
}

// The steps of that which follow decryption too. `packet` runs from the PDS header to the end of
// the payload, and `head` is a start of it that nobody else can write.
MaybeDrop ReadHeaders(Bytes head, Bytes packet, Inbound& out);
MaybeDrop ReadTrimmed(Bytes head, Inbound& out);

inline NackCode TrimNackOf(const Envelope& trimmed) {
  return trimmed.dscp() == Dscp::kTrimmedLastHop ? NackCode::kTrimmedLastHop : NackCode::kTrimmed;
}

// A packet to send. What it points to stays valid until the next call into the transport.
struct Outbound {
  PdsHeader pds;
  const Message* message = nullptr;
  const SesResponse* response = nullptr;  // In an ACK, or about a RUDI write.
  Bytes response_data;
  std::optional<uint16_t> entropy;
};

struct Path {
  IpAddress source;
  EndpointAddress destination;
  uint16_t entropy = 0;
  bool trimmable = false;
  bool sealed = false;  // Then the envelope's lengths are those that a Sealer will make true.
  uint32_t sdi = 0;     // See Frame.
};

// Fills all of a frame but its trailer, and its MAC addresses, which are for whoever picks the
// port.
void Compose(const Path& path, const Outbound& packet, Frame& frame);

// Adds the CRC to the frames that a Sealer has not taken. It takes a burst, since a CRC of headers
// that were only just written stalls.
void Seal(std::span<Frame> frames);

}  // namespace weft
