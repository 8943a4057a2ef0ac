#include "tools/bench/report.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

namespace weft::bench {
namespace {

Summary SummaryOf(const std::vector<const Row*>& rows) {
  const auto median = [&](double Measurement::*field) {
    return Median(rows, [&](const Row* row) { return row->out_of_place.*field; });
  };
  Summary summary{rows[0]->trial,
                  median(&Measurement::p50),
                  median(&Measurement::p99),
                  median(&Measurement::sent),
                  median(&Measurement::received),
                  rows[0]->out_of_place.algorithm,
                  rows[0]->out_of_place.algorithm_reason};
  for (const auto& peer : rows[0]->peers) {
    if (!std::ranges::all_of(rows, [&](const Row* row) { return row->peers.contains(peer.first); }))
      continue;
    summary.peer_p50[peer.first] =
        Median(rows, [&](const Row* row) { return row->peers.at(peer.first).p50; });
  }
  return summary;
}

}  // namespace

void Row::AddPeer(const std::string& name, const Measurement& measured) {
  if (measured.wrong == 0) {
    peers[name] = measured;
  } else {
    wrong_peers[name] = measured.wrong;
  }
}

std::vector<std::string> Row::Notes() const {
  std::vector<std::string> notes;
  if (in_place.moves_after > out_of_place.moves_before) {
    notes.push_back(
        absl::StrCat("the group moved to other aggregators during this row, and ended "
                     "with the algorithm ",
                     in_place.algorithm, ": ", in_place.algorithm_reason));
  }
  if (link_note) notes.push_back(*link_note);
  for (const auto& [name, wrong] : wrong_peers)
    notes.push_back(absl::StrCat(name, " is left out: ", wrong, " of its elements were wrong"));
  return notes;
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

double Report::BusFactor() const {
  if (InfoOf(options.collective)->rooted) return 1;
  const double from_others = (options.lab.ranks - 1.0) / options.lab.ranks;
  return options.collective == Collective::kAllReduce ? 2 * from_others : from_others;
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
  using Key = std::tuple<DataType, ReduceOp, int, uint64_t, std::string>;
  const auto key = [](const Row& row) {
    return Key(row.trial.type, row.trial.op, row.trial.root, row.trial.count,
               row.out_of_place.algorithm);
  };
  std::map<Key, std::vector<const Row*>> alike;
  for (const Row& row : rows) alike[key(row)].push_back(&row);
  std::vector<Summary> summaries;
  for (const Row& row : rows) {
    const std::vector<const Row*>& cycles = alike[key(row)];
    if (cycles[0] == &row) summaries.push_back(SummaryOf(cycles));
  }
  return summaries;
}

}  // namespace weft::bench
