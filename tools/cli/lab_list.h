// What `weft lab` prints of the labs that stay up.
#pragma once

#include <absl/status/status.h>

#include <string>

namespace weft {

// A line for the shell on standard output and one for the user on standard error, or JSON.
absl::Status PrintNewLab(const std::string& name, bool json);

absl::Status PrintLabs(bool json);
absl::Status PrintLab(const std::string& name, bool json);

}  // namespace weft
