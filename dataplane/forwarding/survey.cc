#include "dataplane/forwarding/survey.h"

#include <algorithm>
#include <map>

#include "dataplane/base/time.h"
#include "proto/sizes.h"

namespace weft {
namespace {

constexpr size_t kAckFrameBytes = 90, kProbeFrameBytes = 62;
// With fewer, senders that keep one packet each in flight already fill a queue.
constexpr double kLeastPacketsPerBdp = 30;
// That of the fabric on which the constants of NSCC were published.
constexpr double kLeastPacketsPerBdpOfHardware = 27;

// A full packet there and its ACK back. Times are in seconds.
struct Trip {
  double rtt = 0;
  double probe_lead = 0;
  int links = 0;
  bool branches = false;

  Trip operator+(const Trip& other) const {
    return {rtt + other.rtt, probe_lead + other.probe_lead, links + other.links,
            branches || other.branches};
  }
};

double SecondsFor(size_t frame_bytes, const LinkModel& link) {
  return link.bits_per_second > 0
             ? 8.0 * static_cast<double>(WireBytes(frame_bytes)) / link.bits_per_second
             : 0;
}

class Surveyor {
 public:
  Surveyor(const Topology& topology, const Routes& routes, size_t frame_bytes)
      : topology_(topology), routes_(routes), frame_bytes_(frame_bytes) {}

  // Of all pairs of hosts, each by its fastest path.
  Trip LongestTrip() const {
    std::map<NodeId, Trip> to_farthest_host;  // By switch.
    for (NodeId host = 0; host < topology_.hosts; ++host) {
      Trip& farthest = to_farthest_host[routes_.SwitchOf(host)];
      if (const Trip trip = Over(routes_.UplinkOf(host)); trip.rtt >= farthest.rtt) farthest = trip;
    }
    Trip longest;
    for (const auto& [to, last] : to_farthest_host) {
      std::vector<std::optional<Trip>> known(topology_.nodes.size());
      known[to] = last;
      for (const auto& [from, first] : to_farthest_host) {
        const Trip trip = first + Fastest(from, to, known);
        longest = {std::max(longest.rtt, trip.rtt), std::max(longest.probe_lead, trip.probe_lead),
                   std::max(longest.links, trip.links), longest.branches || trip.branches};
      }
    }
    return longest;
  }

 private:
  Trip Over(HopId hop) const {
    const LinkModel& link = topology_.links[hop / 2].model;
    return {SecondsOfRoundTrip(link, frame_bytes_) + Seconds(link.jitter),
            SecondsFor(frame_bytes_, link) - SecondsFor(kProbeFrameBytes, link), 1};
  }

  Trip Fastest(NodeId from, NodeId to, std::vector<std::optional<Trip>>& known) const {
    if (known[from]) return *known[from];
    const std::span<const HopId> hops = routes_.Between(from, to);
    Trip fastest;
    for (const HopId hop : hops) {
      const Trip trip = Over(hop) + Fastest(routes_.FarEnd(hop), to, known);
      if (hop == hops[0] || trip.rtt < fastest.rtt) fastest = trip;
    }
    fastest.branches |= hops.size() > 1;
    return *(known[from] = fastest);
  }

  const Topology& topology_;
  const Routes& routes_;
  const size_t frame_bytes_;
};

}  // namespace

double SecondsOfRoundTrip(const LinkModel& link, size_t frame_bytes) {
  return 2 * Seconds(link.delay) + SecondsFor(frame_bytes, link) + SecondsFor(kAckFrameBytes, link);
}

FabricProfile Survey(const Topology& topology, const Routes& routes, const SurveyOptions& options) {
  const size_t frame_bytes = FrameBytes(PayloadFitting(options.mtu));
  const Trip trip = Surveyor(topology, routes, frame_bytes).LongestTrip();
  FabricProfile profile{.plan = options.plan,
                        .link_rtt = FromSeconds(trip.rtt),
                        .probe_lead = FromSeconds(trip.probe_lead),
                        .shared_cores = options.shared_cores,
                        .congestion = topology.congestion,
                        .paths = topology.paths};
  profile.plan.switches = topology.nodes.size() - topology.hosts;
  std::vector<double>& rates = profile.host_bits_per_second;
  for (NodeId host = 0; host < topology.hosts; ++host) {
    rates.push_back(topology.links[routes.UplinkOf(host) / 2].model.bits_per_second);
  }
  if (std::ranges::count(rates, rates[0]) == std::ssize(rates)) rates.resize(1);

  double slowest_frame = 0;
  for (const Topology::Link& link : topology.links) {
    slowest_frame = std::max(slowest_frame, SecondsFor(frame_bytes, link.model));
  }
  const double on_shared_cores =
      std::max(trip.rtt + Seconds(kSoftwareRtt), kLeastPacketsPerBdp * slowest_frame);
  const double on_hardware = std::max(
      trip.rtt, kLeastPacketsPerBdpOfHardware * SecondsFor(frame_bytes, {std::ranges::max(rates)}));
  profile.base_rtt =
      topology.base_rtt.value_or(FromSeconds(options.shared_cores ? on_shared_cores : on_hardware));
  if (slowest_frame == 0) return profile;  // With no rate there is no queue.

  profile.trimming = topology.trimming && !options.kernel_sockets;
  const double rtt = Seconds(profile.base_rtt);
  const int queues = trip.links - 1;
  profile.longest_queueing =
      FromSeconds(queues * rtt * (profile.trimming ? kTrimResendsFrom : kDropFrom));
  // All paths share the last queue.
  if (trip.branches) profile.path_skew = FromSeconds((queues - 1) * rtt * kTrimFrom);
  return profile;
}

}  // namespace weft
