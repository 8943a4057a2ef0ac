// Gives raw bytes to each parser of packets and of text.
#include "dataplane/endpoint/settings.h"
#include "dataplane/transport/framing.h"
#include "proto/arp.h"
#include "proto/fault.h"
#include "tools/cli/values.h"

namespace weft {
namespace {

void FuzzHeaders(Bytes bytes) {
  ParsedPds pds;
  ParsedSes ses;
  if (ParsePds(bytes, pds) || ParseSes(pds.next, bytes.subspan(pds.bytes), ses)) return;
  if (pds.bytes + ses.bytes > bytes.size()) std::abort();
  // What we write of a header reads back the same, once the state we cannot write is left out.
  if (auto* ack = std::get_if<PdsAck>(&pds.header);
      ack != nullptr && ack->cc && !ack->cc->nscc && !ack->cc->credit) {
    ack->cc.reset();
  }
  std::array<uint8_t, 64> written{};
  ParsedPds again;
  WritePds(pds.header, pds.next, written);
  if (ParsePds(written, again) || again.header != pds.header) std::abort();
}

void FuzzAll(Bytes bytes) {
  FuzzHeaders(bytes);
  Inbound inbound;
  Unseal(bytes, {}, inbound);
  Unseal(bytes.first(bytes.size() / 2), bytes.subspan(bytes.size() / 2), inbound);
  ParseArp(bytes);
  if (const Parsed<Fault> fault = ParseFault(bytes)) DescribeMismatch(*fault);
  const std::string text(bytes.begin(), bytes.end());
  ParseSize(text).IgnoreError();
  ParseDeadline(text).IgnoreError();
}

}  // namespace
}  // namespace weft

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weft::FuzzAll({data, size});
  return 0;
}
