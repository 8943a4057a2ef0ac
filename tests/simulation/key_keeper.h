#pragma once

#include <gtest/gtest.h>

#include <set>

#include "tests/simulation/network.h"
#include "tests/support/sealed_frames.h"

namespace weft::test {

// Stands in for the controller: it rotates the keys of one domain, a holder at a time. Now and then
// it goes on without the first holder, which gets its keys late.
class KeyKeeper {
 public:
  using Holder = std::function<void(const DomainKeys&)>;

  KeyKeeper(Network& network, uint32_t sdi) : network_(network), sdi_(sdi) {}

  void Add(Holder holder) { holders_.emplace_back(std::move(holder))(KeysAt(sdi_, step_)); }

  // Keys change for at most `steps` steps, up to `pause` apart. Returns whether `done` came true.
  bool RunUntil(const std::function<bool()>& done, uint32_t steps, Duration pause) {
    for (uint32_t left = steps; left > 0 && !done(); --left) {
      ++step_;
      for (size_t i = step_ % 20 >= 15 ? 1 : 0; i < holders_.size(); ++i) {
        holders_[i](KeysAt(sdi_, step_));
        network_.RunUntil(done, network_.UpTo(pause / holders_.size()));
      }
    }
    holders_[0](KeysAt(sdi_, step_));
    return network_.RunUntil(done);
  }

 private:
  Network& network_;
  const uint32_t sdi_;
  uint32_t step_ = 0;
  std::vector<Holder> holders_;
};

// Fails the test if a frame repeats another's nonce, under whichever key.
class NonceWatch {
 public:
  explicit NonceWatch(Network& network) {
    network.tap = [this](const Wire& wire) {
      if (const std::optional<TssHeader> header = TssIn(wire)) {
        EXPECT_TRUE(seen_.emplace(header->ssi, header->tsc()).second);
      }
      return true;
    };
  }
  size_t sealed_frames() const { return seen_.size(); }

 private:
  std::set<std::pair<std::optional<uint32_t>, uint64_t>> seen_;
};

}  // namespace weft::test
