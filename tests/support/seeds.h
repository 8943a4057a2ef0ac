#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

namespace weft::test {

// WEFT_SEED alone if it is set. If not, the first WEFT_SEEDS, 1000 unless set, over `cost`.
inline std::vector<uint64_t> SeedsToRun(uint64_t cost = 1) {
  if (const char* only = std::getenv("WEFT_SEED")) return {std::stoull(only)};
  const char* count = std::getenv("WEFT_SEEDS");
  std::vector<uint64_t> seeds((count != nullptr ? std::stoull(count) : 1000) / cost);
  std::iota(seeds.begin(), seeds.end(), 0);
  return seeds;
}

}  // namespace weft::test
