// What the benchmark asks of its rank processes, and what they answer.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "proto/chunk.h"

namespace weft::bench {

struct Reduction {
  DataType type{};
  ReduceOp op{};
};

struct TrialTotals;

// Both ends come from one build, so these cross their socket as plain bytes.
struct Trial {
  using Totals = TrialTotals;

  Collective collective = Collective::kAllReduce;
  DataType type{};
  ReduceOp op = ReduceOp::kSum;
  int ranks = 1;
  int root = -1;
  bool in_place = false;
  uint64_t count = 0;  // As the library is given it: of one block.
  uint32_t warmups = 0;
  uint32_t iterations = 0;
  uint32_t calls_per_iteration = 1;  // Like the warm-ups and checks, on each set of buffers.
  uint32_t checks = 0;
  uint32_t in_flight = 1;  // The sets of buffers. With one, calls block.
  bool barriers = false;

  int blocks() const {
    const bool one_for_each_rank = collective == Collective::kReduceScatter ||
                                   collective == Collective::kAllGather ||
                                   collective == Collective::kAllToAll;
    return one_for_each_rank ? ranks : 1;
  }
  size_t element_bytes() const { return ElementBytes(type, op); }
  size_t block_bytes() const { return count * element_bytes(); }
  // nccl-tests' size, which is that of the longer buffer.
  size_t bytes() const { return blocks() * block_bytes(); }
  uint64_t timed_calls() const { return uint64_t{iterations} * calls_per_iteration * in_flight; }
  uint64_t calls() const { return timed_calls() + (uint64_t{warmups} + checks) * in_flight; }
};

struct WireCounts {
  uint64_t sent = 0;
  uint64_t received = 0;
  uint64_t retransmissions = 0;
};

// When a rank entered and left one barrier. All ranks are on this machine, and so on one clock.
struct Passage {
  std::chrono::steady_clock::time_point entered;
  std::chrono::steady_clock::time_point left;
};

struct TrialTotals {
  uint64_t wrong = 0;
  WireCounts wire;       // Over the timed calls.
  bool refused = false;  // The library has no such call.
  Passage barrier;
  uint64_t moves_before = 0;
  uint64_t moves_after = 0;
  // After the trial. Each ends with a zero.
  std::array<char, 64> algorithm{};
  std::array<char, 512> algorithm_reason{};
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
