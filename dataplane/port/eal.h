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
};

// Starts DPDK, once in a process, with no hugepages, no PCI device and no files. The calling thread
// becomes the one lcore.
absl::Status StartEal(const EalConfig& config);

// `what`, followed by the text of a DPDK error number of either sign.
absl::Status DpdkError(const std::string& what, int error);

}  // namespace weft
