#include "tools/bench/transport/flows.h"

#include <algorithm>

namespace weft::bench::transport {

std::vector<Flow> Traffic::Flows() const {
  // Neighbouring ranks share a leaf, so the pair and the permutation join distant ones.
  std::vector<Flow> flows;
  if (pattern == Pattern::kPair) flows.push_back({0, ranks - 1});
  for (int rank = 0; rank < ranks; ++rank) {
    if (pattern == Pattern::kIncast && rank > 0) flows.push_back({rank, 0});
    if (pattern == Pattern::kPermutation) flows.push_back({rank, (rank + ranks / 2) % ranks});
  }
  if (!both_ways) return flows;
  for (size_t i = 0, one_way = flows.size(); i < one_way; ++i) {
    const Flow back = flows[i].Reversed();
    if (std::find(flows.begin(), flows.end(), back) == flows.end()) flows.push_back(back);
  }
  return flows;
}

}  // namespace weft::bench::transport
