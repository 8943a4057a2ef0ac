#include "control/fabric/user_input.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <array>
#include <fstream>
#include <numeric>
#include <vector>

#include "dataplane/base/os.h"

namespace weft {
namespace {

constexpr size_t kMostShownBytes = 64;
constexpr size_t kMostListed = 12;

size_t EditDistance(absl::string_view from, absl::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string ChooseFrom(std::span<const std::string> known) {
  if (known.size() == 1) return "choose " + known[0];
  if (known.size() > kMostListed) return "choose one such as " + known[0];
  return absl::StrCat("choose ", absl::StrJoin(known.first(known.size() - 1), ", "), " or ",
                      known.back());
}

}  // namespace

absl::StatusOr<std::string> ReadUpTo(const std::filesystem::path& path, size_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 65536> block{};
  while (file && text.size() <= most_bytes) {
    text.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  if (!file && !file.eof()) return BadInput(SystemError("cannot read " + path.string()).message());
  return text;
}

std::string WithPlainSpaces(const std::string& text) {
  if (text.find('\0') != std::string::npos)
    return text;  // In UTF-16 these bytes mean other things.
  return absl::StrReplaceAll(text,
                             {{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}, {"\u202f", " "}});
}

absl::Status InFile(const std::string& file_name, const absl::Status& bad_line) {
  return BadInput(file_name, ":", bad_line.message());
}

std::string Quoted(absl::string_view text) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, kMostShownBytes)),
                      text.size() > kMostShownBytes ? "...\"" : "\"");
}

std::string Plain(absl::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
}

std::string Suggest(absl::string_view word, std::span<const std::string> known) {
  const std::string plain = Plain(word.substr(0, kMostShownBytes));
  const std::string* nearest = nullptr;
  size_t least = std::max<size_t>(plain.size() / 3, plain.size() > 3 ? 2 : 1) + 1;
  for (const std::string& candidate : known) {
    if (const size_t distance = EditDistance(plain, Plain(candidate)); distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? "did you mean " + *nearest + "?" : ChooseFrom(known);
}

absl::StatusOr<size_t> ParseChoice(absl::string_view text, const char* what,
                                   std::span<const char* const> names) {
  const auto found = std::find(names.begin(), names.end(), Plain(text));
  if (found != names.end()) return found - names.begin();
  return BadInput("there is no ", what, " ", Quoted(text), "; ",
                  ChooseFrom(std::vector<std::string>(names.begin(), names.end())));
}

absl::StatusOr<uint64_t> ParseWhole(absl::string_view text, uint64_t least, uint64_t most) {
  uint64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= least && number <= most) return number;
  return BadInput(Quoted(text), " will not do; write a whole number from ", least, " to ", most);
}

}  // namespace weft
