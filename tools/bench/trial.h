// What the benchmark asks of its rank processes, and what they answer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/reduction.h"

namespace weft::bench {

// Both ends come from one build, so these cross their socket as plain bytes.
struct Trial {
  DataType type{};
  ReduceOp op{};
  bool in_place = false;
  uint64_t count = 0;
  uint32_t warmups = 0;
  uint32_t iterations = 0;
  uint32_t calls_per_iteration = 1;
  uint32_t checks = 0;

  size_t bytes() const { return count * InfoOf(type)->bytes; }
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
  kTotals = 'd',  // TrialTotals, which end the trial.
  kError = 'e',   // Text.
};

struct RankResult {
  std::vector<float> micros;
  TrialTotals totals;
};

}  // namespace weft::bench
