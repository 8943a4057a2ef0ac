#include "tools/inspect/dissector.h"

#include <algorithm>

#include "proto/crc.h"
#include "proto/sizes.h"

namespace weft {
namespace {

constexpr size_t kSyncBytes = 4;
constexpr Opcode kSyncWrite{0x10}, kSyncAtomic{0x11};

// A stretch of a packet: what was captured of it, and how long it was on the wire.
struct Extent {
  Bytes bytes;
  size_t wire_bytes = 0;

  bool snapped() const { return bytes.size() < wire_bytes; }
  Extent After(size_t header_bytes) const {
    return {bytes.subspan(header_bytes), wire_bytes - header_bytes};
  }
  Extent Before(size_t trailer_bytes) const {
    const size_t left = wire_bytes - std::min(wire_bytes, trailer_bytes);
    return {bytes.first(std::min(bytes.size(), left)), left};
  }
};

MaybeDrop ReadTss(Extent packet, Dissection& out) {
  TssHeader header;
  if (const MaybeDrop drop = ParseTss(packet.bytes, header)) return drop;
  out.tss = header;
  const size_t header_bytes = header.bytes();
  if (packet.wire_bytes < header_bytes + kIcvBytes) return Drop::kTruncatedPds;
  out.payload_bytes = packet.wire_bytes - header_bytes - kIcvBytes;
  return std::nullopt;
}

// Nothing marks a packet as part of a collective, so this goes by all that Weft's chunks share.
void ReadChunk(const SesRequest& request, Extent payload, Dissection& out) {
  const Parsed<ChunkHeader> chunk = ParseChunk(request, payload.wire_bytes);
  if (!chunk || request.pid_on_fep != 0) return;
  const bool is_fault = chunk->signature.collective == Collective::kFault;
  if (is_fault || InfoOf(chunk->signature.collective) != nullptr) out.chunk = *chunk;
  if (const Parsed<Fault> fault = ParseFault(payload.bytes); is_fault && fault) out.fault = *fault;
}

// `rest` ends before the trailer.
MaybeDrop ReadHeaders(Extent rest, Dissection& out) {
  ParsedPds pds;
  if (const MaybeDrop drop = ParsePds(rest.bytes, pds)) return drop;
  out.pds = pds;
  rest = rest.After(pds.bytes);

  // This keeps a request whose extension is cut short.
  if (const MaybeDrop drop = ParseSes(pds.next, rest.bytes, out.ses)) return drop;
  rest = rest.After(out.ses.bytes);

  if (const auto* request = std::get_if<SesRequest>(&out.ses.header)) {
    if (request->opcode == kSyncWrite || request->opcode == kSyncAtomic) {
      if (rest.bytes.size() < kSyncBytes) return Drop::kTruncatedSes;
      out.sync = {LoadBe<uint16_t>(rest.bytes, 0), LoadBe<uint16_t>(rest.bytes, 2)};
      rest = rest.After(kSyncBytes);
    }
    if (pds.next == NextHeader::kStandardRequest) ReadChunk(*request, rest, out);
  }
  out.payload_bytes = rest.wire_bytes;
  return std::nullopt;
}

bool EndsWithItsCrc(const Datagram& datagram) {
  if (datagram.snapped() || datagram.bytes.size() < kCrcBytes) return false;
  std::vector<uint8_t> headers(datagram.covered_headers.begin(), datagram.covered_headers.end());
  if (datagram.udp) StoreBe<uint16_t>(headers, headers.size() - 2, 0);  // The checksum counts as 0.
  const Bytes covered = datagram.bytes.first(datagram.bytes.size() - kCrcBytes);
  return Crc32c(headers, covered) == LoadBe<uint32_t>(datagram.bytes, covered.size());
}

bool HasNoRoomForCrc(const Datagram& datagram) {
  Dissection trial;
  ReadHeaders({datagram.bytes, datagram.wire_bytes}, trial);
  return trial.payload_bytes && *trial.payload_bytes < kCrcBytes;
}

}  // namespace

CrcVerdict Dissector::JudgeCrc(const Datagram& datagram) {
  if (datagram.trimmed() || IsSealed(datagram.bytes)) return CrcVerdict::kAbsent;
  if (datagram.malformed) return CrcVerdict::kUnknown;
  if (EndsWithItsCrc(datagram)) {
    trailers_ = Trailers::kCrc;
    return CrcVerdict::kGood;
  }
  if (trailers_ == Trailers::kUndecided && HasNoRoomForCrc(datagram)) trailers_ = Trailers::kNone;
  if (trailers_ == Trailers::kNone) return CrcVerdict::kAbsent;
  return datagram.snapped() ? CrcVerdict::kUnknown : CrcVerdict::kBad;
}

Dissection Dissector::Dissect(const Datagram& datagram) {
  Dissection out{.crc = JudgeCrc(datagram), .malformed = datagram.malformed};
  const bool lost_its_end = datagram.trimmed() || datagram.malformed;
  Extent packet{datagram.bytes, datagram.wire_bytes};
  if (out.crc != CrcVerdict::kAbsent && !lost_its_end) packet = packet.Before(kCrcBytes);
  out.bytes = packet.bytes;

  const MaybeDrop drop = IsSealed(packet.bytes) ? ReadTss(packet, out) : ReadHeaders(packet, out);
  // A header that a switch or the capture cut short is not the sender's fault.
  const bool ran_out = drop == Drop::kTruncatedPds || drop == Drop::kTruncatedSes;
  const bool excused = ran_out && (lost_its_end || packet.snapped());
  if (!out.malformed && !excused) out.malformed = drop;
  if (lost_its_end) out.payload_bytes.reset();
  return out;
}

}  // namespace weft
