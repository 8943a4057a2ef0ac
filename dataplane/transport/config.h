#pragma once

#include <cstdint>
#include <vector>

#include "dataplane/base/time.h"
#include "dataplane/transport/keys.h"
#include "proto/profile.h"
#include "proto/sizes.h"

namespace weft {

struct NsccConfig {
  Rate link_rate = kCoreRate;  // Of the slower end.
  Duration base_rtt = kSoftwareRtt;
  bool trimming = false;
  size_t packet_bytes = NominalRequestBytes(kMaxPayloadBytes);
  bool shared_cores = true;
  // The RTT with empty queues, where base_rtt, and with it the queues, are padded beyond that.
  std::optional<Duration> unloaded_rtt;

  bool padded() const { return unloaded_rtt.has_value(); }
  double bdp() const { return link_rate.BytesIn(base_rtt); }
  double max_window() const { return 1.5 * bdp(); }
};

struct TimerConfig {
  // Silence is met with header-only probes, which make a stalled peer cheap to wait for. They come
  // sooner on a path that has lost a packet within `loss_memory`.
  Duration probe_when_clean = std::chrono::milliseconds(2);
  Duration probe_when_lossy = std::chrono::microseconds(30);
  Duration loss_memory = std::chrono::seconds(1);
  // The last resort, so it lies above any ordinary scheduler stall.
  Duration retransmit = std::chrono::milliseconds(200);
  Duration longest_backoff = std::chrono::seconds(1);
  Duration resend_after_nack = std::chrono::milliseconds(1);
  Duration clear = std::chrono::milliseconds(10);

  Duration BackedOff(Duration interval, int times) const {
    return std::min(interval * (int64_t{1} << std::min(times, 20)),
                    std::max(interval, longest_backoff));
  }
};

struct TransportConfig {
  // Sizes the windows and timers for a fabric. `mtu` is that of the endpoint's port.
  static TransportConfig For(const FabricProfile& fabric, EndpointAddress address, size_t mtu);

  // Empty if the link of that address has no limit, or there is none: at the switch itself.
  std::optional<Rate> LinkRateOf(IpAddress ip) const;
  NsccConfig NsccTowards(IpAddress peer) const;
  bool uses_credit() const { return fabric.congestion != Congestion::kNscc; }
  bool uses_window() const { return fabric.congestion != Congestion::kRccc; }

  EndpointAddress address;
  uint64_t seed = 0;
  // The UDP source ports that kernel sockets hold, each used for a whole burst. If empty, every
  // packet gets an entropy value of its own and ACKs echo it.
  std::vector<uint16_t> source_ports;
  // Far above the specification's 16 KiB, because an ACK takes as many system calls as 56 KiB of
  // data. Gaps, marks and a tight window are still answered at once.
  size_t ack_trigger_bytes = size_t{1} << 20;
  // If not, it hears only the peers to which it has a channel, and only on PDCs.
  bool accepts_strangers = false;
  FabricProfile fabric;
  NsccConfig nscc;
  TimerConfig timers;
  // Unless 0, all its traffic is sealed in this secure domain.
  uint32_t sdi = 0;
  Incarnation incarnation = 0;  // No two endpoints that seal may ever have the same.
};

// How many packets beyond the cumulative ACK a receiver tracks.
inline constexpr int kMprUnit = 128;
inline constexpr int kDefaultMpRange = 8 * kMprUnit;

inline constexpr int kSackBits = 64;
inline constexpr Duration kServiceTimeUnit = std::chrono::nanoseconds(128);
inline constexpr uint16_t kServiceTimeOverflow = 0xffff;
inline constexpr size_t kMaxAckDataBytes = 16;

// Received bytes and credit travel as 24-bit counters in this unit.
inline constexpr int64_t kCounterUnit = 256;
inline constexpr uint32_t kCounterMask = 0xffffff;

constexpr int64_t UnitsOf(int64_t bytes) { return (bytes + kCounterUnit - 1) / kCounterUnit; }
// How far the counter `value` is ahead of `reference`; negative if behind.
constexpr int32_t CounterLead(uint32_t value, int64_t reference) {
  return static_cast<int32_t>((value - static_cast<uint32_t>(reference)) << 8) >> 8;
}

}  // namespace weft
