#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>

#include "dataplane/base/time.h"

namespace weft {

struct WhyOptions {
  std::optional<std::string> pod;
  std::optional<Duration> interval;  // Between the two readings. Unless set, it suits the links.
  bool json = false;
};

// Watches the fabric for a moment, and prints what holds up each of its groups.
absl::Status PrintWhy(const std::string& controller, const WhyOptions& options);

}  // namespace weft
