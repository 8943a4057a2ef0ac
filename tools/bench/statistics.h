#pragma once

#include <functional>
#include <span>

#include "tools/bench/trial.h"

namespace weft::bench {

// Which ranks the table's time comes from. The values are those of nccl-tests' -a.
enum class Average { kRankZero = 0, kMean = 1, kFastest = 2, kSlowest = 3 };

// One trial, over all ranks. Times are in microseconds.
struct Measurement {
  double time = 0;
  // Over the iterations, each of which takes as long as its slowest rank.
  double min = 0;
  double max = 0;
  double mean = 0;
  double p50 = 0;
  double p95 = 0;
  double p99 = 0;
  double cv_percent = 0;
  uint64_t wrong = 0;
  // For one call: bytes of the mean rank, and retransmissions of all.
  double sent = 0;
  double received = 0;
  double retransmissions = 0;
  // Summed over the ranks.
  uint64_t moves_before = 0;
  uint64_t moves_after = 0;
  // Rank 0's, after the trial.
  std::string algorithm;
  std::string algorithm_reason;
};

// By nearest rank. `values` must not be empty.
double Percentile(std::vector<double> values, double percent);

// Of `field`, a member or a function, over `items`, which must not be empty.
template <typename Item, typename Field>
double Median(const std::vector<Item>& items, Field field) {
  std::vector<double> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(static_cast<double>(std::invoke(field, item)));
  return Percentile(std::move(values), 50);
}

// Jain's index of fairness: 1 if all shares are equal, down to 1/n if one has everything.
double JainIndex(std::span<const double> shares);

// The first `skip` iterations are left out of all but `time`.
Measurement Summarise(const Trial& trial, std::span<const RankResult> ranks, Average average,
                      size_t skip);

}  // namespace weft::bench
