#include "tools/bench/transport/report.h"

#include <absl/strings/str_format.h>

#include "build_config.h"
#include "tools/bench/setup.h"

namespace weft::bench::transport {
namespace {

using absl::StrFormat;

constexpr size_t kFlowsOnALine = 8;

std::string Cell(std::optional<double> value, int decimals, const char* unit = "") {
  return StrFormat(" %9s", value ? StrFormat("%.*f%s", decimals, *value, unit) : "-");
}

template <typename Phase>
std::string Cell(const std::optional<Phase>& phase, double Phase::*figure, int decimals) {
  return Cell(phase ? std::optional((*phase).*figure) : std::nullopt, decimals);
}

void PrintFlows(const Trial& trial, const Bandwidth& bandwidth, std::ostream& out) {
  const std::vector<Flow> flows = trial.Flows();
  if (flows.size() == 1) return;
  out << StrFormat("#   Jain index %.3f over %.2f s; Gb/s of each flow:", bandwidth.jain_index,
                   bandwidth.window_seconds);
  for (size_t i = 0; i < flows.size(); ++i) {
    out << (i % kFlowsOnALine == 0 ? "\n# " : "")
        << StrFormat("  %d>%d %.3f", flows[i].from, flows[i].to, bandwidth.flow_gbps[i]);
  }
  out << "\n";
}

}  // namespace

void PrintHeader(const Report& report, std::ostream& out) {
  const Options& options = report.options;
  const Traffic& traffic = options.wishes.traffic;
  out << StrFormat("# weft %s: transport, %s%s on %d ranks, %s\n", WEFT_VERSION,
                   NameOf(traffic.pattern), traffic.both_ways ? " both ways" : "", traffic.ranks,
                   DescribeFabric(report.topology, options.lab))
      << "# Times are in us: half the round trip of sends and writes, all of it for reads and "
         "atomics.\n";
  if (options.rounds > 1)
    out << "# Figures are medians, and counts are sums, of " << options.rounds << " rounds.\n";
  for (const auto& [name, description] : report.peer_descriptions) {
    out << "# peer: " << description << ", on loopback with no loss or rate limit\n";
  }
  for (const std::string& note : report.notes) out << "# " << note << "\n";

  out << StrFormat("#\n# %4s %12s %10s %5s", "mode", "op", "bytes", "depth");
  for (const char* name : {"Gb/s", "Mpps", "t_min", "t_p50", "t_p99", "t_max"})
    out << StrFormat(" %9s", name);
  out << StrFormat(" %6s", "#wrong");
  for (size_t peer = 0; peer < report.peer_descriptions.size(); ++peer) {
    for (const char* name : {"peer_Gb/s", "speedup", "peer_p50", "speedup"})
      out << StrFormat(" %9s", name);
  }
  out << std::endl;
}

void PrintRow(const Row& row, std::ostream& out) {
  const Trial& trial = row.trial;
  const std::optional<Bandwidth> bandwidth = row.weft.MedianBandwidth();
  const std::optional<Latency> latency = row.weft.MedianLatency();
  out << StrFormat("%6s %12s %10d %5d", NameOf(trial.mode), NameOf(trial.op), trial.bytes,
                   trial.slots)
      << Cell(bandwidth, &Bandwidth::goodput_gbps, 3) << Cell(bandwidth, &Bandwidth::mpps, 6);
  for (const auto figure : {&Latency::min, &Latency::p50, &Latency::p99, &Latency::max})
    out << Cell(latency, figure, 2);
  out << StrFormat(" %6d", row.weft.wrong);
  for (const auto& [name, peer] : row.peers) {
    out << Cell(peer.MedianBandwidth(), &Bandwidth::goodput_gbps, 3)
        << Cell(BandwidthSpeedup(row.weft, peer), 2, "x")
        << Cell(peer.MedianLatency(), &Latency::p50, 2)
        << Cell(LatencySpeedup(row.weft, peer), 2, "x");
  }
  out << "\n";

  if (bandwidth) PrintFlows(trial, *bandwidth, out);
  if (const auto [retransmissions, trims, marks] = row.weft.counters;
      retransmissions + trims + marks > 0) {
    out << StrFormat("#   retransmissions %d, trims %d, marks %d\n", retransmissions, trims, marks);
  }
  if (row.weft.lost > 0) out << "#   datagrams lost " << row.weft.lost << "\n";
  for (const std::string& note : row.notes) out << "#   " << note << "\n";
  out << std::flush;
}

}  // namespace weft::bench::transport
