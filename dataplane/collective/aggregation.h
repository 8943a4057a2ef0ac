#pragma once

#include <bitset>
#include <vector>

#include "dataplane/collective/group_plan.h"
#include "dataplane/transport/endpoint.h"
#include "proto/fault.h"

namespace weft {

struct GroupUsage {
  uint32_t cid = 0;
  uint64_t chunks_reduced = 0;
  uint64_t retransmissions = 0;  // Of its results, and of the contributions that arrived.
  // Of the oldest chunk that some ranks have sent and others have not, if there is one.
  std::bitset<kMaxFanIn> missing_ranks;
  Time waiting_since;
  Signature call;
};

// The aggregator's state for one group. Child i is rank i.
//
// Chunk n uses slot n mod W. Its contributions wait there, in their receive buffers, until the
// arrival bitmap is full; then they are folded in rank order and the result goes to every child.
// The slot keeps that result until all children have contributed chunk n + W, which proves that
// they hold it.
class Aggregation {
 public:
  // `pool` provides the buffers for results.
  Aggregation(const GroupPlan& plan, std::vector<Channel> children, BufferPool& pool);

  Verdict OnChunk(Time now, const ChunkHeader& chunk, const Delivery& delivery);
  // Ends the group if a chunk has waited past the deadline.
  void OnTime(Time now);
  Time NextDeadline() const;

  GroupUsage Usage() const;
  size_t buffers() const { return cells_.size() + slots_.size(); }
  const GroupPlan& plan() const { return plan_; }
  uint64_t chunks_reduced() const { return chunks_reduced_; }

 private:
  struct Slot {
    int64_t chunk = 0;
    std::bitset<kMaxFanIn> arrived;
    size_t arrivals = 0;
    Time first_arrival;
    Packet result;  // Of chunk - W.
  };
  // One child's part of a slot.
  struct Cell {
    Packet packet;
    Bytes payload;
    Signature signature;
    MaybeMessageId result_message;
  };

  size_t SlotIndex(int64_t chunk) const { return chunk % plan_.window; }
  std::span<Cell> CellsOf(int64_t chunk) {
    return std::span(cells_).subspan(SlotIndex(chunk) * children_.size(), children_.size());
  }
  bool IsWellFormed(const Signature& signature, size_t payload_bytes) const;
  void Complete(Slot& slot, Packet result);
  void Fail(int64_t chunk, const Fault& fault);
  // Who a slot that has some of its contributions is waiting for.
  Fault FindMissing(const Slot& slot) const;
  static Fault FindMismatch(std::span<const Cell> cells);

  const GroupPlan plan_;
  BufferPool& pool_;
  std::vector<Slot> slots_;
  std::vector<Cell> cells_;
  std::vector<const uint8_t*> inputs_;
  int64_t oldest_incomplete_;
  uint64_t chunks_reduced_ = 0;
  uint64_t resent_contributions_ = 0;
  bool failed_ = false;
  std::array<uint8_t, Fault::kBytes> fault_{};
  std::vector<Channel> children_;  // Last, because their messages point into the members above.
};

}  // namespace weft
