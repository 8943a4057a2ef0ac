#pragma once

#include "tools/bench/transport/contents.h"
#include "tools/bench/transport/ledger.h"

namespace weft::bench::transport {

// The end of a flow that its requests go to. It checks what they bring and what they leave behind.
class Target {
 public:
  // `region` holds the flow's slots, zeroed. Sends need none.
  Target(const Trial& trial, Flow flow, MutableBytes region);

  void OnSend(Bytes message);
  void OnImmediate(uint64_t sequence);
  // A plain write gives no completion, so a ping-pong watches for the stamps of the next one. True
  // if it has come.
  bool WatchRegion();

  const Contents& contents() const { return contents_; }
  uint64_t arrived() const { return arrived_; }
  // Of the last arrival, within the sequence mask of contents().
  uint64_t latest() const { return latest_; }

  // Both take how many messages the initiator posted in all.
  bool HasAll(uint64_t posted) const;
  uint64_t CountWrong(uint64_t posted) const;

 private:
  void Arrive(uint64_t sequence);
  MutableBytes Slot(uint64_t sequence) const;
  // `last` is the last message that went to its slot.
  bool HoldsResultOf(uint64_t last, uint64_t posted) const;

  const Trial& trial_;
  Contents contents_;
  MutableBytes region_;
  Ledger ledger_;
  uint64_t arrived_ = 0;
  uint64_t latest_ = 0;
  size_t stamps_seen_ = 0;
  uint64_t wrong_ = 0;
};

}  // namespace weft::bench::transport
