#pragma once

#include "tools/bench/transport/library.h"
#include "tools/bench/transport/slots.h"
#include "tools/bench/transport/target.h"

namespace weft::bench::transport {

// The receives that a rank keeps posted for all the flows that send to it.
class Inbox {
 public:
  Inbox(Library& library, const Trial& trial, size_t flows);
  Inbox(const Inbox&) = delete;

  // Posts every receive that is not posted.
  void Refill();
  // `target` is that of the sender's flow, if it has one. An empty message only uses up a receive.
  void OnReceive(const Completion& completion, Target* target);

  size_t posted() const { return receives_.size() - free_.size(); }
  // Checks every byte of the last message in each buffer. Call once none is posted.
  uint64_t CountWrong() const;

 private:
  struct Receive {
    MutableBytes buffer;
    const Target* last_filled_for = nullptr;
  };

  Library& library_;
  const Trial& trial_;
  std::vector<Receive> receives_;
  Slots slots_;
  std::vector<Receive*> free_;
  uint64_t wrong_ = 0;
};

}  // namespace weft::bench::transport
