#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "dataplane/collective/combiner.h"
#include "dataplane/transport/endpoint.h"
#include "proto/fault.h"

namespace weft {

struct GroupUsage {
  uint32_t cid = 0;
  uint64_t chunks_reduced = 0;
  uint64_t retransmissions = 0;  // Of what it sent, and of the contributions that arrived.
  // Of the oldest chunk that it has from some ranks and not from others, if there is one.
  RankSet missing_ranks;
  Time waiting_since;
  Signature call;
};

// One aggregator of one group: the root of a stripe, or the leaf of a branch.
//
// Chunk n uses slot n mod W. Its contributions wait there, in their receive buffers, until the
// arrival bitmap is full, and are then combined. A root sends that to every child. A leaf sends it
// to the slot's root, and passes on what comes back. The slot keeps the result until all children
// have contributed chunk n + W, which proves that they hold it.
class Aggregation {
 public:
  // `plan` is sound, and names the endpoint as a leaf or a root. `pool` provides the buffers for
  // results. It, and `domain` if the traffic is sealed, must outlive the aggregation.
  static absl::StatusOr<std::unique_ptr<Aggregation>> Create(const GroupPlan& plan,
                                                             Endpoint& endpoint, BufferPool& pool,
                                                             SecureDomain* domain);

  Verdict OnChunk(Time now, const ChunkHeader& chunk, const Delivery& delivery);
  // Ends the group if a chunk has waited past the deadline.
  void OnTime(Time now);
  Time NextDeadline() const {
    if (expired_) return kNever;
    if (inquiry_) return inquiry_->ends_at;
    const Slot& slot = slots_[oldest_slot_];
    const bool waits = slot.arrivals > 0 && slot.arrivals < children_.size();
    return waits ? slot.first_arrival + plan_.deadline : kNever;
  }

  GroupUsage Usage() const;
  size_t slots() const { return own_slots_; }
  size_t buffers() const { return own_slots_ * (children_.size() + 1); }
  uint64_t chunks_reduced() const { return chunks_reduced_; }

 private:
  using Level = Combiner::Level;
  using FaultBytes = std::array<uint8_t, Fault::kBytes>;
  static constexpr int64_t kAnotherStripes = -1;

  struct Child {
    Channel channel;
    uint32_t id = 0;  // Its rank or its branch.
    RankSet ranks;
  };
  struct Slot {
    int64_t chunk = kAnotherStripes;
    std::bitset<kMaxFanIn> arrived;
    size_t arrivals = 0;
    Time first_arrival;
    Packet output;  // The result of chunk - W or, once a leaf's bitmap is full, its partial.
    MaybeMessageId partial_message;
  };
  // One child's part of a slot.
  struct Cell {
    Packet packet;
    Bytes payload;
    SignatureWords call;
    Share share;
    MaybeMessageId result_message;

    Signature signature() const { return Unpack(call); }
  };
  struct Inquiry {
    size_t slot = 0;
    Time ends_at;
  };

  Aggregation(const GroupPlan& plan, Level level, uint32_t index, BufferPool& pool);
  absl::Status Connect(Endpoint& endpoint, SecureDomain* domain);

  size_t IndexOf(const Slot& slot) const { return &slot - slots_.data(); }
  Cell* CellsOf(const Slot& slot) { return &cells_[IndexOf(slot) * children_.size()]; }
  const Cell* CellsOf(const Slot& slot) const { return &cells_[IndexOf(slot) * children_.size()]; }
  Channel& ParentOf(const Slot& slot) { return parents_[plan_.StripeOf(IndexOf(slot))]; }
  ChunkHeader HeaderOf(uint32_t child, int64_t chunk, const Signature& signature, Leg leg) const {
    return {plan_.job_id, plan_.cid, child, static_cast<uint32_t>(chunk), signature, leg};
  }

  // aggregation.cc
  Verdict OnContribution(Time now, const ChunkHeader& chunk, const Delivery& delivery);
  Verdict OnTotal(Time now, const ChunkHeader& chunk, const Delivery& delivery);
  void Complete(Slot& slot, Packet output);
  void SendUp(Slot& slot, const Signature& signature);
  void SendDown(Slot& slot, const Signature& signature);
  void FindOldest();

  // aggregation_faults.cc
  static bool Agree(const Cell& a, const Cell& b) {
    const Collective collective = a.signature().collective;
    return a.call == b.call && collective != Collective::kFault &&
           (a.payload.size() == b.payload.size() || !InfoOf(collective)->reduces);
  }
  // What a leaf sent in place of a partial.
  static std::optional<Fault> FaultIn(const Cell& cell);
  // For a full slot whose cells do not agree.
  Fault FindFault(const Slot& slot) const;
  Fault FindMissing(const Slot& slot) const;
  void Inquire(Time now, const Slot& slot);
  void Expire(Slot& slot);
  void Announce(int64_t chunk, const Fault& fault);

  const GroupPlan plan_;
  const Level level_;
  const uint32_t index_;  // Its branch or its stripe.
  BufferPool& pool_;
  Combiner combiner_;
  std::vector<Slot> slots_;
  size_t own_slots_ = 0;
  std::vector<Cell> cells_;
  std::vector<Bytes> payloads_;
  std::vector<uint16_t> child_by_id_;
  int64_t oldest_incomplete_;
  size_t oldest_slot_;
  uint64_t chunks_reduced_ = 0;
  uint64_t resent_contributions_ = 0;

  std::optional<Inquiry> inquiry_;
  bool expired_ = false;
  bool announced_ = false;
  std::vector<std::optional<FaultBytes>> reports_;  // By stripe, in a leaf.
  FaultBytes verdict_{};
  // Last, because their messages point into the members above.
  std::vector<Child> children_;
  std::vector<Channel> parents_;  // By stripe, in a leaf.
};

}  // namespace weft
