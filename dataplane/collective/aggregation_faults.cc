// How an aggregator finds the ranks that disagree or are missing.
//
// Only a leaf knows which of its ranks is late. So at the deadline a root sends its silent leaves
// an empty fault, and they answer with a full one in place of their partials.
#include <algorithm>

#include "dataplane/collective/aggregation.h"
#include "dataplane/collective/post_chunk.h"

namespace weft {
namespace {

// After it, all the ranks of a leaf that has not answered count as missing.
constexpr Duration kInquiryTime = std::chrono::milliseconds(500);
constexpr Signature kFault{.collective = Collective::kFault};

struct Party {
  RankSet ranks;
  Signature call;
  size_t payload_bytes = 0;
};

// Blames those outside the largest party, which is the rank that a person would look at first.
Fault FindMismatch(std::span<const Party> parties) {
  const bool one_call =
      std::ranges::count(parties, parties[0].call, &Party::call) == std::ssize(parties);
  Fault fault{.kind = Fault::Kind::kMismatch};
  RankSet largest;
  for (const Party& party : parties) {
    RankSet alike;
    for (const Party& other : parties) {
      if (one_call ? other.payload_bytes == party.payload_bytes : other.call == party.call)
        alike |= other.ranks;
    }
    if (std::pair(alike.count(), Lowest(largest)) > std::pair(largest.count(), Lowest(alike)))
      std::tie(largest, fault.usual) = std::pair(alike, party.call);
    fault.ranks |= party.ranks;
  }
  fault.usual_rank = Lowest(largest);
  fault.ranks &= ~largest;
  for (const Party& party : parties) {
    if (fault.ranks.any() && party.ranks[Lowest(fault.ranks)]) fault.odd = party.call;
  }
  return fault;
}

}  // namespace

std::optional<Fault> Aggregation::FaultIn(const Cell& cell) {
  if (cell.signature().collective != Collective::kFault) return std::nullopt;
  const Parsed<Fault> fault = ParseFault(cell.payload);
  return fault ? *fault : Fault();
}

Fault Aggregation::FindFault(const Slot& slot) const {
  const Fault missing = FindMissing(slot);
  if (missing.ranks.any()) return missing;
  std::vector<Party> parties;
  for (size_t child = 0; child < children_.size(); ++child) {
    const Cell& cell = CellsOf(slot)[child];
    const RankSet& ranks = children_[child].ranks;
    if (const std::optional<Fault> fault = FaultIn(cell)) {
      parties.push_back({ranks & ~fault->ranks, fault->usual});
      parties.push_back({ranks & fault->ranks, fault->odd, SIZE_MAX});
    } else {
      parties.push_back({ranks, cell.signature(), cell.payload.size()});
    }
  }
  return FindMismatch(parties);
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
    fault.usual = report ? report->usual : cell.signature();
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
    PostChunk(children_[child].channel,
              HeaderOf(children_[child].id, slot.chunk, kFault, Leg::kDown), {});
  }
}

// Earlier results stay, so that a child that is behind still finishes the call that it is in.
void Aggregation::Expire(Slot& slot) {
  if (level_ != Level::kLeaf) return Announce(slot.chunk, FindMissing(slot));
  std::optional<FaultBytes>& report = reports_[plan_.StripeOf(IndexOf(slot))];
  if (report || announced_) return;
  expired_ = true;
  WriteFault(FindMissing(slot), report.emplace());
  PostChunk(ParentOf(slot), HeaderOf(index_, slot.chunk, kFault, Leg::kUp), *report);
}

void Aggregation::Announce(int64_t chunk, const Fault& fault) {
  if (std::exchange(announced_, true)) return;
  expired_ = true;
  WriteFault(fault, verdict_);
  for (Cell& cell : cells_) cell.packet.Reset();
  for (Child& child : children_)
    PostChunk(child.channel, HeaderOf(child.id, chunk, kFault, Leg::kDown), verdict_);
}

GroupUsage Aggregation::Usage() const {
  GroupUsage usage{plan_.cid, chunks_reduced_, resent_contributions_};
  RankSet others = AllRanks(plan_.size());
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
