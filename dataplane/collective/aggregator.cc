#include "dataplane/collective/aggregator.h"

#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"

namespace weft {

absl::Status Aggregator::AddGroup(const GroupPlan& plan, BufferPool& results,
                                  SecureDomain* domain) {
  if (groups_.contains(plan.cid))
    return absl::AlreadyExistsError(absl::StrCat("communicator ", plan.cid, " is there already"));
  WEFT_ASSIGN_OR_RETURN(auto group, Aggregation::Create(plan, endpoint_, results, domain));
  groups_[plan.cid] = std::move(group);
  return absl::OkStatus();
}

void Aggregator::RemoveGroup(uint32_t cid) {
  if (const auto node = groups_.extract(cid)) {
    chunks_of_removed_groups_ += node.mapped()->chunks_reduced();
  }
}

Verdict Aggregator::OnMessage(Time now, const Delivery& delivery) {
  const Parsed<ChunkHeader> chunk = ParseChunk(delivery.header, delivery.payload.size());
  if (!chunk) return Verdict::Refuse(*chunk.drop());
  const auto found = groups_.find(chunk->cid);
  if (found == groups_.end()) return Verdict::Refuse(Drop::kUnknownGroup);
  Aggregation& group = *found->second;
  const Verdict verdict = group.OnChunk(now, *chunk, delivery);
  next_deadline_ = std::min(next_deadline_, group.NextDeadline());
  return verdict;
}

void Aggregator::OnTime(Time now) {
  if (now < next_deadline_) return;
  next_deadline_ = kNever;
  for (const auto& [cid, group] : groups_) {
    group->OnTime(now);
    next_deadline_ = std::min(next_deadline_, group->NextDeadline());
  }
}

std::vector<GroupUsage> Aggregator::Usage() const {
  std::vector<GroupUsage> usage;
  usage.reserve(groups_.size());
  for (const auto& [cid, group] : groups_) usage.push_back(group->Usage());
  return usage;
}

size_t Aggregator::slots_in_use() const {
  size_t slots = 0;
  for (const auto& [cid, group] : groups_) slots += group->slots();
  return slots;
}

uint64_t Aggregator::chunks_reduced() const {
  uint64_t chunks = chunks_of_removed_groups_;
  for (const auto& [cid, group] : groups_) chunks += group->chunks_reduced();
  return chunks;
}

}  // namespace weft
