#pragma once

#include <vector>

#include "tools/bench/transport/trial.h"

namespace weft::bench::transport {

// Holds the sequence numbers that arrive on one flow to the promise of its mode: exactly once, also
// in order, or at most once. Its memory does not grow with the run.
class Ledger {
 public:
  // Sequence numbers come with only the bits of `mask`.
  explicit Ledger(Mode mode, uint64_t mask = UINT64_MAX);

  void Record(uint64_t sequence);
  // How many broke the promise, given that those from 0 to `posted` - 1 were sent.
  uint64_t CountWrong(uint64_t posted) const;

 private:
  // The sequence numbers that share their low bits.
  struct Bucket {
    uint64_t arrivals = 0;
    uint64_t latest = 0;
  };

  Mode mode_;
  uint64_t mask_;
  std::vector<Bucket> buckets_;
  uint64_t next_in_order_ = 0;
  uint64_t out_of_order_ = 0;
  uint64_t repeats_ = 0;
};

}  // namespace weft::bench::transport
