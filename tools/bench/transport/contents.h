#pragma once

#include <algorithm>

#include "proto/bytes.h"
#include "tools/bench/transport/trial.h"

namespace weft::bench::transport {

// The bytes of one flow's messages, worked out with no code of the product's.
//
// Every 8-byte word depends on the trial, the flow, the slot and its position. The stamps, which
// are the first word of each packet and the message's last, also depend on the sequence number. So
// a timed loop that touches only stamps still sees a packet that is missing, stale or misplaced.
class Contents {
 public:
  Contents(const Trial& trial, Flow flow);

  void Fill(uint64_t sequence, MutableBytes message) const;
  // Turns an earlier message of the same slot into this one.
  void Stamp(uint64_t sequence, MutableBytes message) const;
  // Makes every byte of its stamps wrong.
  void Spoil(uint64_t sequence, MutableBytes message) const;

  // A message of under 8 bytes holds only the bits of sequence_mask().
  uint64_t SequenceOf(Bytes message) const;
  uint64_t sequence_mask() const { return sequence_mask_; }

  size_t stamps() const { return stamps_; }
  // The first stamp from `stamp` on that is wrong, or stamps().
  size_t FindWrongStamp(uint64_t sequence, Bytes message, size_t stamp = 0) const;
  bool StampsAreRight(uint64_t sequence, Bytes message) const {
    return FindWrongStamp(sequence, message) == stamps_;
  }
  bool IsRight(uint64_t sequence, Bytes message) const;

 private:
  size_t WordOfStamp(size_t stamp) const { return std::min(stamp * stride_words_, words_ - 1); }
  uint64_t StampValue(uint64_t sequence, size_t word) const;
  uint64_t Noise(size_t word) const;

  uint64_t seed_;
  uint64_t slots_;
  bool same_each_time_;
  size_t words_;
  size_t stride_words_;
  size_t stamps_;
  uint64_t sequence_mask_;
};

}  // namespace weft::bench::transport
