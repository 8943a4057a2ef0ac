#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

namespace weft {

struct EalConfig {
  size_t memory_bytes = 0;
  std::vector<std::string> vdevs;
};

// Starts DPDK, once in a process, with no hugepages, no PCI device and no files. The calling thread
// becomes the one lcore, and stays free to run on any core, since a lab has more processes than
// cores.
absl::Status StartEal(const EalConfig& config);

// `what`, followed by the text of a DPDK error number of either sign.
absl::Status DpdkError(const std::string& what, int error);

}  // namespace weft
