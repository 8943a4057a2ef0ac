#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>

namespace weft {

// Chooses the entropy value, and with it the path, of each packet to one peer. It sprays
// obliviously: each round uses every value once, in a fresh order.
class Sprayer {
 public:
  // See TransportConfig::source_ports, which must outlive the sprayer.
  Sprayer(uint64_t seed, std::span<const uint16_t> source_ports)
      : random_(seed), source_ports_(source_ports), base_(kDynamicPorts | (random_() & 0x3f00)) {}

  void StartBurst() {
    if (!source_ports_.empty()) step_ = (step_ + 1) % source_ports_.size();
  }

  uint16_t Next(std::optional<uint16_t> echo) {
    if (!source_ports_.empty()) return source_ports_[step_];
    if (echo) return *echo;
    if (step_ % kValues == 0) key_ = random_() % kValues;
    return base_ | ((step_++ % kValues) ^ key_);
  }

 private:
  static constexpr uint16_t kDynamicPorts = 0xc000;
  static constexpr size_t kValues = 256;

  std::minstd_rand random_;
  std::span<const uint16_t> source_ports_;
  uint16_t base_;
  uint16_t key_ = 0;
  size_t step_ = 0;
};

}  // namespace weft
