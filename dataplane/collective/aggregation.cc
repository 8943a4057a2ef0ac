#include "dataplane/collective/aggregation.h"

#include <algorithm>

#include "dataplane/collective/fold.h"

namespace weft {
namespace {

template <typename Cell>
bool Agree(const Cell& a, const Cell& b) {
  return a.signature == b.signature && a.payload.size() == b.payload.size();
}

}  // namespace

Aggregation::Aggregation(const GroupPlan& plan, std::vector<Channel> children, BufferPool& pool)
    : plan_(plan),
      pool_(pool),
      slots_(plan.window),
      cells_(plan.window * children.size()),
      inputs_(children.size()),
      oldest_incomplete_(plan.first_chunk),
      children_(std::move(children)) {
  for (int64_t chunk = plan.first_chunk; chunk < plan.first_chunk + plan.window; ++chunk) {
    slots_[SlotIndex(chunk)].chunk = chunk;
  }
}

Verdict Aggregation::OnChunk(Time now, const ChunkHeader& chunk, const Delivery& delivery) {
  if (chunk.job_id != plan_.job_id || chunk.child >= children_.size() ||
      children_[chunk.child].peer() != delivery.from) {
    return Verdict::Refuse(Drop::kNotMember);
  }
  resent_contributions_ += delivery.resent ? 1 : 0;
  if (failed_) return Verdict::Discard(Drop::kGroupEnded);
  if (!IsWellFormed(chunk.signature, delivery.payload.size())) {
    return Verdict::Refuse(Drop::kBadChunk);
  }
  const int64_t number = chunk.NumberNear(oldest_incomplete_);
  if (number < oldest_incomplete_) return Verdict::Discard(Drop::kStaleChunk);
  if (number >= oldest_incomplete_ + plan_.window) return Verdict::Refuse(Drop::kEarlyChunk);
  Slot& slot = slots_[SlotIndex(number)];
  if (slot.chunk != number || slot.arrived[chunk.child]) return Verdict::Discard(Drop::kStaleChunk);

  Cell& cell = CellsOf(number)[chunk.child];
  if (cell.result_message && !children_[chunk.child].Acknowledge(now, *cell.result_message)) {
    return Verdict::Refuse(Drop::kEarlyChunk);
  }
  Packet result;
  if (slot.arrivals + 1 == children_.size()) {
    // Never the old buffer again: a NIC may still be reading it.
    slot.result.Reset();
    result = pool_.Allocate();
    if (!result) return Verdict::Refuse(Drop::kNoBuffer);
  }
  cell.packet = std::move(delivery.packet);
  cell.payload = delivery.payload;
  cell.signature = chunk.signature;
  slot.arrived[chunk.child] = true;
  if (slot.arrivals++ == 0) slot.first_arrival = now;
  if (result) Complete(slot, std::move(result));
  return Verdict::Store();
}

bool Aggregation::IsWellFormed(const Signature& signature, size_t payload_bytes) const {
  if (signature.collective == Collective::kBarrier) return payload_bytes == 0;
  const DataTypeInfo* type = InfoOf(signature.type);
  return signature.collective == Collective::kAllReduce && type != nullptr &&
         InfoOf(signature.op) != nullptr && payload_bytes <= plan_.chunk_bytes &&
         payload_bytes % type->bytes == 0;
}

void Aggregation::Complete(Slot& slot, Packet result) {
  const std::span<Cell> cells = CellsOf(slot.chunk);
  for (size_t child = 0; child < cells.size(); ++child) {
    if (!Agree(cells[child], cells[0])) return Fail(slot.chunk, FindMismatch(cells));
    inputs_[child] = cells[child].payload.data();
  }
  const Signature& signature = cells[0].signature;
  slot.result = std::move(result);
  slot.result.Narrow(0, cells[0].payload.size());
  const MutableBytes out = slot.result.bytes();
  if (!out.empty()) Fold(signature.type, signature.op, inputs_, out);

  Message message{
      ToRequest({plan_.job_id, plan_.cid, 0, static_cast<uint32_t>(slot.chunk), signature},
                out.size()),
      {out, &slot.result, children_[0].sealed() ? std::nullopt : PayloadCrc::Of(out)}};
  for (size_t child = 0; child < cells.size(); ++child) {
    std::get<SesRequest>(message.header).initiator = child;
    cells[child].result_message = children_[child].Post(message);
    cells[child].packet.Reset();
  }
  slot.chunk += plan_.window;
  slot.arrived.reset();
  slot.arrivals = 0;
  ++chunks_reduced_;
  while (slots_[SlotIndex(oldest_incomplete_)].chunk != oldest_incomplete_) ++oldest_incomplete_;
}

// Blames those outside the largest party, which is the rank that a person would look at first.
Fault Aggregation::FindMismatch(std::span<const Cell> cells) {
  size_t usual = 0;
  ptrdiff_t most = 0;
  for (size_t child = 0; child < cells.size(); ++child) {
    const auto party = std::count_if(cells.begin(), cells.end(),
                                     [&](const Cell& cell) { return Agree(cell, cells[child]); });
    if (party > most) std::tie(usual, most) = std::pair(child, party);
  }
  Fault fault{.kind = Fault::Kind::kMismatch,
              .usual_rank = static_cast<uint16_t>(usual),
              .usual = cells[usual].signature};
  for (size_t child = cells.size(); child-- > 0;) {
    fault.ranks[child] = !Agree(cells[child], cells[usual]);
    if (fault.ranks[child]) fault.odd = cells[child].signature;
  }
  return fault;
}

Fault Aggregation::FindMissing(const Slot& slot) const {
  Fault fault{.kind = Fault::Kind::kDeadline};
  for (size_t child = children_.size(); child-- > 0;) {
    fault.ranks[child] = !slot.arrived[child];
    if (slot.arrived[child]) fault.usual_rank = child;
  }
  fault.usual = cells_[SlotIndex(slot.chunk) * children_.size() + fault.usual_rank].signature;
  return fault;
}

void Aggregation::OnTime(Time now) {
  if (now < NextDeadline()) return;
  const Slot& slot = slots_[SlotIndex(oldest_incomplete_)];
  Fail(slot.chunk, FindMissing(slot));
}

GroupUsage Aggregation::Usage() const {
  GroupUsage usage{plan_.cid, chunks_reduced_, resent_contributions_};
  for (const Channel& child : children_) usage.retransmissions += child.retransmissions();
  for (uint32_t ahead = 0; ahead < plan_.window && !failed_; ++ahead) {
    const Slot& slot = slots_[SlotIndex(oldest_incomplete_ + ahead)];
    if (slot.arrivals == 0) continue;
    const Fault missing = FindMissing(slot);
    usage.missing_ranks = missing.ranks;
    usage.waiting_since = slot.first_arrival;
    usage.call = missing.usual;
    break;
  }
  return usage;
}

Time Aggregation::NextDeadline() const {
  const Slot& slot = slots_[SlotIndex(oldest_incomplete_)];
  return failed_ || slot.arrivals == 0 ? kNever : slot.first_arrival + plan_.deadline;
}

// Earlier results stay, so that a child that is behind still finishes the call that it is in.
void Aggregation::Fail(int64_t chunk, const Fault& fault) {
  failed_ = true;
  WriteFault(fault, fault_);
  for (Cell& cell : cells_) cell.packet.Reset();
  for (uint32_t child = 0; child < children_.size(); ++child) {
    const ChunkHeader header{plan_.job_id,
                             plan_.cid,
                             child,
                             static_cast<uint32_t>(chunk),
                             {.collective = Collective::kFault}};
    children_[child].Post({ToRequest(header, fault_.size()), {fault_}});
  }
}

}  // namespace weft
