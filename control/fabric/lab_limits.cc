#include "control/fabric/lab_limits.h"

#include <absl/strings/ascii.h>

#include "control/fabric/user_input.h"

namespace weft {

absl::StatusOr<std::string> ParseName(const std::string& text) {
  if (NameLike(text) == text) return text;
  return BadInput(Quoted(text), " cannot be a name; use up to ", kMostNameBytes,
                  " ASCII letters, digits, '_', '-' and '.', and start with a letter or digit");
}

std::string NameLike(const std::string& text) {
  std::string name;
  for (const char next : text.substr(0, kMostNameBytes)) {
    if (absl::ascii_isalnum(next)) {
      name += next;
    } else if (!name.empty()) {
      name += next == '_' || next == '.' ? next : '-';
    }
  }
  return name.empty() ? "lab" : name;
}

}  // namespace weft
