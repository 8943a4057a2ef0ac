#pragma once

#include <cstdint>
#include <random>

namespace weft {

// The faults of a modelled link: seeded, independent loss of frames.
class LinkModel {
 public:
  LinkModel(double loss, uint64_t seed) : random_(seed), loses_(loss) {}

  bool LosesNext() { return loses_.p() > 0 && loses_(random_); }

 private:
  std::mt19937_64 random_;
  std::bernoulli_distribution loses_;
};

}  // namespace weft
