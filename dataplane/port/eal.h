#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>
#include <vector>

namespace weft {

struct EalConfig {
  size_t memory_bytes = 0;
  std::optional<int> cpu;  // If empty, the lcore stays free to run on any.
  std::vector<std::string> vdevs;
  bool telemetry = false;  // Left off if the path of its socket would be too long.
};

// Starts DPDK, once in a process, with no hugepages, no PCI device and no file but the
// sockets of telemetry. The calling thread becomes the one lcore.
absl::Status StartEal(const EalConfig& config);

// `what`, followed by the text of a DPDK error number of either sign.
absl::Status DpdkError(const std::string& what, int error);

}  // namespace weft
