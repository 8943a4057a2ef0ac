#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace weft {

// Prints the switch and the groups of a running fabric.
absl::Status PrintStatus(const std::string& controller, bool json);

// Where its switch takes requests for captures.
absl::StatusOr<std::string> SwitchSocketOf(const std::string& controller);

}  // namespace weft
