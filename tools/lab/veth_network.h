#pragma once

#include <filesystem>
#include <vector>

#include "dataplane/base/os.h"
#include "proto/address.h"

namespace weft {

// A network namespace for a switch, cabled by veth pairs to one namespace for each host. They have
// no names, so they vanish with the last process in them.
struct VethNetwork {
  // From the range that RFC 2544 sets aside for benchmarks.
  static constexpr IpAddress kSwitchAddress{198U << 24 | 18U << 16 | 1};
  // Debian's DPDK allows 32 ports. Further ranks share hosts.
  static constexpr int kMostHosts = 16;

  // Moves this process, which must have one thread, into the switch's namespace. Without the right
  // to make one, it first makes a user namespace.
  static absl::StatusOr<VethNetwork> Create(int hosts, size_t mtu,
                                            const std::filesystem::path& scratch);

  std::vector<FileDescriptor> hosts;
  std::vector<std::string> switch_interfaces;
};

}  // namespace weft
