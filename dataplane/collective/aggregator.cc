#include "dataplane/collective/aggregator.h"

#include <absl/strings/str_cat.h>

namespace weft {

absl::Status Aggregator::AddGroup(const GroupPlan& plan, std::span<const EndpointAddress> children,
                                  BufferPool& results, SecureDomain* domain) {
  if (children.empty() || children.size() > kMaxFanIn) {
    return absl::InvalidArgumentError(
        absl::StrCat("a group has 1 to ", kMaxFanIn, " ranks, not ", children.size()));
  }
  if (plan.window == 0 || plan.window > kDefaultMpRange / 2 ||
      plan.chunk_bytes > kMaxPayloadBytes || groups_.contains(plan.cid)) {
    return absl::InvalidArgumentError(absl::StrCat("bad plan for communicator ", plan.cid));
  }
  ChannelOptions options = plan.channel_options();
  options.tenant = {plan.sdi, domain};
  std::vector<Channel> channels;
  channels.reserve(children.size());
  for (const EndpointAddress child : children) {
    std::optional<Channel> channel = endpoint_.Open(child, options);
    if (!channel)
      return absl::ResourceExhaustedError("the switch has no free connection to " +
                                          child.ToString());
    channels.push_back(std::move(*channel));
  }
  groups_[plan.cid] = std::make_unique<Aggregation>(plan, std::move(channels), results);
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
  for (const auto& [cid, group] : groups_) slots += group->plan().window;
  return slots;
}

uint64_t Aggregator::chunks_reduced() const {
  uint64_t chunks = chunks_of_removed_groups_;
  for (const auto& [cid, group] : groups_) chunks += group->chunks_reduced();
  return chunks;
}

}  // namespace weft
