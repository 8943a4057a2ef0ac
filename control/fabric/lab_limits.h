// What a lab may hold.
#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace weft {

inline constexpr size_t kMostLabHosts = 4096;
inline constexpr size_t kMostLabSwitches = 1024;
inline constexpr size_t kMostLabLinks = 32768;
inline constexpr size_t kMostLabFileBytes = 16 << 20;  // Room for ToYaml of the largest lab.
inline constexpr size_t kMostNameBytes = 48;

// Returns the name of a lab, node or port if it is safe in a path, a shell and a terminal.
absl::StatusOr<std::string> ParseName(const std::string& text);

// The safe name that is most like `text`.
std::string NameLike(const std::string& text);

}  // namespace weft
