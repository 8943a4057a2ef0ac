// A member's window, and its moves.
#include "dataplane/collective/member.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "dataplane/collective/post_chunk.h"
#include "dataplane/collective/stream_copy.h"

namespace weft {
namespace {

// The window opens a whole run at a time. Or one loss would split a run, and its pieces would cost
// a system call each for the rest of the call.
int64_t RunChunks(const GroupPlan& plan) {
  const size_t run = kRunBytes / plan.chunk_bytes;
  return plan.window >= 3 * run ? static_cast<int64_t>(run) : 1;
}

bool Conflict(const Cut& a, const Cut& b) {
  return Overlap(a.out(), b.in()) || Overlap(a.out(), b.out()) || Overlap(a.in(), b.out());
}

}  // namespace

Member::Member(GroupPlan plan, uint32_t rank, Endpoint& endpoint)
    : plan_(std::move(plan)),
      rank_(rank),
      endpoint_(endpoint),
      fold_order_(plan_.FoldOrder()),
      run_chunks_(RunChunks(plan_)),
      kept_(std::bit_ceil(2 * plan_.window)),
      copies_(Mapping::Private(size_t{2} * plan_.window * plan_.chunk_bytes).value()),
      slots_(plan_.window),
      clock_(plan_.first_chunk),
      held_(clock_),
      posted_(clock_),
      made_(clock_),
      next_chunk_(clock_),
      newest_result_(clock_ - 1) {
  Connect();
}

void Member::Connect() {
  const bool has_leaf = !plan_.leaves.empty();
  for (const EndpointAddress parent :
       has_leaf ? std::vector{plan_.leaves[plan_.branches[rank_]]} : plan_.roots) {
    parents_.push_back(endpoint_.Open(parent, plan_.channel_options()).value());
  }
  for (size_t slot = 0; slot < slots_.size(); ++slot)
    slots_[slot] = {&parents_[has_leaf ? 0 : plan_.StripeOf(slot)]};
  if (exchange_) exchange_->Connect();
}

uint64_t Member::Start(Time now, const Call& call) {
  const auto csn = static_cast<uint16_t>(calls_started_++ % kCsnModulus);
  if (!status_.ok()) return calls_started_;
  if (!busy()) NoteProgress(now);
  Pending& pending = calls_.emplace_back(Pending{
      Cut(call, plan_, rank_),
      {call.collective, csn, call.type, call.op, static_cast<uint16_t>(call.root), call.count},
      next_chunk_});
  pending.end = next_chunk_ += pending.cut.chunks();
  FailIfEnded();
  FillWindow();
  return calls_started_;
}

size_t Member::bytes_in_call() const {
  return busy() ? std::max(calls_.front().cut.in().size(), calls_.front().cut.out().size()) : 0;
}

bool Member::exchanging() const {
  return busy() && calls_.front().signature.collective == Collective::kAllToAll &&
         held_ > calls_.front().first;
}

void Member::FillWindow() {
  if (halted() || stuck_ || !status_.ok()) return;
  const int64_t limit = clock_ + plan_.window;
  while (posted_ < std::min(made_, limit)) {
    if (!Post()) return;
  }
  for (; cutting_ < calls_.size() && made_ < limit; ++cutting_) {
    const Pending& call = calls_[cutting_];
    const int64_t end = call.end <= limit ? call.end : limit - (limit - call.first) % run_chunks_;
    if (made_ == call.first && (made_ == end || !Begin(cutting_))) return;
    while (made_ < end) {
      Make(call);
      if (!Post()) break;
    }
    if (made_ < call.end) return;
  }
}

// False while that call must wait for an earlier one.
bool Member::Begin(size_t index) {
  const Pending& call = calls_[index];
  if (stuck_ || call.end > ends_at_) return false;
  if (call.signature.collective != Collective::kAllToAll) {
    return std::none_of(calls_.begin(), calls_.begin() + static_cast<ptrdiff_t>(index),
                        [&](const Pending& earlier) { return Conflict(earlier.cut, call.cut); });
  }
  if (index > 0) return false;
  if (!exchange_) exchange_.emplace(plan_, rank_, endpoint_).Connect();
  exchange_->Begin(call.first, call.signature, call.cut);
  return true;
}

void Member::Make(const Pending& call) {
  const int64_t index = made_ - call.first;
  Bytes payload = call.cut.Contribution(index);
  if (call.cut.destroys_input() || call.end - made_ <= plan_.window) {
    uint8_t* copy = copies_.data() + made_ % (2 * plan_.window) * plan_.chunk_bytes;
    CopyBytes(payload, copy);
    payload = {copy, payload.size()};
  }
  kept_[KeptIndex(made_++)] = {&call, call.signature, payload, call.cut.ShareOf(index),
                               static_cast<uint32_t>(call.cut.ResultBytes(index))};
}

bool Member::Post() {
  const Kept& kept = kept_[KeptIndex(posted_)];
  const ChunkHeader header{
      plan_.job_id, plan_.cid,          rank_, static_cast<uint32_t>(posted_), kept.signature,
      Leg::kUp,     kept.share.Packed()};
  Slot& slot = SlotOf(posted_);
  const MaybeMessageId id = PostChunk(*slot.channel, header, kept.payload);
  stuck_ = !id;
  if (stuck_) return false;
  slot.contribution = *id;
  slot.answered = false;
  ++posted_;
  return true;
}

Verdict Member::OnMessage(Time now, const Delivery& delivery) {
  const Parsed<ChunkHeader> chunk = ParseChunk(delivery.header, delivery.payload.size());
  if (!chunk) return Verdict::Refuse(*chunk.drop());
  if (chunk->cid != plan_.cid || halted()) return Verdict::Refuse(Drop::kUnknownGroup);
  if (chunk->job_id != plan_.job_id) return Verdict::Refuse(Drop::kNotMember);
  if (!status_.ok()) return Verdict::Discard(Drop::kGroupEnded);
  if (chunk->leg == Leg::kDown) return OnResult(now, *chunk, delivery);
  if (chunk->leg != Leg::kAcross || !exchange_) return Verdict::Refuse(Drop::kBadChunk);
  const Verdict verdict = exchange_->OnPiece(*chunk, delivery);
  if (!verdict.drop) NoteProgress(now);
  return verdict;
}

Verdict Member::OnResult(Time now, const ChunkHeader& chunk, const Delivery& delivery) {
  const int64_t number = chunk.NumberNear(clock_);
  if (number < clock_) return Verdict::Discard(Drop::kStaleChunk);
  Slot& slot = SlotOf(number);
  if (chunk.child != rank_ || delivery.from != slot.channel->peer())
    return Verdict::Refuse(Drop::kNotMember);
  if (chunk.signature.collective == Collective::kFault) return OnFault(number, delivery.payload);
  if (number >= posted_) return Verdict::Refuse(Drop::kEarlyChunk);
  if (slot.answered) return Verdict::Discard(Drop::kStaleChunk);
  Kept& kept = kept_[KeptIndex(number)];
  if (chunk.signature != kept.signature || delivery.payload.size() != kept.result_bytes)
    return Verdict::Refuse(Drop::kBadChunk);
  if (!slot.channel->Acknowledge(now, slot.contribution)) return Verdict::Refuse(Drop::kEarlyChunk);

  slot.answered = true;
  while (clock_ < posted_ && SlotOf(clock_).answered) ++clock_;
  if (const Pending* call = std::exchange(kept.call, nullptr)) {
    call->cut.Place(number - call->first, delivery.payload, fold_order_);
    newest_result_ = std::max(newest_result_, number);
    while (held_ < made_ && kept_[KeptIndex(held_)].call == nullptr) ++held_;
    NoteProgress(now);
    FinishCalls();
  }
  return Verdict::Store();
}

void Member::NoteProgress(Time now) {
  progress_at_ = now;
  give_up_at_ = kNever;
  deadline_renewed_ = false;
}

void Member::FinishCalls() {
  while (busy() && calls_.front().end <= held_ && !(exchanging() && exchange_->awaited().any())) {
    FinishStreaming();
    calls_.pop_front();
    --cutting_;
    ++calls_finished_;
    FailIfEnded();
  }
}

void Member::OnTime(Time now) {
  if (!halted() && exchanging()) {
    if (exchange_->Send()) NoteProgress(now);
    stuck_ |= exchange_->broken();
    FinishCalls();
  }
  FillWindow();
  if (clock_ < posted_ && !halted()) stuck_ |= SlotOf(clock_).channel->closing();
  if (busy()) WatchDeadline(now);
}

int64_t Member::Halt(const absl::Status& cause) {
  OnNoWay(cause.ok() ? absl::UnavailableError("the group began to move") : cause);
  stuck_ = false;
  parents_.clear();
  if (exchange_) exchange_->Disconnect();
  return held_;
}

void Member::Resume(Time now, GroupPlan plan) {
  wait_cause_ = absl::OkStatus();
  if (plan.first_chunk > held_ || plan.first_chunk <= newest_result_ - plan_.window) {
    return Fail(absl::InternalError(
        absl::StrCat("the group cannot go on from chunk ", plan.first_chunk, " at chunk ", held_)));
  }
  plan_ = std::move(plan);
  if (!status_.ok()) return;
  clock_ = posted_ = plan_.first_chunk;
  // The new aggregators need a whole deadline to tell who is missing. Endless moves get only one.
  if (!deadline_renewed_) NoteProgress(now);
  deadline_renewed_ = true;
  Connect();
  OnTime(now);
}

void Member::Disconnect(Time now) {
  if (plan_.on_hosts()) return;
  for (Channel& parent : parents_) parent.Disconnect(now);
}

bool Member::disconnected() const {
  return plan_.on_hosts() || std::ranges::all_of(parents_, &Channel::disconnected);
}

}  // namespace weft
