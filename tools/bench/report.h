#pragma once

#include <map>
#include <ostream>

#include "tools/bench/allreduce.h"

namespace weft::bench {

// One size, type and operator in one cycle.
struct Row {
  Trial trial;
  Measurement out_of_place;
  Measurement in_place;
  std::map<std::string, Measurement> peers;  // Out of place.
  std::optional<std::string> note;
};

// The medians over all cycles of one size, type and operator, out of place.
struct Summary {
  Trial trial;
  double p50 = 0;
  double p99 = 0;
  double sent = 0;
  double received = 0;
  std::map<std::string, double> peer_p50;

  // Over the fastest peer.
  std::optional<double> Speedup() const;
};

struct Report {
  const AllReduceOptions& options;
  std::string algorithm;
  std::map<std::string, std::string> peer_algorithms;
  std::vector<std::string> notes;
  std::vector<Row> rows;
  const Topology* topology = nullptr;  // Null on a joined fabric.

  // nccl-tests' factor for all-reduce, which stays the same when a switch reduces.
  double BusFactor() const { return 2.0 * (options.lab.ranks - 1) / options.lab.ranks; }
  // Of Weft's results, or of the peers'.
  uint64_t Wrong() const;
  uint64_t WrongInPeers() const;
  double AverageBusBandwidth() const;
  std::vector<Summary> Summaries() const;
};

inline double GigabytesPerSecond(const Trial& trial, double micros) {
  return static_cast<double>(trial.bytes()) / micros / 1e3;
}

// nccl-tests' name for it.
std::string_view NcclName(DataType type);

void PrintHeader(const Report& report, std::ostream& out);
void PrintRow(const Report& report, const Row& row, std::ostream& out);
void PrintFooter(const Report& report, std::ostream& out);
void PrintJson(const Report& report, std::ostream& out);

}  // namespace weft::bench
