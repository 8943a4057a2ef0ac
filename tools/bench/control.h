#pragma once

#include <absl/status/status.h>

#include <filesystem>

namespace weft::bench {

struct ControlOptions {
  uint32_t pods = 1000;
  uint32_t members = 10'000;
  bool json = false;
};

// Fills a real controller and switch with encrypted pods and members, and times it on the way.
absl::Status RunControl(const ControlOptions& options, const std::filesystem::path& directory);

}  // namespace weft::bench
