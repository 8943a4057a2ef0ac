// An aggregator's slots, while all goes well.
#include "dataplane/collective/aggregation.h"

#include <algorithm>

#include "dataplane/base/status.h"
#include "dataplane/collective/post_chunk.h"

namespace weft {

absl::StatusOr<std::unique_ptr<Aggregation>> Aggregation::Create(const GroupPlan& plan,
                                                                 Endpoint& endpoint,
                                                                 BufferPool& pool,
                                                                 SecureDomain* domain) {
  const EndpointAddress own = endpoint.config().address;
  const bool is_leaf = std::ranges::count(plan.leaves, own) > 0;
  const std::vector<EndpointAddress>& fellows = is_leaf ? plan.leaves : plan.roots;
  const auto index = static_cast<uint32_t>(std::ranges::find(fellows, own) - fellows.begin());
  const Level level = is_leaf ? Level::kLeaf : plan.leaves.empty() ? Level::kAll : Level::kRoot;
  std::unique_ptr<Aggregation> aggregation(new Aggregation(plan, level, index, pool));
  WEFT_RETURN_IF_ERROR(aggregation->Connect(endpoint, domain));
  return aggregation;
}

Aggregation::Aggregation(const GroupPlan& plan, Level level, uint32_t index, BufferPool& pool)
    : plan_(plan),
      level_(level),
      index_(index),
      pool_(pool),
      combiner_(plan, level),
      slots_(plan.window),
      child_by_id_(plan.size(), UINT16_MAX),
      oldest_incomplete_(plan.first_chunk),
      oldest_slot_(plan.first_chunk % plan.window) {
  for (int64_t chunk = plan.first_chunk; chunk < plan.first_chunk + plan.window; ++chunk) {
    if (level != Level::kLeaf && plan.StripeOf(chunk % plan.window) != index) continue;
    slots_[chunk % plan.window].chunk = chunk;
    ++own_slots_;
  }
  FindOldest();
}

absl::Status Aggregation::Connect(Endpoint& endpoint, SecureDomain* domain) {
  ChannelOptions options = plan_.channel_options();
  options.tenant = {plan_.sdi, domain};
  const auto open = [&](EndpointAddress peer) -> absl::StatusOr<Channel> {
    if (std::optional<Channel> channel = endpoint.Open(peer, options)) return *std::move(channel);
    return absl::ResourceExhaustedError("the switch has no free connection to " + peer.ToString());
  };
  for (const uint32_t rank : plan_.FoldOrder()) {
    if (level_ == Level::kLeaf && plan_.branches[rank] != index_) continue;
    const uint32_t id = level_ == Level::kRoot ? plan_.branches[rank] : rank;
    if (children_.empty() || children_.back().id != id) {
      WEFT_ASSIGN_OR_RETURN(Channel channel,
                            open((level_ == Level::kRoot ? plan_.leaves : plan_.members)[id]));
      child_by_id_[id] = children_.size();
      children_.push_back({std::move(channel), id});
    }
    children_.back().ranks.set(rank);
  }
  cells_.resize(plan_.window * children_.size());
  payloads_.resize(children_.size());
  if (level_ != Level::kLeaf) return absl::OkStatus();
  reports_.resize(plan_.roots.size());
  for (const EndpointAddress root : plan_.roots) {
    WEFT_ASSIGN_OR_RETURN(Channel channel, open(root));
    parents_.push_back(std::move(channel));
  }
  return absl::OkStatus();
}

Verdict Aggregation::OnChunk(Time now, const ChunkHeader& chunk, const Delivery& delivery) {
  if (chunk.job_id != plan_.job_id) return Verdict::Refuse(Drop::kNotMember);
  if (chunk.leg == Leg::kUp) return OnContribution(now, chunk, delivery);
  if (chunk.leg == Leg::kDown && level_ == Level::kLeaf) return OnTotal(now, chunk, delivery);
  return Verdict::Refuse(Drop::kBadChunk);
}

Verdict Aggregation::OnContribution(Time now, const ChunkHeader& chunk, const Delivery& delivery) {
  const size_t index = chunk.child < child_by_id_.size() ? child_by_id_[chunk.child] : SIZE_MAX;
  if (index >= children_.size() || children_[index].channel.peer() != delivery.from)
    return Verdict::Refuse(Drop::kNotMember);
  Child& child = children_[index];
  resent_contributions_ += delivery.resent ? 1 : 0;
  if (expired_) return Verdict::Discard(Drop::kGroupEnded);
  const bool is_fault = chunk.signature.collective == Collective::kFault;
  if (is_fault ? level_ != Level::kRoot || !ParseFault(delivery.payload)
               : !combiner_.Admits(chunk.signature, delivery.payload.size(), child.ranks)) {
    return Verdict::Refuse(Drop::kBadChunk);
  }
  const int64_t number = chunk.NumberNear(oldest_incomplete_);
  if (number < oldest_incomplete_) return Verdict::Discard(Drop::kStaleChunk);
  if (number >= oldest_incomplete_ + plan_.window) return Verdict::Refuse(Drop::kEarlyChunk);
  Slot& slot = slots_[number % plan_.window];
  if (slot.chunk == kAnotherStripes) return Verdict::Refuse(Drop::kBadChunk);
  if (slot.chunk != number || slot.arrived[index]) return Verdict::Discard(Drop::kStaleChunk);

  Cell& cell = CellsOf(slot)[index];
  if (cell.result_message && !child.channel.Acknowledge(now, *cell.result_message)) {
    return Verdict::Refuse(Drop::kEarlyChunk);
  }
  Packet output;
  if (slot.arrivals + 1 == children_.size()) {
    // Never the old buffer again: a NIC may still be reading it.
    slot.output.Reset();
    output = pool_.Allocate();
    if (!output) return Verdict::Refuse(Drop::kNoBuffer);
  }
  cell.packet = std::move(delivery.packet);
  cell.payload = delivery.payload;
  cell.call = Pack(chunk.signature, 0);
  cell.share = Share::Unpacked(chunk.detail);
  slot.arrived[index] = true;
  if (slot.arrivals++ == 0) slot.first_arrival = now;
  if (output) {
    Complete(slot, std::move(output));
  } else if (is_fault && FaultIn(cell)->kind == Fault::Kind::kDeadline) {
    Inquire(now, slot);
  }
  return Verdict::Store();
}

void Aggregation::Complete(Slot& slot, Packet output) {
  const std::span<Cell> cells(CellsOf(slot), children_.size());
  bool agreed = true;
  for (size_t child = 0; child < cells.size(); ++child) {
    agreed &= Agree(cells[child], cells[0]);
    payloads_[child] = cells[child].payload;
  }
  if (inquiry_ && inquiry_->slot == IndexOf(slot)) inquiry_.reset();
  Signature signature = cells[0].signature();
  if (agreed) {
    output.Narrow(0, combiner_.Combine(signature, payloads_, output.bytes().data()));
    chunks_reduced_ += level_ != Level::kLeaf ? 1 : 0;
  } else {
    // It takes the place of this one result, so that earlier calls still finish.
    signature = {.collective = Collective::kFault};
    output.Narrow(0, Fault::kBytes);
    WriteFault(FindFault(slot), output.bytes());
  }
  slot.output = std::move(output);
  level_ == Level::kLeaf ? SendUp(slot, signature) : SendDown(slot, signature);
  for (Cell& cell : cells) cell.packet.Reset();
}

void Aggregation::SendUp(Slot& slot, const Signature& signature) {
  ChunkHeader header = HeaderOf(index_, slot.chunk, signature, Leg::kUp);
  const auto wants_none = [](const Cell& cell) { return cell.share == Share::None(); };
  if (std::all_of(CellsOf(slot), CellsOf(slot) + children_.size(), wants_none))
    header.detail = Share::None().Packed();
  slot.partial_message = PostChunk(ParentOf(slot), header, slot.output.bytes());
}

Verdict Aggregation::OnTotal(Time now, const ChunkHeader& chunk, const Delivery& delivery) {
  const int64_t number = chunk.NumberNear(oldest_incomplete_);
  if (number < oldest_incomplete_) return Verdict::Discard(Drop::kStaleChunk);
  Slot& slot = slots_[number % plan_.window];
  if (chunk.child != index_ || ParentOf(slot).peer() != delivery.from)
    return Verdict::Refuse(Drop::kNotMember);
  if (number != slot.chunk) {
    return number < slot.chunk ? Verdict::Discard(Drop::kStaleChunk)
                               : Verdict::Refuse(Drop::kEarlyChunk);
  }
  const bool full = slot.arrivals == children_.size();
  if (chunk.signature.collective == Collective::kFault) {
    if (delivery.payload.empty()) {
      if (!full) Expire(slot);
      return Verdict::Store();
    }
    const Parsed<Fault> fault = ParseFault(delivery.payload);
    if (!fault) return Verdict::Refuse(*fault.drop());
    if (fault->kind == Fault::Kind::kDeadline) {
      Announce(number, *fault);
      return Verdict::Store();
    }
  }
  if (delivery.payload.size() > plan_.chunk_bytes) return Verdict::Refuse(Drop::kBadChunk);
  if (!full || !slot.partial_message || !ParentOf(slot).Acknowledge(now, *slot.partial_message))
    return Verdict::Refuse(Drop::kEarlyChunk);
  slot.output.Reset();
  slot.output = pool_.Allocate();
  if (!slot.output) return Verdict::Refuse(Drop::kNoBuffer);
  slot.output.Narrow(0, delivery.payload.size());
  CopyBytes(delivery.payload, slot.output.bytes().data());
  SendDown(slot, chunk.signature);
  return Verdict::Store();
}

void Aggregation::SendDown(Slot& slot, const Signature& signature) {
  const Bytes result = slot.output.bytes();
  const bool is_fault = signature.collective == Collective::kFault;
  std::optional<PayloadCrc> crc;
  Cell* cell = CellsOf(slot);
  for (Child& child : children_) {
    const ChunkHeader header = HeaderOf(child.id, slot.chunk, signature, Leg::kDown);
    if (cell->share == Share() || is_fault) {
      if (!crc && !child.channel.sealed()) crc = PayloadCrc::Of(result);
      cell->result_message = PostChunk(child.channel, header, result, &slot.output, crc);
    } else {
      cell->result_message = PostChunk(child.channel, header, cell->share.Of(result));
    }
    ++cell;
  }
  slot.chunk += plan_.window;
  slot.arrived.reset();
  slot.arrivals = 0;
  FindOldest();
}

void Aggregation::FindOldest() {
  while (slots_[oldest_slot_].chunk != oldest_incomplete_) {
    ++oldest_incomplete_;
    if (++oldest_slot_ == slots_.size()) oldest_slot_ = 0;
  }
}

}  // namespace weft
