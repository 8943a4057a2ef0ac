#include "tools/bench/report.h"

#include <algorithm>

namespace weft::bench {
namespace {

Summary SummaryOf(const std::vector<const Row*>& rows) {
  const auto median = [&](double Measurement::*field) {
    return Median(rows, [&](const Row* row) { return row->out_of_place.*field; });
  };
  Summary summary{rows[0]->trial, median(&Measurement::p50), median(&Measurement::p99),
                  median(&Measurement::sent), median(&Measurement::received)};
  for (const auto& peer : rows[0]->peers) {
    summary.peer_p50[peer.first] =
        Median(rows, [&](const Row* row) { return row->peers.at(peer.first).p50; });
  }
  return summary;
}

}  // namespace

std::string_view NcclName(DataType type) {
  if (type == DataType::kFloat32) return "float";
  return type == DataType::kFloat16 ? "half" : InfoOf(type)->name;
}

std::optional<double> Summary::Speedup() const {
  std::optional<double> speedup;
  for (const auto& [name, micros] : peer_p50) {
    speedup = std::min(speedup.value_or(micros / p50), micros / p50);
  }
  return speedup;
}

uint64_t Report::Wrong() const {
  uint64_t wrong = 0;
  for (const Row& row : rows) wrong += row.out_of_place.wrong + row.in_place.wrong;
  return wrong;
}

uint64_t Report::WrongInPeers() const {
  uint64_t wrong = 0;
  for (const Row& row : rows) {
    for (const auto& [name, peer] : row.peers) wrong += peer.wrong;
  }
  return wrong;
}

double Report::AverageBusBandwidth() const {
  double total = 0;
  for (const Row& row : rows) {
    total += GigabytesPerSecond(row.trial, row.out_of_place.time) +
             GigabytesPerSecond(row.trial, row.in_place.time);
  }
  return total * BusFactor() / (2 * static_cast<double>(rows.size()));
}

std::vector<Summary> Report::Summaries() const {
  std::map<std::tuple<DataType, ReduceOp, uint64_t>, std::vector<const Row*>> alike;
  for (const Row& row : rows)
    alike[{row.trial.type, row.trial.op, row.trial.count}].push_back(&row);
  std::vector<Summary> summaries;
  for (const Row& row : rows) {
    const std::vector<const Row*>& cycles = alike[{row.trial.type, row.trial.op, row.trial.count}];
    if (cycles[0] == &row) summaries.push_back(SummaryOf(cycles));
  }
  return summaries;
}

}  // namespace weft::bench
