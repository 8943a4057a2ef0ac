// How an aggregator finds the ranks that disagree or are missing.
//
// Only a leaf knows which of its ranks is late. So at the deadline a root sends its silent leaves an
// empty fault, and they answer with a full one in place of their partials.
#include <algorithm>

#include "dataplane/collective/aggregation.h"

namespace weft {
namespace {

// After it, all the ranks of a leaf that has not answered count as missing.
constexpr Duration kInquiryTime = std::chrono::milliseconds(500);
constexpr Signature kFault{.collective = Collective::kFault};

}  // namespace

std::optional<Fault> Aggregation::FaultIn(const Cell& cell) {
  if (cell.signature.collective != Collective::kFault) return std::nullopt;
  const Parsed<Fault> fault = ParseFault(cell.payload);
  return fault ? *fault : Fault();
}

Fault Aggregation::FindFault(const Slot& slot) const {
  const Fault missing = FindMissing(slot);
  if (missing.ranks.any()) return missing;
  const std::span cells(CellsOf(slot), children_.size());
  for (size_t child = 0; child < cells.size(); ++child) {
    std::optional<Fault> fault = FaultIn(cells[child]);
    if (!fault) continue;
    // The few in that branch may be the many in the group.
    const auto count = [&](const Signature& call) {
      return std::ranges::count(cells, call, &Cell::signature);
    };
    const RankSet others = children_[child].ranks & ~fault->ranks;
    if (count(fault->odd) <= count(fault->usual) || others.none()) return *fault;
    return {Fault::Kind::kMismatch, others, static_cast<uint16_t>(Lowest(fault->ranks)), fault->odd,
            fault->usual};
  }
  return FindMismatch(slot);
}

// Blames those outside the largest party, which is the rank that a person would look at first.
Fault Aggregation::FindMismatch(const Slot& slot) const {
  const Cell* cells = CellsOf(slot);
  const auto party_of = [&](size_t child) {
    RankSet party;
    for (size_t other = 0; other < children_.size(); ++other) {
      if (Agree(cells[other], cells[child])) party |= children_[other].ranks;
    }
    return party;
  };
  Fault fault{.kind = Fault::Kind::kMismatch};
  RankSet largest;
  for (size_t child = 0; child < children_.size(); ++child) {
    fault.ranks |= children_[child].ranks;
    if (const RankSet party = party_of(child); party.count() > largest.count())
      std::tie(largest, fault.usual) = std::pair(party, cells[child].signature);
  }
  fault.usual_rank = Lowest(largest);
  fault.ranks &= ~largest;
  for (size_t child = 0; child < children_.size(); ++child) {
    if (children_[child].ranks[Lowest(fault.ranks)]) fault.odd = cells[child].signature;
  }
  return fault;
}

Fault Aggregation::FindMissing(const Slot& slot) const {
  Fault fault{.kind = Fault::Kind::kDeadline};
  for (size_t child = children_.size(); child-- > 0;) {
    RankSet present = slot.arrived[child] ? children_[child].ranks : RankSet();
    const Cell& cell = CellsOf(slot)[child];
    const std::optional<Fault> report = present.any() ? FaultIn(cell) : std::nullopt;
    if (report && report->kind == Fault::Kind::kDeadline) present &= ~report->ranks;
    fault.ranks |= children_[child].ranks & ~present;
    if (present.none()) continue;
    fault.usual_rank = Lowest(present);
    fault.usual = report ? report->usual : cell.signature;
  }
  return fault;
}

void Aggregation::OnTime(Time now) {
  if (now < NextDeadline()) return;
  if (level_ == Level::kRoot && !inquiry_) return Inquire(now, slots_[oldest_slot_]);
  Expire(slots_[inquiry_ ? inquiry_->slot : oldest_slot_]);
}

void Aggregation::Inquire(Time now, const Slot& slot) {
  if (inquiry_) return;
  inquiry_ = {IndexOf(slot), now + kInquiryTime};
  for (size_t child = 0; child < children_.size(); ++child) {
    if (slot.arrived[child]) continue;
    Message message = MessageOf(slot.chunk, kFault, Leg::kDown, {});
    std::get<SesRequest>(message.header).initiator = children_[child].id;
    children_[child].channel.Post(message);
  }
}

// Earlier results stay, so that a child that is behind still finishes the call that it is in.
void Aggregation::Expire(Slot& slot) {
  if (expired_) return;
  const Fault missing = FindMissing(slot);
  if (level_ != Level::kLeaf) return Announce(slot.chunk, missing);
  expired_ = true;
  WriteFault(missing, report_);
  ParentOf(slot).Post(MessageOf(slot.chunk, kFault, Leg::kUp, {report_}));
}

void Aggregation::Announce(int64_t chunk, const Fault& fault) {
  if (std::exchange(announced_, true)) return;
  expired_ = true;
  WriteFault(fault, verdict_);
  for (Cell& cell : cells_) cell.packet.Reset();
  Message message = MessageOf(chunk, kFault, Leg::kDown, {verdict_});
  for (Child& child : children_) {
    std::get<SesRequest>(message.header).initiator = child.id;
    child.channel.Post(message);
  }
}

GroupUsage Aggregation::Usage() const {
  GroupUsage usage{plan_.cid, chunks_reduced_, resent_contributions_};
  RankSet others = ~RankSet() >> (kMaxFanIn - plan_.size());
  for (const Child& child : children_) {
    usage.retransmissions += child.channel.retransmissions();
    others &= ~child.ranks;
  }
  for (const Channel& parent : parents_) usage.retransmissions += parent.retransmissions();
  for (uint32_t ahead = 0; ahead < plan_.window && !expired_; ++ahead) {
    const Slot& slot = slots_[(oldest_slot_ + ahead) % plan_.window];
    if (slot.arrivals == 0 || slot.arrivals == children_.size()) continue;
    const Fault missing = FindMissing(slot);
    usage.missing_ranks = missing.ranks | others;
    usage.waiting_since = slot.first_arrival;
    usage.call = missing.usual;
    break;
  }
  return usage;
}

}  // namespace weft
