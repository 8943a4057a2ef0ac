// What holds each collective up, as far as two readings of the counters can tell.
#pragma once

#include <cstdint>

#include <string>
#include <vector>

namespace weft::control {
class FabricStatus;
}

namespace weft {

enum class Limit : uint8_t {
  kForming,
  kFailed,
  kMoving,
  kHosts,
  kUnknown,
  kIdle,
  kRanks,
  kPortRate,
  kLoss,
  kSwitchCpu,
  kWindow,
  kDelay,
  kRankCpu,
};
const char* NameOf(Limit limit);

// What the switch and its links did between the readings, for all groups together.
struct FabricLoad {
  double seconds = 0;  // 0 if the switch did not answer both times, or restarted.
  double switch_busy_share = 0;
  std::string busiest_port;  // Of those with a rate, if any sent.
  double port_busy_share = 0;
  double port_bits_per_second = 0;
  uint64_t lost_frames = 0;  // Lost, damaged, trimmed or dropped for lack of room.
  // What the links alone need to carry a chunk to the aggregator and its result back.
  double round_trip_seconds = 0;
};

struct Diagnosis {
  std::string pod;
  std::string group;
  uint32_t cid = 0;
  Limit limit = Limit::kUnknown;
  std::string explanation;  // With the figures that show it.

  std::vector<uint32_t> missing_ranks;  // Only if they are the limit.
  double waited_seconds = 0;
  std::string call;
  std::string reason;  // Why the group is where it is.

  uint32_t window = 0;
  uint32_t chunk_bytes = 0;
  uint64_t chunks = 0;  // This and the rest are of the time between the readings.
  uint64_t retransmissions = 0;
  double bits_per_second = 0;  // Of one rank, if the chunks were full.
  double chunks_per_round_trip = 0;
};

struct Diagnoses {
  FabricLoad fabric;
  std::vector<Diagnosis> groups;  // Those of `after`, but for running groups of endpoints.
};

Diagnoses Diagnose(const control::FabricStatus& before, const control::FabricStatus& after);

}  // namespace weft
