// What the benchmark asks of its rank processes, and what they answer.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "proto/reduction.h"

namespace weft::bench {

struct TrialTotals;

// Both ends come from one build, so these cross their socket as plain bytes.
struct Trial {
  using Totals = TrialTotals;

  DataType type{};
  ReduceOp op{};
  bool in_place = false;
  uint64_t count = 0;
  uint32_t warmups = 0;
  uint32_t iterations = 0;
  uint32_t calls_per_iteration = 1;
  uint32_t checks = 0;

  size_t bytes() const { return count * InfoOf(type)->bytes; }
  uint64_t calls() const { return uint64_t{iterations} * calls_per_iteration + warmups + checks; }
};

struct WireCounts {
  uint64_t sent = 0;
  uint64_t received = 0;
  uint64_t retransmissions = 0;
};

struct TrialTotals {
  uint64_t wrong = 0;
  WireCounts wire;  // Over the timed calls.
};

// The first byte of each message from a rank.
enum class Tag : char {
  kHello = 'h',   // Its rank, a space and its algorithm, as text.
  kTimes = 't',   // Microseconds for each of the next iterations, as floats.
  kTotals = 'd',  // The trial's Totals, which end the trial.
  kError = 'e',   // Text.
};

template <typename Totals>
struct ResultWith {
  std::vector<float> micros;
  Totals totals;
};

using RankResult = ResultWith<TrialTotals>;

template <typename Plain>
std::string ToBytes(const Plain& value) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename Plain>
Plain FromBytes(const std::string& bytes) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  Plain value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace weft::bench
