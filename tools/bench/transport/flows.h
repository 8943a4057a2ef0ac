// Who sends to whom.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace weft::bench::transport {

inline constexpr int kMostRanks = 256;
inline constexpr size_t kMostFlows = 2 * kMostRanks;

enum class Pattern { kPair, kIncast, kPermutation };
inline constexpr std::array<const char*, 3> kPatternNames = {"pair", "incast", "permutation"};

inline const char* NameOf(Pattern pattern) { return kPatternNames[static_cast<size_t>(pattern)]; }

// `from` posts the requests, so a read's data travels the other way.
struct Flow {
  int from = 0;
  int to = 0;

  Flow Reversed() const { return {to, from}; }
  bool operator==(const Flow&) const = default;
};

struct Traffic {
  Pattern pattern = Pattern::kPair;
  int ranks = 2;
  bool both_ways = false;

  // No flow is listed twice.
  std::vector<Flow> Flows() const;
  Traffic BothWays() const { return {pattern, ranks, true}; }
  // The most flows that end at one rank.
  int fan_in() const { return pattern == Pattern::kIncast ? ranks - 1 : 1; }
  // A pair leaves the other ranks out.
  int ranks_taking_part() const { return pattern == Pattern::kPair ? 2 : ranks; }
  bool Involves(int rank) const {
    return pattern != Pattern::kPair || rank == 0 || rank == ranks - 1;
  }
};

}  // namespace weft::bench::transport
