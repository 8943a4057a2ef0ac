#pragma once

#include <string>
#include <string_view>

#include "proto/bytes.h"
#include "tools/inspect/names.h"

namespace weft {

enum class PrintStyle : uint8_t { kLine, kVerbose, kJson };

// How a field appears in the style of one line a packet. The other styles show every field.
enum class InLine : uint8_t { kHidden, kNamed, kBare };

// Appends named fields to a string in one of the styles, so that one printer serves them all.
// JSON is written directly, since a tree for each packet costs more than all the decoding. Names
// and texts never come from a packet, so none needs escaping.
class FieldWriter {
 public:
  FieldWriter(PrintStyle style, std::string& out) : style_(style), out_(out) {}

  void BeginPacket(uint64_t number);
  void EndPacket();
  void BeginHeader(std::string_view name);
  void EndHeader();

  // For fields of up to 53 bits, which is all that many readers of JSON keep of a number.
  void Number(std::string_view name, int64_t value, InLine in_line = InLine::kHidden);
  // For wider fields: hexadecimal, and a string in JSON.
  void Wide(std::string_view name, uint64_t value, InLine in_line = InLine::kHidden);
  void Wide(std::string_view name, Bytes value);
  // A line shows the name alone, and only if the flag is set.
  void Flag(std::string_view name, bool set, InLine in_line = InLine::kHidden);
  void Text(std::string_view name, std::string_view text, InLine in_line = InLine::kHidden);
  // The code's name, or its number in hexadecimal if it has none.
  template <typename Enum>
  void Code(std::string_view name, Enum code, CodeNames names, InLine in_line = InLine::kHidden) {
    NamedCode(name, static_cast<unsigned>(code), names, in_line);
  }
  // Appears only in a line.
  void Punctuation(std::string_view text);

 private:
  void NamedCode(std::string_view name, unsigned code, CodeNames names, InLine in_line);
  bool Hides(InLine in_line) const {
    return style_ == PrintStyle::kLine && in_line == InLine::kHidden;
  }
  // Writes all that precedes a field's value.
  void Label(std::string_view name, InLine in_line);

  PrintStyle style_;
  std::string& out_;
  size_t depth_ = 0;
};

// For a field that is worth its room in a line only at times.
constexpr InLine NamedIf(bool notable) { return notable ? InLine::kNamed : InLine::kHidden; }

}  // namespace weft
