// What `weft bench transport` asks of its ranks, and what they answer.
#pragma once

#include <array>
#include <cstdint>

#include "dataplane/base/time.h"
#include "tools/bench/transport/flows.h"

namespace weft::bench::transport {

enum class Mode { kRud, kRod, kRudi, kUud };
inline constexpr std::array<const char*, 4> kModeNames = {"rud", "rod", "rudi", "uud"};

enum class Op {
  kSend,
  kTaggedSend,
  kDeferrableSend,
  kWrite,
  kWriteImmediate,
  kRead,
  kAtomic,
  kFetchAtomic,
  kCompareSwap
};
inline constexpr std::array<const char*, 9> kOpNames = {
    "send", "tsend", "dsend", "write", "write-imm", "read", "atomic", "fetch-atomic", "cswap"};

inline const char* NameOf(Mode mode) { return kModeNames[static_cast<size_t>(mode)]; }
inline const char* NameOf(Op op) { return kOpNames[static_cast<size_t>(op)]; }

constexpr bool IsSend(Op op) { return op <= Op::kDeferrableSend; }
constexpr bool IsWrite(Op op) { return op == Op::kWrite || op == Op::kWriteImmediate; }
constexpr bool IsAtomic(Op op) { return op >= Op::kAtomic; }
constexpr bool CompletesAtTarget(Op op) { return IsSend(op) || op == Op::kWriteImmediate; }

enum class Phase {
  kIdle,  // Sends nothing, and only fetches the totals.
  kStream,
  kPingPong
};

struct Counters {
  uint64_t retransmissions = 0;
  uint64_t trims = 0;
  uint64_t marks = 0;

  Counters operator+(const Counters& other) const {
    return {retransmissions + other.retransmissions, trims + other.trims, marks + other.marks};
  }
  Counters operator-(const Counters& other) const {
    return {retransmissions - other.retransmissions, trims - other.trims, marks - other.marks};
  }
};

struct RankTotals {
  size_t packet_bytes = 0;  // The payload of a full packet.
  uint64_t wrong = 0;
  uint64_t lost = 0;
  Counters counters;
  // Of a stream, from its start: until the window closed, and until all had arrived.
  Duration window{};
  Duration drained{};
  // Messages delivered in the window, by flow, for the flows that this rank counts.
  std::array<double, kMostFlows> messages{};
};

struct Trial {
  using Totals = RankTotals;
  static constexpr Duration kNoTimeLimit = std::chrono::hours(24 * 365);
  static constexpr size_t kCacheLineBytes = 64;

  Phase phase = Phase::kIdle;
  Mode mode = Mode::kRud;
  Op op = Op::kSend;
  size_t bytes = 8;
  Traffic traffic;
  // The buffers of one flow, and so the most messages that a stream has in flight.
  uint32_t slots = 1;
  size_t stamp_every_bytes = 8;  // A power of two, from 8.
  uint64_t salt = 0;             // Makes this trial's messages unlike any other's.

  // A flow stops at whichever comes first.
  Duration duration = kNoTimeLimit;
  uint64_t most_messages = UINT64_MAX;
  // If not 0, a stream goes on past `duration` until every flow has delivered this many.
  uint64_t least_messages = 0;
  Duration patience = std::chrono::minutes(10);  // With a library that completes nothing.
  // After this much silence, a message whose request has completed is missing.
  Duration patience_with_arrivals = std::chrono::seconds(5);

  // Sends and writes are answered in kind. Reads and atomics bring their own answer.
  bool echoed() const { return phase == Phase::kPingPong && (IsSend(op) || IsWrite(op)); }
  std::vector<Flow> Flows() const { return (echoed() ? traffic.BothWays() : traffic).Flows(); }
  // Buffers start on cache lines of their own.
  size_t slot_bytes() const {
    return (bytes + kCacheLineBytes - 1) / kCacheLineBytes * kCacheLineBytes;
  }
};

}  // namespace weft::bench::transport
