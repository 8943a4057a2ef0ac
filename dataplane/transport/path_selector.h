#pragma once

#include <array>
#include <optional>
#include <random>
#include <span>

#include "dataplane/base/time.h"
#include "proto/topology.h"

namespace weft {

// Chooses the entropy value, and with it the path, of each packet to one peer.
class PathSelector {
 public:
  using Path = uint8_t;
  enum class News { kGood, kMarked, kTrimmed, kLost };

  // See TransportConfig::source_ports, which must outlive the selector.
  PathSelector(Paths scheme, uint64_t seed, std::span<const uint16_t> source_ports);

  void StartBurst() { burst_path_.reset(); }
  // For a packet of data, whose fate is then reported.
  Path Next();
  void OnNews(Time now, Path path, News news);
  // A packet was lost although queues are short, so a path may be dead.
  void Freeze(Time now);
  void Thaw() { frozen_until_.reset(); }
  // With one path for all packets, moves to another.
  void Move() {
    fixed_ = random_() % paths_;
    StartBurst();
  }

  uint16_t EntropyOf(Path path) const {
    return source_ports_.empty() ? base_ | path : source_ports_[path];
  }
  // For any other packet: `wanted` if we can send from that port.
  uint16_t EntropyLike(std::optional<uint16_t> wanted) {
    return wanted && source_ports_.empty() ? *wanted : Substitute(wanted);
  }

 private:
  static constexpr size_t kMostPaths = 256;

  Path Choose();
  Path Walk();
  Path WalkPastPenalties();
  std::optional<Path> Recycle();
  uint16_t Substitute(std::optional<uint16_t> wanted);

  const Paths scheme_;
  std::minstd_rand random_;
  const std::span<const uint16_t> source_ports_;
  const size_t paths_;
  const uint16_t base_;
  Path fixed_ = 0;
  std::optional<Path> burst_path_;

  size_t step_ = 0;
  Path key_ = 0;
  std::array<uint8_t, kMostPaths> penalties_{};

  // Paths that proved good. Those from `taken_` on have not been used again yet.
  std::array<Path, kMostPaths> good_{};
  size_t taken_ = 0;
  size_t added_ = 0;
  std::optional<Time> frozen_until_;
  int to_explore_ = 0;
};

}  // namespace weft
