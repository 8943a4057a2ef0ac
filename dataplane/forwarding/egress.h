#pragma once

#include <random>

#include "dataplane/base/pacer.h"
#include "dataplane/base/packet.h"
#include "proto/topology.h"

namespace weft {

// A frame inside the fabric.
struct Transit : Relayed {
  NodeId destination = 0;
  bool collective = false;  // To or from the aggregator.
  Transit* next = nullptr;  // In its queue.
};

struct HopCounters {
  uint64_t frames = 0;
  uint64_t wire_bytes = 0;
  uint64_t marks = 0;
  uint64_t trims = 0;
  uint64_t drops = 0;  // By a full queue or by the link's loss.
  uint64_t deepest_queue_bytes = 0;
};

// The queues and the rate of one port, as UET asks of a switch: control packets go first, and
// trimmed ones get a set share. The queue for data marks and trims. It has two halves that take
// turns, so that forwarded traffic and collectives cannot starve each other.
class Egress {
 public:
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
  bool empty() const { return frames_ == 0; }

  Time free_at() const { return pacer_.ready_at(); }
  // Starts to send the next frame, which has left at free_at().
  Transit& Start(Time now, std::mt19937_64& random, HopCounters& counters);

 private:
  enum Class : uint8_t { kControl, kTrimmed, kForwarded, kCollective, kClasses };
  struct Queue {
    Transit* first = nullptr;
    Transit* last = nullptr;
    double bytes = 0;
    double served = 0;  // Bytes over its weight.
  };

  static Class ClassOf(const Transit& transit);
  bool HasRoom(const Transit& transit) const;
  void Append(Transit& transit, HopCounters& counters);
  void Trim(Transit& transit) const;
  Class NextClass() const;

  const Config config_;
  Pacer pacer_;
  std::array<Queue, kClasses> queues_;
  size_t frames_ = 0;
  double served_ = 0;  // That of the queue last served, from which one that was empty starts.
};

}  // namespace weft
