// From what the ranks answer to the numbers that are reported.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/bench/transport/phases.h"

namespace weft::bench::transport {

struct Bandwidth {
  double goodput_gbps = 0;  // Of all flows together, as is the next.
  double mpps = 0;
  std::vector<double> flow_gbps;
  double jain_index = 0;
  double fewest_messages = 0;  // Of any flow, in the window.
  double window_seconds = 0;
  double stream_seconds = 0;  // Until the last delivery, which may be after the window.
  std::optional<std::string> note;
};

// In microseconds, over the samples of all flows.
struct Latency {
  double min = 0;
  double p50 = 0;
  double p99 = 0;
  double max = 0;
  size_t samples = 0;
};

// One library's results for one case.
struct Figures {
  // By round. A ping-pong of datagrams that were all lost has no latency.
  std::vector<Bandwidth> bandwidths;
  std::vector<Latency> latencies;
  uint64_t wrong = 0;  // In all trials; the next two are of the timed ones.
  uint64_t lost = 0;
  Counters counters;

  void AddUntimed(std::span<const RankResult> ranks);
  void AddTimed(const Trial& trial, std::span<const RankResult> ranks);

  // The round whose goodput is the median, so that its flows add up.
  std::optional<Bandwidth> MedianBandwidth() const;
  // The median of each figure.
  std::optional<Latency> MedianLatency() const;
};

// How many times better `ours` is, where both have the figure.
std::optional<double> BandwidthSpeedup(const Figures& ours, const Figures& peer);
std::optional<double> LatencySpeedup(const Figures& ours, const Figures& peer);

}  // namespace weft::bench::transport
