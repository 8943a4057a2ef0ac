// One printer for each header. Fields have the specification's names.
#pragma once

#include "tools/inspect/dissector.h"
#include "tools/inspect/field_writer.h"

namespace weft {

void PrintPacket(uint64_t number, const CapturedFrame& frame, const Datagram& datagram,
                 const Dissection& packet, FieldWriter& out);

// `bytes` starts with the header, and is not empty. Without `pds` only the type is printed.
void PrintPds(Bytes bytes, const std::optional<ParsedPds>& pds, FieldWriter& out);

void PrintSes(NextHeader form, const ParsedSes& ses, FieldWriter& out);

}  // namespace weft
