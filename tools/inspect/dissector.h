#pragma once

#include <optional>

#include "proto/fault.h"
#include "proto/tss.h"
#include "tools/inspect/datagram.h"

namespace weft {

// Follows a SYNC_WRITE or SYNC_ATOMIC request.
struct SyncExtension {
  uint16_t group = 0;
  uint16_t count = 0;
};

enum class CrcVerdict : uint8_t { kGood, kBad, kUnknown, kAbsent };

// As much as could be read of one packet. A header is set only if all of it was there.
struct Dissection {
  Bytes bytes;  // Borrowed from the frame: what was captured, up to the CRC.
  std::optional<TssHeader> tss;
  std::optional<ParsedPds> pds;
  ParsedSes ses;
  std::optional<SyncExtension> sync;
  std::optional<ChunkHeader> chunk;
  std::optional<Fault> fault;
  std::optional<size_t> payload_bytes;  // After TSS, all that is encrypted.
  CrcVerdict crc = CrcVerdict::kAbsent;
  MaybeDrop malformed;
};

// Takes the packets of one capture, in order. No header says whether a CRC follows, but a fabric
// has it on all packets or on none, so the packets that settle the matter speak for later ones.
class Dissector {
 public:
  enum class Trailers : uint8_t { kUndecided, kCrc, kNone };

  explicit Dissector(Trailers trailers) : trailers_(trailers) {}

  Dissection Dissect(const Datagram& datagram);

 private:
  CrcVerdict JudgeCrc(const Datagram& datagram);

  Trailers trailers_;
};

}  // namespace weft
