#include "tools/bench/transport/target.h"

#include <cstring>

namespace weft::bench::transport {

Target::Target(const Trial& trial, Flow flow, MutableBytes region)
    : trial_(trial),
      contents_(trial, flow),
      region_(region),
      ledger_(trial.mode, IsSend(trial.op) ? contents_.sequence_mask() : UINT64_MAX) {
  for (size_t slot = 0; slot < trial.slots; ++slot) {
    if (trial.op == Op::kRead) contents_.Fill(slot, Slot(slot));
    if (IsWrite(trial.op)) contents_.Spoil(slot, Slot(slot));
  }
}

MutableBytes Target::Slot(uint64_t sequence) const {
  return region_.subspan(sequence % trial_.slots * trial_.slot_bytes(), trial_.bytes);
}

void Target::Arrive(uint64_t sequence) {
  ++arrived_;
  latest_ = sequence & contents_.sequence_mask();
}

void Target::OnSend(Bytes message) {
  const uint64_t sequence = contents_.SequenceOf(message);
  if (!contents_.StampsAreRight(sequence, message)) ++wrong_;
  ledger_.Record(sequence);
  Arrive(sequence);
}

void Target::OnImmediate(uint64_t sequence) {
  // In a stream the slot's next write may already be landing.
  if (trial_.echoed() && !contents_.StampsAreRight(sequence, Slot(sequence))) ++wrong_;
  ledger_.Record(sequence);
  Arrive(sequence);
}

bool Target::WatchRegion() {
  stamps_seen_ = contents_.FindWrongStamp(arrived_, Slot(arrived_), stamps_seen_);
  if (stamps_seen_ < contents_.stamps()) return false;
  stamps_seen_ = 0;
  Arrive(arrived_);
  return true;
}

bool Target::HasAll(uint64_t posted) const {
  if (CompletesAtTarget(trial_.op)) return arrived_ >= posted;
  // libfabric completes a write once it is in the socket.
  return trial_.op != Op::kWrite || posted == 0 ||
         contents_.StampsAreRight(posted - 1, Slot(posted - 1));
}

bool Target::HoldsResultOf(uint64_t last, uint64_t posted) const {
  if (!IsAtomic(trial_.op)) return contents_.IsRight(last, Slot(last));
  uint64_t value = 0;
  std::memcpy(&value, Slot(last).data(), sizeof value);
  if (trial_.op == Op::kCompareSwap) return value == last / trial_.slots + 1;
  if (last % trial_.slots != 0) return value == 0;
  if (trial_.op == Op::kFetchAtomic) return value == posted;
  return value == (posted + 1) / 2 * (posted | 1);  // 1 + 2 + ... + posted, even if that wraps.
}

uint64_t Target::CountWrong(uint64_t posted) const {
  uint64_t wrong = wrong_;
  if (CompletesAtTarget(trial_.op)) wrong += ledger_.CountWrong(posted);
  if (IsSend(trial_.op)) return wrong;
  for (uint64_t last = posted - std::min<uint64_t>(posted, trial_.slots); last < posted; ++last) {
    if (!HoldsResultOf(last, posted)) ++wrong;
  }
  return wrong;
}

}  // namespace weft::bench::transport
