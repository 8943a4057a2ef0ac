#include "tools/bench/transport/initiator.h"

#include <cstring>
#include <utility>

namespace weft::bench::transport {

Initiator::Initiator(Library& library, const Trial& trial, Flow flow, const Board::FlowNotes& notes)
    : library_(library),
      trial_(trial),
      flow_(flow),
      notes_(notes),
      contents_(trial, flow),
      slots_(trial, trial.slots),
      pending_(trial.slots) {
  for (size_t slot = 0; slot < pending_.size(); ++slot) {
    pending_[slot] = {.owner = this, .buffer = slots_[slot]};
    if (trial.op != Op::kRead) contents_.Fill(slot, slots_[slot]);
  }
}

bool Initiator::Post() {
  const size_t slot = posted_ % pending_.size();
  Pending& pending = pending_[slot];
  if (pending.busy) return false;
  pending.sequence = posted_;
  Prepare(pending);
  const bool one_counter = trial_.op == Op::kAtomic || trial_.op == Op::kFetchAtomic;
  pending.busy = library_.Post(
      {.op = trial_.op,
       .mode = trial_.mode,
       .peer = flow_.to,
       .buffer = pending.buffer,
       .key = notes_.key,
       .offset = notes_.offset + (one_counter ? 0 : slot * trial_.slot_bytes()),
       .immediate = static_cast<uint64_t>(flow_.from) << kImmediateSequenceBits | posted_,
       .compare = &pending.compare,
       .fetched = &pending.fetched,
       .more = trial_.phase == Phase::kStream,
       .context = &pending});
  if (!pending.busy) return false;
  ++posted_;
  ++in_flight_;
  return true;
}

// Target::HoldsResultOf knows what these leave behind.
void Initiator::Prepare(Pending& pending) const {
  if (trial_.op == Op::kRead) return contents_.Spoil(pending.sequence, pending.buffer);
  if (!IsAtomic(trial_.op)) return contents_.Stamp(pending.sequence, pending.buffer);

  // Plain sums differ, so that one applied twice cannot make up for one that was lost.
  uint64_t operand = trial_.op == Op::kAtomic ? pending.sequence + 1 : 1;
  if (trial_.op == Op::kCompareSwap) {
    pending.compare = pending.sequence / trial_.slots;
    operand = pending.compare + 1;
  }
  std::memcpy(pending.buffer.data(), &operand, sizeof operand);
  pending.fetched = UINT64_MAX;
}

void Initiator::Complete(void* context) {
  Pending& pending = *static_cast<Pending*>(context);
  Initiator& owner = *pending.owner;
  if (!pending.busy || !owner.Accept(pending)) ++owner.wrong_;
  if (!std::exchange(pending.busy, false)) return;
  ++owner.completed_;
  --owner.in_flight_;
}

bool Initiator::Accept(const Pending& pending) {
  if (trial_.op == Op::kRead) return contents_.StampsAreRight(pending.sequence, pending.buffer);
  if (trial_.op == Op::kCompareSwap) return pending.fetched == pending.compare;
  if (trial_.op != Op::kFetchAtomic) return true;
  fetched_.Record(pending.fetched);
  return trial_.mode != Mode::kRod || pending.fetched == pending.sequence;
}

uint64_t Initiator::CountWrong() const {
  uint64_t wrong = wrong_;
  if (trial_.op == Op::kFetchAtomic) wrong += fetched_.CountWrong(posted_);
  if (trial_.op != Op::kRead) return wrong;
  for (size_t slot = 0; slot < pending_.size() && slot < posted_; ++slot) {
    if (!contents_.IsRight(slot, pending_[slot].buffer)) ++wrong;
  }
  return wrong;
}

}  // namespace weft::bench::transport
