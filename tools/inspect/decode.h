#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "tools/inspect/dissector.h"
#include "tools/inspect/field_writer.h"

namespace weft {

struct DecodeOptions {
  PrintStyle style = PrintStyle::kLine;
  std::vector<uint16_t> more_ports;
  Dissector::Trailers trailers = Dissector::Trailers::kUndecided;
};

// Turns the frames of one capture into text, which it appends to `out`. The owner may empty `out`
// between calls.
class Decoder {
 public:
  Decoder(const DecodeOptions& options, std::string& out);

  void Add(const CapturedFrame& frame);
  // Ends the JSON document, if that is the style, with the counts and with how the reading ended.
  void Finish(const absl::Status& outcome);

  uint64_t frames() const { return counts_.frames; }
  std::string Summary() const;

 private:
  struct Counts {
    uint64_t frames = 0, uet = 0, malformed = 0, bad_crc = 0, trimmed = 0, ecn_marked = 0;
  };

  DecodeOptions options_;
  std::string& out_;
  Dissector dissector_;
  Counts counts_;
};

// Prints a capture on standard output as it arrives; "-" is standard input.
absl::Status PrintCapture(const std::string& path, const DecodeOptions& options);

}  // namespace weft
