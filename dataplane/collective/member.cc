#include "dataplane/collective/member.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "dataplane/collective/stream_copy.h"
#include "proto/fault.h"

namespace weft {
namespace {

// At the deadline the aggregator names the missing ranks. Only if it does not is it blamed itself.
constexpr Duration kVerdictGrace = std::chrono::seconds(2);

// An output this large would not stay in the cache anyway.
constexpr size_t kStreamFromBytes = size_t{4} << 20;

// The window opens a whole run at a time. Or one loss would split a run, and its pieces would cost
// a system call each for the rest of the call.
int64_t RunChunks(const GroupPlan& plan) {
  const size_t run = kRunBytes / plan.chunk_bytes;
  return plan.window >= 3 * run ? static_cast<int64_t>(run) : 1;
}

}  // namespace

Member::Member(const GroupPlan& plan, uint32_t rank, Channel to_aggregator)
    : plan_(plan),
      rank_(rank),
      channel_(std::move(to_aggregator)),
      slots_(plan.window),
      run_chunks_(RunChunks(plan)),
      call_start_(plan.first_chunk),
      held_(plan.first_chunk),
      posted_(plan.first_chunk),
      call_end_(plan.first_chunk) {}

void Member::Start(Time now, const Call& call) {
  if (!status_.ok()) return;
  signature_ = {call.collective, next_csn_, call.type, call.op, 0, call.count};
  next_csn_ = (next_csn_ + 1) % kCsnModulus;
  const size_t bytes = call.bytes();
  in_ = {static_cast<const uint8_t*>(call.in), bytes};
  out_ = {static_cast<uint8_t*>(call.out), bytes};
  call_start_ = call_end_;
  // Even an empty call has a chunk, so that a disagreement about it is found.
  call_end_ += std::max<int64_t>(
      1, static_cast<int64_t>((bytes + plan_.chunk_bytes - 1) / plan_.chunk_bytes));
  progress_at_ = now;
  give_up_at_ = kNever;
  FailIfEnded();
  FillWindow();
}

size_t Member::BytesOf(int64_t chunk) const {
  return std::min<size_t>(plan_.chunk_bytes, in_.size() - OffsetOf(chunk));
}

void Member::FillWindow() {
  int64_t end = held_ + plan_.window;
  end -= (end - call_start_) % run_chunks_;
  for (end = std::min(end, call_end_); posted_ < end; ++posted_) {
    const Bytes payload = in_.subspan(OffsetOf(posted_), BytesOf(posted_));
    const ChunkHeader header{plan_.job_id, plan_.cid, rank_, static_cast<uint32_t>(posted_),
                             signature_};
    const MaybeMessageId id = channel_.Post({ToRequest(header, payload.size()), {payload}});
    if (!id) {
      return End(posted_,
                 absl::UnavailableError(absl::StrCat("the switch at ", channel_.peer().ToString(),
                                                     " closed the connection")));
    }
    SlotOf(posted_) = {.contribution = *id};
  }
}

Verdict Member::OnMessage(Time now, const Delivery& delivery) {
  const Parsed<ChunkHeader> chunk = ParseChunk(delivery.header, delivery.payload.size());
  if (!chunk) return Verdict::Refuse(*chunk.drop());
  if (chunk->cid != plan_.cid) return Verdict::Refuse(Drop::kUnknownGroup);
  if (chunk->job_id != plan_.job_id || chunk->child != rank_ || delivery.from != channel_.peer()) {
    return Verdict::Refuse(Drop::kNotMember);
  }
  if (!status_.ok()) return Verdict::Discard(Drop::kGroupEnded);
  const int64_t number = chunk->NumberNear(held_);
  if (chunk->signature.collective == Collective::kFault) return OnFault(number, delivery.payload);
  if (number >= posted_) return Verdict::Refuse(Drop::kEarlyChunk);
  if (number < held_ || SlotOf(number).has_result) return Verdict::Discard(Drop::kStaleChunk);
  if (chunk->signature != signature_ || delivery.payload.size() != BytesOf(number)) {
    return Verdict::Refuse(Drop::kBadChunk);
  }
  Slot& slot = SlotOf(number);
  if (!channel_.Acknowledge(now, slot.contribution)) return Verdict::Refuse(Drop::kEarlyChunk);

  if (out_.size() >= kStreamFromBytes) {
    StreamCopy(delivery.payload, out_.data() + OffsetOf(number));
  } else {
    std::copy(delivery.payload.begin(), delivery.payload.end(), out_.data() + OffsetOf(number));
  }
  slot.has_result = true;
  progress_at_ = now;
  give_up_at_ = kNever;
  while (held_ < posted_ && SlotOf(held_).has_result) ++held_;
  if (!busy()) FinishStreaming();
  return Verdict::Store();
}

Verdict Member::OnFault(int64_t chunk, Bytes payload) {
  const Parsed<Fault> fault = ParseFault(payload);
  if (!fault) return Verdict::Refuse(*fault.drop());
  if (fault->kind == Fault::Kind::kMismatch) {
    End(chunk, absl::FailedPreconditionError(DescribeMismatch(*fault)));
  } else {
    End(chunk, absl::DeadlineExceededError(absl::StrCat(
                   "the deadline of ", Describe(plan_.deadline), " passed while ",
                   Describe(fault->usual), " waited for ", DescribeRanks(fault->ranks))));
  }
  return Verdict::Store();
}

void Member::End(int64_t from_chunk, const absl::Status& cause) {
  if (from_chunk >= ends_at_) return;
  ends_at_ = from_chunk;
  end_cause_ = cause;
  FailIfEnded();
}

void Member::FailIfEnded() {
  if (!busy() || call_end_ <= ends_at_) return;
  status_ = end_cause_;
  posted_ = call_end_;
  channel_.Abort();
  FinishStreaming();
}

void Member::OnTime(Time now) {
  if (!busy()) return;
  if (!channel_.failure()) FillWindow();
  if (const std::optional<NackCode> code = channel_.failure()) {
    End(held_, absl::UnavailableError(absl::StrCat("the switch at ", channel_.peer().ToString(),
                                                   " refused the connection with NACK 0x",
                                                   absl::Hex(static_cast<int>(*code)))));
  } else if (now >= give_up_at_) {
    End(held_, absl::DeadlineExceededError(absl::StrCat(
                   "the deadline of ", Describe(plan_.deadline),
                   " passed with no word from the switch at ", channel_.peer().ToString())));
  } else if (now >= NextDeadline()) {
    // Counted from now, since this process may itself have been stopped past the deadline.
    give_up_at_ = now + kVerdictGrace;
  }
}

Time Member::NextDeadline() const {
  if (!busy()) return kNever;
  return give_up_at_ != kNever ? give_up_at_ : progress_at_ + plan_.deadline;
}

}  // namespace weft
