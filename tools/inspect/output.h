#pragma once

#include <absl/status/status.h>

#include <string>

namespace weft {

// Writes all of `pending` to a blocking descriptor, and empties it. `what` is for the error.
absl::Status Drain(std::string& pending, int fd, const std::string& what);

}  // namespace weft
