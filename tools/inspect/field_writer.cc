#include "tools/inspect/field_writer.h"

#include <absl/strings/str_cat.h>

namespace weft {

void FieldWriter::BeginPacket(uint64_t number) {
  if (style_ == PrintStyle::kVerbose) out_ += "frame ";
  if (style_ == PrintStyle::kJson) out_ += "{\"frame\":";
  absl::StrAppend(&out_, number);
  depth_ = 1;
}

void FieldWriter::EndPacket() { out_ += style_ == PrintStyle::kJson ? '}' : '\n'; }

void FieldWriter::BeginHeader(std::string_view name) {
  if (style_ != PrintStyle::kLine) Label(name, InLine::kBare);
  if (style_ == PrintStyle::kVerbose) out_.pop_back();  // No value follows the space.
  if (style_ == PrintStyle::kJson) out_ += '{';
  ++depth_;
}

void FieldWriter::EndHeader() {
  if (style_ == PrintStyle::kJson) out_ += '}';
  --depth_;
}

void FieldWriter::Number(std::string_view name, int64_t value, InLine in_line) {
  if (Hides(in_line)) return;
  Label(name, in_line);
  absl::StrAppend(&out_, value);
}

void FieldWriter::Wide(std::string_view name, uint64_t value, InLine in_line) {
  if (!Hides(in_line)) Text(name, absl::StrCat("0x", absl::Hex(value)), in_line);
}

void FieldWriter::Wide(std::string_view name, Bytes value) {
  std::string text = "0x";
  for (const uint8_t byte : value) absl::StrAppend(&text, absl::Hex(byte, absl::kZeroPad2));
  Text(name, text);
}

void FieldWriter::Flag(std::string_view name, bool set, InLine in_line) {
  if (style_ == PrintStyle::kLine) {
    if (set && !Hides(in_line)) Punctuation(name);
    return;
  }
  Label(name, in_line);
  out_ += set ? "true" : "false";
}

void FieldWriter::Text(std::string_view name, std::string_view text, InLine in_line) {
  if (Hides(in_line)) return;
  Label(name, in_line);
  if (style_ == PrintStyle::kJson) out_ += '"';
  out_ += text;
  if (style_ == PrintStyle::kJson) out_ += '"';
}

void FieldWriter::Punctuation(std::string_view text) {
  if (style_ == PrintStyle::kLine) out_.append(1, ' ').append(text);
}

void FieldWriter::NamedCode(std::string_view name, unsigned code, CodeNames names, InLine in_line) {
  if (Hides(in_line)) return;
  const std::string_view text = FindName(names, code);
  if (text.empty()) {
    Wide(name, code, InLine::kNamed);  // A bare number would say nothing.
  } else {
    Text(name, text, in_line);
  }
}

void FieldWriter::Label(std::string_view name, InLine in_line) {
  switch (style_) {
    case PrintStyle::kLine:
      out_ += ' ';
      if (in_line == InLine::kNamed) out_.append(name) += '=';
      break;
    case PrintStyle::kVerbose:
      out_.append(1, '\n').append(2 * depth_, ' ').append(name).append(": ");
      break;
    case PrintStyle::kJson:
      out_.append(out_.back() == '{' ? "\"" : ",\"").append(name).append("\":");
  }
}

}  // namespace weft
