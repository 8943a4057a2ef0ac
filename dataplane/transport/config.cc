#include "dataplane/transport/config.h"

namespace weft {
namespace {

constexpr size_t kPacketsPerAck = 4;

// Where nothing stalls, every wait follows from the fabric's own delays.
TimerConfig TimersOfHardware(const FabricProfile& fabric) {
  const Duration longest_rtt = fabric.base_rtt + fabric.longest_queueing;
  return {.probe_when_clean = 3 * fabric.base_rtt,
          .probe_when_lossy = 2 * fabric.base_rtt,
          .loss_memory = 100 * fabric.base_rtt,
          .retransmit = 4 * longest_rtt,
          .longest_backoff = 100 * longest_rtt,
          .resend_after_nack = fabric.base_rtt,
          .clear = 10 * fabric.base_rtt};
}

}  // namespace

TransportConfig TransportConfig::For(const FabricProfile& fabric, EndpointAddress address,
                                     size_t mtu) {
  TransportConfig config{.address = address,
                         .fabric = fabric,
                         .nscc = {.base_rtt = fabric.base_rtt,
                                  .trimming = fabric.trimming,
                                  .packet_bytes = NominalRequestBytes(PayloadFitting(mtu)),
                                  .shared_cores = fabric.shared_cores}};
  if (fabric.shared_cores) {
    TimerConfig& timers = config.timers;
    timers.probe_when_clean = std::max(timers.probe_when_clean, 2 * fabric.base_rtt);
    timers.retransmit = std::max(timers.retransmit, TimersOfHardware(fabric).retransmit);
  } else {
    config.timers = TimersOfHardware(fabric);
  }
  if (fabric.longest_queueing > Duration()) {
    // A window is kept near the BDP only by frequent news.
    config.nscc = config.NsccTowards(address.ip);
    if (fabric.base_rtt > fabric.link_rtt) config.nscc.unloaded_rtt = fabric.link_rtt;
    const auto eighth = static_cast<size_t>(config.nscc.bdp() / 8);
    const size_t least = kPacketsPerAck * config.nscc.packet_bytes;
    config.ack_trigger_bytes = fabric.shared_cores ? std::max(least, eighth) : least;
  }
  return config;
}

std::optional<Rate> TransportConfig::LinkRateOf(IpAddress ip) const {
  if (!fabric.plan.Contains(ip) || fabric.host_bits_per_second.empty()) return std::nullopt;
  const double bits_per_second =
      fabric.host_bits_per_second[fabric.plan.HostOf(ip) % fabric.host_bits_per_second.size()];
  return bits_per_second > 0 ? std::optional(Rate::Gbps(bits_per_second / 1e9)) : std::nullopt;
}

NsccConfig TransportConfig::NsccTowards(IpAddress peer) const {
  const std::optional<Rate> near = LinkRateOf(address.ip);
  // Links between switches are taken to be like the first host's.
  const bool trunk = fabric.plan.IsSite(address.ip) && fabric.plan.IsSite(peer);
  const std::optional<Rate> far = LinkRateOf(trunk ? fabric.plan.AddressOf(0) : peer);
  NsccConfig towards = nscc;
  if (near || far) towards.link_rate = std::min(near ? *near : *far, far ? *far : *near);
  if (fabric.shared_cores) towards.link_rate = std::min(towards.link_rate, kCoreRate);
  return towards;
}

}  // namespace weft
