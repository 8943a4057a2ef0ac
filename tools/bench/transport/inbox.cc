#include "tools/bench/transport/inbox.h"

#include <algorithm>

namespace weft::bench::transport {
namespace {

// A send may complete before we have seen it, so small messages get receives to spare.
size_t ReceivesFor(const Trial& trial, size_t flows) {
  constexpr size_t kSpareBytes = 2 << 20;
  constexpr size_t kMostWithSpares = 1024;
  if (!IsSend(trial.op) || flows == 0) return 0;
  if (trial.echoed()) return 2 * flows;
  return std::max(flows * trial.slots, std::min(kMostWithSpares, kSpareBytes / trial.bytes));
}

}  // namespace

Inbox::Inbox(Library& library, const Trial& trial, size_t flows)
    : library_(library),
      trial_(trial),
      receives_(ReceivesFor(trial, flows)),
      slots_(trial, receives_.size()) {
  for (size_t i = 0; i < receives_.size(); ++i) {
    receives_[i].buffer = slots_[i];
    free_.push_back(&receives_[i]);
  }
}

void Inbox::Refill() {
  const bool tagged = trial_.op == Op::kTaggedSend;
  while (!free_.empty() && library_.PostReceive(tagged, free_.back()->buffer, free_.back())) {
    free_.pop_back();
  }
}

void Inbox::OnReceive(const Completion& completion, Target* target) {
  Receive& receive = *static_cast<Receive*>(completion.context);
  free_.push_back(&receive);
  if (completion.length == 0) return;
  if (target == nullptr || completion.length != trial_.bytes) ++wrong_;
  if (target != nullptr) target->OnSend(receive.buffer);
  receive.last_filled_for = target;
}

uint64_t Inbox::CountWrong() const {
  uint64_t wrong = wrong_;
  for (const Receive& receive : receives_) {
    if (receive.last_filled_for == nullptr) continue;
    const Contents& contents = receive.last_filled_for->contents();
    if (!contents.IsRight(contents.SequenceOf(receive.buffer), receive.buffer)) ++wrong;
  }
  return wrong;
}

}  // namespace weft::bench::transport
