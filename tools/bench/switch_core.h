#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <vector>

#include "tools/bench/trial.h"

namespace weft::bench {

struct SwitchCoreOptions {
  int fan_in = 8;
  size_t mtu = 9000;
  double seconds = 1;
  std::vector<Reduction> reductions;
  bool encrypt = false;
  bool json = false;
};

// Times one worker core for each type and operator, and prints the table or the JSON.
absl::Status RunSwitchCore(const SwitchCoreOptions& options,
                           const std::filesystem::path& directory);

struct ForwardingOptions {
  uint32_t ports = 4;
  size_t frame_bytes = 64;
  double seconds = 1;
  bool json = false;
};

// The same for one worker core that only forwards.
absl::Status RunForwarding(const ForwardingOptions& options,
                           const std::filesystem::path& directory);

}  // namespace weft::bench
