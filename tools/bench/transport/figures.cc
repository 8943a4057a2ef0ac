#include "tools/bench/transport/figures.h"

#include <algorithm>

#include "tools/bench/statistics.h"

namespace weft::bench::transport {
namespace {

Bandwidth BandwidthOf(const Trial& trial, std::span<const RankResult> ranks) {
  Bandwidth result;
  std::vector<double> messages(trial.Flows().size());
  for (const RankResult& rank : ranks) {
    result.window_seconds = std::max(result.window_seconds, Seconds(rank.totals.window));
    result.stream_seconds = std::max(result.stream_seconds, Seconds(rank.totals.drained));
    for (size_t flow = 0; flow < messages.size(); ++flow)
      messages[flow] += rank.totals.messages[flow];
  }
  for (const double delivered : messages) {
    const double per_second = delivered == 0 ? 0 : delivered / result.window_seconds;
    result.flow_gbps.push_back(per_second * static_cast<double>(trial.bytes) * 8e-9);
    result.goodput_gbps += result.flow_gbps.back();
    result.mpps += per_second * 1e-6;
  }
  result.jain_index = JainIndex(result.flow_gbps);
  result.fewest_messages = Percentile(messages, 0);
  return result;
}

}  // namespace

void Figures::AddUntimed(std::span<const RankResult> ranks) {
  for (const RankResult& rank : ranks) wrong += rank.totals.wrong;
}

void Figures::AddTimed(const Trial& trial, std::span<const RankResult> ranks) {
  AddUntimed(ranks);
  std::vector<double> micros;
  for (const RankResult& rank : ranks) {
    lost += rank.totals.lost;
    counters = counters + rank.totals.counters;
    micros.insert(micros.end(), rank.micros.begin(), rank.micros.end());
  }
  if (trial.phase == Phase::kStream) bandwidths.push_back(BandwidthOf(trial, ranks));
  if (micros.empty()) return;
  latencies.push_back({Percentile(micros, 0), Percentile(micros, 50), Percentile(micros, 99),
                       Percentile(micros, 100), micros.size()});
}

std::optional<Bandwidth> Figures::MedianBandwidth() const {
  if (bandwidths.empty()) return std::nullopt;
  const double median = Median(bandwidths, &Bandwidth::goodput_gbps);
  return *std::find_if(bandwidths.begin(), bandwidths.end(),
                       [&](const Bandwidth& round) { return round.goodput_gbps == median; });
}

std::optional<Latency> Figures::MedianLatency() const {
  if (latencies.empty()) return std::nullopt;
  return Latency{Median(latencies, &Latency::min), Median(latencies, &Latency::p50),
                 Median(latencies, &Latency::p99), Median(latencies, &Latency::max),
                 static_cast<size_t>(Median(latencies, &Latency::samples))};
}

std::optional<double> BandwidthSpeedup(const Figures& ours, const Figures& peer) {
  if (ours.bandwidths.empty() || peer.bandwidths.empty()) return std::nullopt;
  return ours.MedianBandwidth()->goodput_gbps / peer.MedianBandwidth()->goodput_gbps;
}

std::optional<double> LatencySpeedup(const Figures& ours, const Figures& peer) {
  if (ours.latencies.empty() || peer.latencies.empty()) return std::nullopt;
  return peer.MedianLatency()->p50 / ours.MedianLatency()->p50;
}

}  // namespace weft::bench::transport
