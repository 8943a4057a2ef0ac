// What the readers of people's files and flags share. Every error is InvalidArgument.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <filesystem>
#include <span>
#include <string>

namespace weft {

// Stops soon after `most_bytes`, so that the caller can refuse an endless file. A pipe will do.
absl::StatusOr<std::string> ReadUpTo(const std::filesystem::path& path, size_t most_bytes);

// Makes every line end a line feed, and the no-break spaces of text pasted from a web page plain.
std::string WithPlainSpaces(const std::string& text);

template <typename... Parts>
absl::Status BadInput(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// "LINE: ...", which InFile turns into "FILE:LINE: ...".
template <typename... Parts>
absl::Status BadLine(int line, const Parts&... parts) {
  return BadInput(line, ": ", parts...);
}
absl::Status InFile(const std::string& file_name, const absl::Status& bad_line);

// In quotes, cut short, and unable to steer a terminal.
std::string Quoted(absl::string_view text);

// In lower case, with no space round it.
std::string Plain(absl::string_view text);

// The remedy for a word that is none of `known`: the one it resembles, or else a list.
std::string Suggest(absl::string_view word, std::span<const std::string> known);

// The index of `text` in `names`, in any letter case.
absl::StatusOr<size_t> ParseChoice(absl::string_view text, const char* what,
                                   std::span<const char* const> names);

template <typename Enum>
absl::StatusOr<Enum> ParseEnum(absl::string_view text, const char* what,
                               std::span<const char* const> names) {
  const absl::StatusOr<size_t> index = ParseChoice(text, what, names);
  if (!index.ok()) return index.status();
  return static_cast<Enum>(*index);
}

absl::StatusOr<uint64_t> ParseWhole(absl::string_view text, uint64_t least, uint64_t most);

}  // namespace weft
