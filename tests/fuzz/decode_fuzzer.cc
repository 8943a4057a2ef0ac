// Gives raw bytes to `weft decode` as a frame, and checks the shape of what it prints.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "proto/envelope.h"
#include "tools/inspect/decode.h"

namespace weft {
namespace {

void Decode(const CapturedFrame& frame, Dissector::Trailers trailers) {
  for (const PrintStyle style : {PrintStyle::kLine, PrintStyle::kVerbose, PrintStyle::kJson}) {
    std::string text;
    Decoder decoder({.style = style, .trailers = trailers}, text);
    decoder.Add(frame);
    decoder.Finish(absl::OkStatus());
    if (style == PrintStyle::kLine && std::count(text.begin(), text.end(), '\n') > 1) std::abort();
    if (style == PrintStyle::kJson && !nlohmann::json::accept(text)) std::abort();
  }
}

// Sound outer headers take the fuzzer straight to UET's own.
std::vector<uint8_t> InEnvelope(Bytes datagram, uint8_t traffic_class, size_t lost_bytes) {
  std::vector<uint8_t> frame(kEnvelopeBytes + datagram.size());
  WriteEnvelope({.traffic_class = traffic_class,
                 .destination_port = kUetPort,
                 .datagram_bytes = static_cast<uint16_t>(datagram.size() + lost_bytes)},
                frame);
  std::copy(datagram.begin(), datagram.end(), frame.begin() + kEnvelopeBytes);
  return frame;
}

// Two bytes choose the settings, and how much the snap length cut off.
void FuzzFrame(Bytes input) {
  if (input.size() < 2) return;
  const auto link = static_cast<LinkType>(input[0] & 3);
  const auto trailers = static_cast<Dissector::Trailers>((input[0] >> 2 & 3) % 3);
  const uint8_t traffic_class = input[0] & 0xf0;
  const size_t lost_bytes = input[1];
  const Bytes bytes = input.subspan(2);
  Decode({.link = link, .bytes = bytes, .wire_bytes = bytes.size() + lost_bytes}, trailers);
  const std::vector<uint8_t> frame = InEnvelope(bytes, traffic_class, lost_bytes);
  Decode({.bytes = frame, .wire_bytes = frame.size() + lost_bytes}, trailers);
}

}  // namespace
}  // namespace weft

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weft::FuzzFrame({data, size});
  return 0;
}
