#pragma once

#include <absl/status/status.h>

#include <string>

namespace weft {

// Prints the switch and the groups of a running fabric.
absl::Status PrintStatus(const std::string& controller, bool json);

}  // namespace weft
