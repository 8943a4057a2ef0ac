#include "tools/inspect/decode.h"

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "tools/inspect/capture_reader.h"
#include "tools/inspect/output.h"
#include "tools/inspect/print.h"

namespace weft {

Decoder::Decoder(const DecodeOptions& options, std::string& out)
    : options_(options), out_(out), dissector_(options.trailers) {
  if (options_.style == PrintStyle::kJson) out_ += "{\"packets\":[\n";
}

void Decoder::Add(const CapturedFrame& frame) {
  ++counts_.frames;
  const std::optional<Datagram> datagram = FindDatagram(frame, options_.more_ports);
  if (!datagram) return;
  const Dissection packet = dissector_.Dissect(*datagram);
  if (options_.style == PrintStyle::kJson && counts_.uet > 0) out_ += ",\n";
  FieldWriter writer(options_.style, out_);
  PrintPacket(counts_.frames, frame, *datagram, packet, writer);

  ++counts_.uet;
  if (packet.malformed) ++counts_.malformed;
  if (packet.crc == CrcVerdict::kBad) ++counts_.bad_crc;
  if (datagram->trimmed()) ++counts_.trimmed;
  if (datagram->ecn == kEcnMarked) ++counts_.ecn_marked;
}

void Decoder::Finish(const absl::Status& outcome) {
  if (options_.style != PrintStyle::kJson) return;
  nlohmann::ordered_json summary = {
      {"frames", counts_.frames},
      {"uet", counts_.uet},
      {"other", counts_.frames - counts_.uet},
      {"malformed", counts_.malformed},
      {"bad_crc", counts_.bad_crc},
      {"trimmed", counts_.trimmed},
      {"ecn_marked", counts_.ecn_marked},
  };
  if (!outcome.ok()) summary["error"] = std::string(outcome.message());
  // An error holds a file's name, which need not be UTF-8.
  constexpr auto kReplace = nlohmann::ordered_json::error_handler_t::replace;
  out_ += "\n],\"summary\":" + summary.dump(-1, ' ', false, kReplace) + "}\n";
}

std::string Decoder::Summary() const {
  return absl::StrFormat(
      "frames: %d UET (%d malformed, %d with a bad CRC, %d trimmed, %d ECN-marked), %d other",
      counts_.uet, counts_.malformed, counts_.bad_crc, counts_.trimmed, counts_.ecn_marked,
      counts_.frames - counts_.uet);
}

absl::Status PrintCapture(const std::string& path, const DecodeOptions& options) {
  std::string text;
  Decoder decoder(options, text);
  const auto flush = [&] { return Drain(text, STDOUT_FILENO, "to standard output"); };
  absl::Status status = ReadCapture(
      path, [&](const CapturedFrame& frame) { decoder.Add(frame); }, flush);
  decoder.Finish(status);
  status.Update(flush());
  if (options.style != PrintStyle::kJson && (status.ok() || decoder.frames() > 0)) {
    std::cerr << decoder.Summary() << '\n';
  }
  return status;
}

}  // namespace weft
