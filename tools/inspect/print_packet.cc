#include <absl/strings/str_cat.h>
#include <arpa/inet.h>

#include "tools/inspect/print.h"

namespace weft {
namespace {

using enum InLine;

std::string AddressText(Bytes address) {
  // Several times as fast as inet_ntop, which calls sprintf.
  if (address.size() == sizeof(in_addr)) {
    return absl::StrCat(address[0], ".", address[1], ".", address[2], ".", address[3]);
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, address.data(), text.data(), text.size());
}

void PrintEncapsulation(const Datagram& datagram, FieldWriter& out) {
  if (datagram.vlan) out.Number("vlan", *datagram.vlan, kNamed);
  out.BeginHeader("ip");
  out.Text("source", AddressText(datagram.source), kBare);
  out.Punctuation(">");
  out.Text("destination", AddressText(datagram.destination), kBare);
  out.Number("protocol", datagram.protocol, NamedIf(!datagram.udp));
  out.Number("ttl", datagram.ttl);
  const auto dscp = static_cast<uint8_t>(datagram.dscp);
  out.Number("dscp", dscp);
  if (const std::string_view name = FindName(kDscpNames, dscp); !name.empty()) {
    out.Text("class", name, NamedIf(datagram.trimmed()));
  }
  out.Code("ecn", datagram.ecn, kEcnNames, NamedIf(datagram.ecn == kEcnMarked));
  out.EndHeader();
  if (datagram.udp) {
    out.BeginHeader("udp");
    out.Number("port", datagram.udp->port, NamedIf(datagram.udp->port != kUetPort));
    out.Number("length", datagram.udp->length, NamedIf(datagram.trimmed()));
    out.EndHeader();
  }
  out.Number("entropy", datagram.entropy, kNamed);
}

void PrintTss(const TssHeader& tss, FieldWriter& out) {
  out.BeginHeader("tss");
  out.Punctuation("TSS");
  out.Number("an", tss.association_number ? 1 : 0, kNamed);
  out.Number("sdi", tss.sdi, kNamed);
  if (tss.ssi) out.Number("ssi", *tss.ssi, kNamed);
  out.Number("epoch", tss.epoch, kNamed);
  out.Number("counter", static_cast<int64_t>(tss.counter), kNamed);
  out.EndHeader();
  out.Flag("encrypted", true, kNamed);
}

void PrintSync(const SyncExtension& sync, FieldWriter& out) {
  out.BeginHeader("sync");
  out.Number("group", sync.group, kNamed);
  out.Number("count", sync.count, kNamed);
  out.EndHeader();
}

void PrintSignature(const Signature& signature, bool in_line, FieldWriter& out) {
  const CollectiveInfo* info = in_line ? InfoOf(signature.collective) : nullptr;
  const bool show_data = info != nullptr && info->id != Collective::kBarrier;
  out.Code("collective", signature.collective, kCollectiveNames, in_line ? kBare : kHidden);
  out.Code("operator", signature.op, kReduceOpNames, show_data && info->reduces ? kBare : kHidden);
  out.Code("datatype", signature.type, kDatatypeNames, show_data ? kBare : kHidden);
  out.Number("count", static_cast<int64_t>(signature.count), NamedIf(show_data));
  out.Number("root", signature.root, NamedIf(show_data && info->rooted));
  out.Number("csn", signature.csn, NamedIf(in_line));
}

void PrintChunk(const ChunkHeader& chunk, FieldWriter& out) {
  out.BeginHeader("chunk");
  PrintSignature(chunk.signature, true, out);
  out.Number("cid", chunk.cid, kNamed);
  out.Number("rank", chunk.child, kNamed);
  out.Number("token", chunk.token, kNamed);
  out.EndHeader();
}

void PrintFault(const Fault& fault, FieldWriter& out) {
  out.BeginHeader("fault");
  out.Code("kind", fault.kind, kFaultKindNames, kBare);
  out.Text("ranks", DescribeRanks(fault.ranks), kBare);
  out.Number("usual_rank", fault.usual_rank);
  for (const auto& [name, call] : {std::pair("usual", fault.usual), std::pair("odd", fault.odd)}) {
    out.BeginHeader(name);
    PrintSignature(call, false, out);
    out.EndHeader();
  }
  out.EndHeader();
}

void PrintUetHeaders(const Dissection& packet, FieldWriter& out) {
  if (packet.tss) {
    PrintTss(*packet.tss, out);
  } else if (!packet.bytes.empty()) {
    PrintPds(packet.bytes, packet.pds, out);
  }
  if (packet.pds) PrintSes(packet.pds->next, packet.ses, out);
  if (packet.sync) PrintSync(*packet.sync, out);
  if (packet.chunk) PrintChunk(*packet.chunk, out);
  if (packet.fault) PrintFault(*packet.fault, out);
}

}  // namespace

void PrintPacket(uint64_t number, const CapturedFrame& frame, const Datagram& datagram,
                 const Dissection& packet, FieldWriter& out) {
  out.BeginPacket(number);
  out.Text("time", absl::StrCat(frame.seconds, ".", absl::Dec(frame.nanoseconds, absl::kZeroPad9)),
           kBare);
  out.Number("frame_bytes", static_cast<int64_t>(frame.wire_bytes));
  PrintEncapsulation(datagram, out);
  PrintUetHeaders(packet, out);
  if (packet.payload_bytes) {
    out.Number("payload_bytes", static_cast<int64_t>(*packet.payload_bytes),
               NamedIf(*packet.payload_bytes != 0));
  }
  out.Flag("trimmed", datagram.trimmed());
  out.Flag("snapped", datagram.snapped(), kNamed);
  out.Code("crc", packet.crc, kCrcVerdictNames, NamedIf(packet.crc != CrcVerdict::kAbsent));
  if (packet.malformed) out.Text("malformed", Name(*packet.malformed), kNamed);
  out.EndPacket();
}

}  // namespace weft
