#pragma once

#include <map>
#include <ostream>

#include "tools/bench/transport/bench.h"
#include "tools/bench/transport/figures.h"

namespace weft::bench::transport {

struct Row {
  Trial trial;  // For its mode, operation, size and depth.
  Figures weft;
  std::map<std::string, Figures> peers;
  std::vector<std::string> notes;
};

struct Report {
  const Options& options;
  const Topology* topology = nullptr;  // Null on a joined fabric.
  size_t packet_bytes = 0;
  std::map<std::string, std::string> peer_descriptions;
  std::vector<std::string> notes;
  std::vector<Row> rows;
};

void PrintHeader(const Report& report, std::ostream& out);
void PrintRow(const Row& row, std::ostream& out);
void PrintJson(const Report& report, std::ostream& out);

}  // namespace weft::bench::transport
