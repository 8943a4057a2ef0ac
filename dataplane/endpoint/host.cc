#include "dataplane/endpoint/host.h"

#include <absl/strings/str_cat.h>

namespace weft {

Host::Host(const Config& config, Port& port)
    : rank_(config.rank),
      station_(config.transport, port),
      member_(config.plan, config.rank, station_.endpoint()) {
  StartAggregating();
}

void Host::StartAggregating() {
  const GroupPlan& plan = member_.plan();
  if (!plan.on_hosts() || rank_ >= plan.roots.size()) return;
  // For each of its slots every contribution and the result, and one more for the packet in hand.
  const size_t slots = plan.window / plan.roots.size() + 1;
  buffers_ = HeapPool::Create(slots * (plan.size() + 1) + 1).value();
  aggregation_ = Aggregation::Create(plan, station_.endpoint(), *buffers_, nullptr).value();
}

bool Host::RunOnce(Time now) {
  const bool worked = station_.RunOnce(now, *this);
  // What waits in the port may be the very chunks that a deadline is about to blame a rank for.
  if (aggregation_ && !worked) aggregation_->OnTime(now);
  Review();
  return worked;
}

Time Host::NextDeadline() const {
  return std::min({station_.NextDeadline(), member_.NextDeadline(),
                   aggregation_ ? aggregation_->NextDeadline() : kNever});
}

Verdict Host::OnMessage(Time now, const Delivery& delivery) {
  if (delivery.header.resource_index != static_cast<uint16_t>(Leg::kUp))
    return member_.OnMessage(now, delivery);
  const Parsed<ChunkHeader> chunk = ParseChunk(delivery.header, delivery.payload.size());
  if (!chunk) return Verdict::Refuse(*chunk.drop());
  if (!aggregation_ || chunk->cid != member_.plan().cid)
    return Verdict::Refuse(Drop::kUnknownGroup);
  // Copied, since a host's port has no buffers to spare.
  Packet copy = buffers_->Allocate();
  if (!copy) return Verdict::Refuse(Drop::kNoBuffer);
  copy.Narrow(0, delivery.payload.size());
  CopyBytes(delivery.payload, copy.bytes().data());
  return aggregation_->OnChunk(
      now, *chunk, {delivery.from, delivery.header, copy.bytes(), copy, delivery.reply});
}

void Host::OnHalt(uint32_t round, const absl::Status& cause) {
  aggregation_.reset();
  const int64_t first_missing = member_.Halt(cause);
  told_stuck_ = false;
  if (std::exchange(round_, round) != round)
    reports_.push_back({GroupReport::Kind::kHalted, round, first_missing});
}

void Host::OnPlan(Time now, GroupPlan plan) {
  if (!member_.halted()) return;
  const uint32_t cid = plan.cid;
  member_.Resume(now, std::move(plan));
  if (member_.plan().cid == cid) StartAggregating();
  Review();
}

void Host::OnEnd(const GroupEnd& end) {
  if (end.gone) {
    member_.OnRankGone(end.cause);
  } else if (end.rank && !end.died) {
    settles_at_ = std::min(end.from_chunk, settles_at_.value_or(end.from_chunk));
  }
  member_.End(end.from_chunk, end.cause);
  Review();
}

void Host::Close() { reports_.push_back({GroupReport::Kind::kClosing, 0, member_.next_chunk()}); }

void Host::Abort(const std::string& how) {
  const std::string cause = absl::StrCat("rank ", rank_, " ", how);
  member_.Fail(absl::CancelledError(cause));
  if (std::exchange(told_failure_, true)) return;
  reports_.push_back({.kind = GroupReport::Kind::kFailed, .cause = absl::AbortedError(cause)});
}

void Host::Review() {
  if (settles_at_ && member_.next_chunk() >= *settles_at_) {
    settles_at_.reset();
    reports_.push_back({GroupReport::Kind::kSettled});
  }
  if (member_.stuck() && !std::exchange(told_stuck_, true))
    reports_.push_back({GroupReport::Kind::kStuck, member_.plan().cid});
  // The controller then frees the group's slots, and tells any rank that has not heard.
  if (!member_.status().ok() && !std::exchange(told_failure_, true))
    reports_.push_back({.kind = GroupReport::Kind::kFailed, .cause = member_.status()});
}

}  // namespace weft
