#pragma once

#include "tools/bench/pattern.h"
#include "tools/bench/trial.h"

namespace weft::bench {

// One rank's input and output in one call of a trial, and what they must hold. In place, the
// shorter of the two is this rank's block of the longer, as in nccl-tests.
class Buffers {
 public:
  Buffers(const Trial& trial, int rank);
  Buffers(Buffers&&) = default;

  MutableBytes in() const { return in_; }
  MutableBytes out() const { return out_; }

  // Also spoils the output, so that no earlier result can pass for the next.
  void Fill(const Pattern& pattern);
  // Of the output's elements.
  uint64_t CountWrong(const Pattern& pattern) const;

 private:
  // How many elements of `copy` differ from the input of `source`, from its element `first` on.
  uint64_t CountMiscopied(const Pattern& pattern, int source, size_t first, Bytes copy) const;

  Trial trial_;
  int rank_;
  std::vector<uint8_t> storage_;
  std::vector<uint8_t> separate_output_;
  MutableBytes in_;
  MutableBytes out_;
};

}  // namespace weft::bench
