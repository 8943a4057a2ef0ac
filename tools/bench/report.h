#pragma once

#include <map>
#include <ostream>

#include "tools/bench/collective.h"
#include "tools/bench/names.h"

namespace weft::bench {

// One size, type, operator and root in one cycle.
struct Row {
  Trial trial;
  Measurement out_of_place;
  Measurement in_place;
  std::map<std::string, Measurement> peers;
  std::map<std::string, uint64_t> wrong_peers;  // How many elements each got wrong.
  std::optional<std::string> link_note;

  // A peer with a wrong result gets a note, and no time.
  void AddPeer(const std::string& name, const Measurement& measured);
  std::vector<std::string> Notes() const;
};

// The medians over all cycles of one size, type, operator and root on one algorithm, out of place.
struct Summary {
  Trial trial;
  double p50 = 0;
  double p99 = 0;
  double sent = 0;
  double received = 0;
  std::string algorithm;
  std::string algorithm_reason;
  std::map<std::string, double> peer_p50;

  // Over the fastest peer.
  std::optional<double> Speedup() const;
};

struct Report {
  const CollectiveOptions& options;
  std::string algorithm;  // When the group formed.
  std::map<std::string, std::string> peer_algorithms;
  std::vector<std::string> notes;
  std::vector<Row> rows;
  const Topology* topology = nullptr;  // Null on a joined fabric.

  // nccl-tests' factor, which stays the same when a switch reduces.
  double BusFactor() const;
  uint64_t Wrong() const;
  double AverageBusBandwidth() const;
  std::vector<Summary> Summaries() const;
};

inline double GigabytesPerSecond(const Trial& trial, double micros) {
  return static_cast<double>(trial.bytes()) / micros / 1e3;
}

void PrintHeader(const Report& report, std::ostream& out);
// Before the row joins the report.
void PrintRow(const Report& report, const Row& row, std::ostream& out);
void PrintFooter(const Report& report, std::ostream& out);
void PrintJson(const Report& report, std::ostream& out);

}  // namespace weft::bench
