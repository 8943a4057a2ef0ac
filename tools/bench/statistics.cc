#include "tools/bench/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft::bench {
namespace {

template <typename T>
double Mean(const std::vector<T>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double Choose(const std::vector<double>& by_rank, Average average) {
  if (average == Average::kRankZero) return by_rank[0];
  if (average == Average::kMean) return Mean(by_rank);
  return Percentile(by_rank, average == Average::kFastest ? 0 : 100);
}

uint64_t CountEarlyLeavers(std::span<const RankResult> ranks) {
  const auto entered = [](const RankResult& rank) { return rank.totals.barrier.entered; };
  const auto last = entered(*std::ranges::max_element(ranks, {}, entered));
  return std::ranges::count_if(
      ranks, [&](const RankResult& rank) { return rank.totals.barrier.left < last; });
}

}  // namespace

double Percentile(std::vector<double> values, double percent) {
  const double place = std::ceil(percent * static_cast<double>(values.size()) / 100);
  const auto nth = values.begin() + std::max(static_cast<ptrdiff_t>(place) - 1, ptrdiff_t{0});
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

double JainIndex(std::span<const double> shares) {
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  const double squares = std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
  return squares == 0 ? 0 : sum * sum / (static_cast<double>(shares.size()) * squares);
}

Measurement Summarise(const Trial& trial, std::span<const RankResult> ranks, Average average,
                      size_t skip) {
  Measurement result;
  const auto calls = static_cast<double>(trial.timed_calls());
  const double rank_calls = calls * static_cast<double>(ranks.size());
  std::vector<double> by_rank;
  std::vector<double> slowest(trial.iterations - skip);
  for (const RankResult& rank : ranks) {
    by_rank.push_back(Mean(rank.micros));
    for (size_t i = 0; i < slowest.size(); ++i) {
      slowest[i] = std::max<double>(slowest[i], rank.micros.at(skip + i));
    }
    result.wrong += rank.totals.wrong;
    result.sent += static_cast<double>(rank.totals.wire.sent) / rank_calls;
    result.received += static_cast<double>(rank.totals.wire.received) / rank_calls;
    result.retransmissions += static_cast<double>(rank.totals.wire.retransmissions) / calls;
    result.moves_before += rank.totals.moves_before;
    result.moves_after += rank.totals.moves_after;
  }
  result.wrong += CountEarlyLeavers(ranks);
  result.algorithm = ranks[0].totals.algorithm.data();
  result.algorithm_reason = ranks[0].totals.algorithm_reason.data();
  result.time = Choose(by_rank, average);
  result.min = Percentile(slowest, 0);
  result.p50 = Percentile(slowest, 50);
  result.p95 = Percentile(slowest, 95);
  result.p99 = Percentile(slowest, 99);
  result.max = Percentile(slowest, 100);
  result.mean = Mean(slowest);
  for (double& micros : slowest) micros = std::pow(micros - result.mean, 2);
  result.cv_percent = 100 * std::sqrt(Mean(slowest)) / result.mean;
  return result;
}

}  // namespace weft::bench
