#pragma once

#include <cstdint>
#include <vector>

#include "dataplane/base/time.h"
#include "proto/sizes.h"

namespace weft {

struct NsccConfig {
  // What cores that are shared with other processes can sustain, not what a NIC could.
  Rate link_rate = Rate::Gbps(25);
  Duration base_rtt = std::chrono::milliseconds(1);
  bool trimming = false;
  size_t packet_bytes = NominalRequestBytes(kMaxPayloadBytes);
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
};

struct TransportConfig {
  EndpointAddress address;
  uint64_t seed = 0;
  // The UDP source ports that kernel sockets hold, each used for a whole burst. If empty, every
  // packet gets an entropy value of its own and ACKs echo it.
  std::vector<uint16_t> source_ports;
  // Far above the specification's 16 KiB, because an ACK takes as many system calls as 56 KiB of
  // data. Gaps, marks and a tight window are still answered at once.
  size_t ack_trigger_bytes = size_t{1} << 20;
  NsccConfig nscc;
  TimerConfig timers;
};

// How many packets beyond the cumulative ACK a receiver tracks.
inline constexpr int kMprUnit = 128;
inline constexpr int kDefaultMpRange = 8 * kMprUnit;

inline constexpr int kSackBits = 64;
inline constexpr uint64_t kRcvdBytesUnit = 256;
inline constexpr Duration kServiceTimeUnit = std::chrono::nanoseconds(128);
inline constexpr uint16_t kServiceTimeOverflow = 0xffff;

}  // namespace weft
