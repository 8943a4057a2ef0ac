#pragma once

#include <absl/status/statusor.h>

#include <functional>

#include "dataplane/endpoint/station.h"
#include "tools/sim/virtual_fabric.h"

namespace weft::sim {

// What one run gave. Times count from the start of the run.
struct Outcome {
  // Of a flow, or of a rank's call.
  struct Span {
    Duration start{};
    Duration end{};
  };
  std::vector<Span> spans;
  std::optional<Duration> ideal;
  Duration base_rtt{};
  uint64_t trims = 0;
  uint64_t marks = 0;
  uint64_t drops = 0;
  uint64_t resends = 0;
  uint64_t wrong = 0;

  void Count(const Station& station) { resends += station.Stats().sender.retransmissions; }
  void Count(const Forwarder& forwarder) {
    base_rtt = forwarder.profile().base_rtt;
    for (HopId hop = 0; hop < 2 * forwarder.topology().links.size(); ++hop) {
      trims += forwarder.counters(hop).trims;
      marks += forwarder.counters(hop).marks;
      drops += forwarder.counters(hop).drops;
    }
  }
};

// Told now and then what share of the work is done, and the virtual time.
using Progress = std::function<void(double, Duration)>;

// Runs until the nodes set `finished`, or make `status` an error.
template <typename Share>
absl::Status RunToEnd(VirtualFabric& fabric, const bool& finished, const absl::Status& status,
                      Share share_done, const Progress& progress) {
  constexpr uint64_t kStepsPerReport = 1 << 16;
  for (uint64_t steps = 1; !finished && status.ok(); ++steps) {
    if (!fabric.Step())
      return absl::InternalError("the simulation ran out of events before its end");
    if (steps % kStepsPerReport == 0 && progress)
      progress(share_done(), fabric.now() - VirtualFabric::kStart);
  }
  return status;
}

}  // namespace weft::sim
