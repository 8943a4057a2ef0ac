#pragma once

#include <absl/status/statusor.h>

#include "control/fabric/quantities.h"
#include "dataplane/base/time.h"

namespace weft {

enum class LinkKind { kShm, kUdp, kVeth };
inline constexpr std::array<const char*, 3> kLinkNames = {"shm", "udp", "veth"};

struct LabOptions {
  int ranks = 4;
  std::optional<Duration> deadline;
  std::optional<std::string> algo;  // For WEFT_ALGO.
  bool busy_poll = false;
  bool one_host = false;  // All ranks will start in the place of rank 0.

  // Set to join this fabric. If not, the rest shape a throw-away one.
  std::optional<std::string> controller;
  LinkKind link = LinkKind::kShm;
  bool encrypt = false;
  bool spine_processes = false;
  bool lasting = false;  // Its controller stores its state, and can be restarted.
  std::string metrics;
  uint64_t seed = 0;
  std::optional<uint32_t> start_psn;

  std::optional<Topology> file;
  // These override the file, on every link. `mtu` and `loss` do if they are given or changed.
  size_t mtu = kLargestMtu;
  double loss = 0;
  bool mtu_given = false;
  bool loss_given = false;
  std::optional<double> rate;
  std::optional<std::chrono::nanoseconds> delay;
  std::optional<Paths> paths;
  std::optional<Congestion> congestion;
};

// The file's lab, or else a star with a host for each rank, as the other options change it. It has
// an MTU only if somebody chose one.
absl::StatusOr<Topology> ResolveTopology(const LabOptions& options);

}  // namespace weft
