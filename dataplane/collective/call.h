#pragma once

#include "dataplane/collective/group_plan.h"

namespace weft {

// As weft.h has it. A type or an operator that the collective does not take is 0.
struct Call {
  Collective collective = Collective::kBarrier;
  DataType type{};
  ReduceOp op{};
  uint64_t count = 0;
  const void* in = nullptr;
  void* out = nullptr;
  uint32_t root = 0;

  size_t element_bytes() const {
    return InfoOf(collective)->reduces ? ElementBytes(type, op) : InfoOf(type)->bytes;
  }
  // Of `count` elements.
  size_t block_bytes() const { return count * element_bytes(); }
  // What it reads and writes on that rank.
  Bytes Input(uint32_t rank, uint32_t size) const;
  MutableBytes Output(uint32_t rank, uint32_t size) const;
};

bool Overlap(Bytes a, Bytes b);
// FinishStreaming must follow the last.
void WriteOutput(Bytes from, MutableBytes out, size_t offset);

// How one rank's call is cut into chunks, which count from 0 here. Every rank gives something for
// every chunk and gets something back, if need be nothing.
class Cut {
 public:
  Cut(const Call& call, const GroupPlan& plan, uint32_t rank);

  // Even an empty call has one, so that a disagreement about it is found.
  int64_t chunks() const { return chunks_; }
  Bytes in() const { return in_; }
  MutableBytes out() const { return out_; }
  // Whether a result takes the place of its contribution.
  bool destroys_input() const { return destroys_input_; }

  Bytes Contribution(int64_t chunk) const {
    return gives_ ? in_.subspan(Begin(chunk), End(chunk) - Begin(chunk)) : Bytes();
  }
  Share ShareOf(int64_t chunk) const;
  size_t ResultBytes(int64_t chunk) const;
  // `fold_order` is the plan's.
  void Place(int64_t chunk, Bytes result, std::span<const uint32_t> fold_order) const;

 private:
  // Places in the vector that is cut.
  size_t Begin(int64_t chunk) const { return chunk * step_; }
  size_t End(int64_t chunk) const { return std::min(Begin(chunk) + step_, length_); }
  size_t Kept(size_t place) const { return std::clamp(place, keep_from_, keep_to_); }

  Bytes in_;
  MutableBytes out_;
  size_t length_ = 0;
  size_t step_ = 0;
  int64_t chunks_ = 1;
  // The part of the result that this rank takes.
  size_t keep_from_ = 0;
  size_t keep_to_ = 0;
  size_t parts_ = 1;  // In an all-gather, a result has one from each rank.
  bool gives_ = true;
  bool copies_own_ = false;  // The root of a broadcast needs nothing back.
  bool destroys_input_ = false;
};

}  // namespace weft
