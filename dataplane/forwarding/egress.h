#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <random>

#include "dataplane/base/pacer.h"
#include "dataplane/base/packet.h"
#include "proto/topology.h"

namespace weft {

// A frame inside the fabric.
struct Transit : Relayed {
  NodeId destination = 0;
  bool collective = false;  // To or from the aggregator.
  uint32_t sdi = 0;         // Of its pod.
  Transit* next = nullptr;  // In its queue.
};

struct HopCounters {
  uint64_t frames = 0;
  uint64_t bytes = 0;
  uint64_t wire_bytes = 0;
  uint64_t marks = 0;
  uint64_t trims = 0;
  uint64_t drops = 0;  // By a full queue or by the link's loss.
  uint64_t lost = 0;
  uint64_t lost_bytes = 0;
  uint64_t deepest_queue_bytes = 0;
};

// Of one class at a port, for all pods together. Bytes are of frames without their FCS.
struct QueueCounters {
  uint64_t frames = 0;  // That it has sent.
  uint64_t bytes = 0;
  uint64_t drops = 0;
  uint64_t dropped_bytes = 0;
  uint64_t marks = 0;
  uint64_t marked_bytes = 0;
  uint64_t trims = 0;
  uint64_t waiting_bytes = 0;
  uint64_t deepest_bytes = 0;
};

// The queues and the rate of one port, as UET asks of a switch: control packets go first, and
// trimmed ones get a set share. The queue for data marks and trims. It has two halves that take
// turns, so that forwarded traffic and collectives cannot starve each other.
//
// Each pod has all these queues to itself, and pods take turns of equal bytes.
class Egress {
 public:
  enum Class : uint8_t { kControl, kTrimmed, kForwarded, kCollective, kClasses };
  static constexpr std::array<const char*, kClasses> kClassNames = {"control", "trimmed",
                                                                    "forwarded", "collective"};
  using Counters = std::array<QueueCounters, kClasses>;

  struct Config {
    Rate rate;
    double bdp_bytes = 0;
    double trimmed_share = 0;
    bool from_host = false;  // Then it is the host's own send queue: deep, and it marks nothing.
    bool to_host = false;
  };

  explicit Egress(const Config& config) : config_(config), pacer_(config.rate) {}

  // False if it has no room for the frame then in `transit`, which may be one that came earlier.
  bool Admit(Transit& transit, std::mt19937_64& random, HopCounters& counters);
  bool empty() const { return first_ == nullptr; }
  const Counters& counters() const { return counters_; }

  Time free_at() const { return pacer_.ready_at(); }
  // Starts to send the next frame, which has left at free_at().
  Transit& Start(Time now, std::mt19937_64& random, HopCounters& counters);

 private:
  struct Queue {
    Transit* first = nullptr;
    Transit* last = nullptr;
    double bytes = 0;
    double served = 0;  // Bytes over its weight.
  };
  // One pod's queues.
  struct Lane {
    std::array<Queue, kClasses> queues;
    size_t frames = 0;
    double served = 0;      // That of the queue last served, from which one that was empty starts.
    double turn_bytes = 0;  // What it has sent in this turn.
    Lane* next = nullptr;
  };

  static Class ClassOf(const Transit& transit);
  static Class NextClass(const Lane& lane);
  Lane& LaneOf(uint32_t sdi);
  bool HasRoom(const Lane& lane, const Transit& transit) const;
  bool Refuse(const Transit& transit);
  void Append(Lane& lane, Transit& transit, HopCounters& counters);
  void Trim(Transit& transit) const;
  void Enlist(Lane& lane);
  void EndTurnIfDue(uint32_t sdi, double bytes);

  const Config config_;
  Pacer pacer_;
  Counters counters_;
  // Those with frames, in the order of their turns.
  Lane* first_ = nullptr;
  Lane* last_ = nullptr;
  // A pod has a lane while it has frames here, or until another comes.
  absl::flat_hash_map<uint32_t, Lane*> lanes_;
  std::deque<Lane> storage_;
  Lane* free_ = nullptr;
};

}  // namespace weft
