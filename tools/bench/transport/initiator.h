#pragma once

#include "tools/bench/transport/board.h"
#include "tools/bench/transport/contents.h"
#include "tools/bench/transport/ledger.h"
#include "tools/bench/transport/library.h"
#include "tools/bench/transport/slots.h"

namespace weft::bench::transport {

// The end of a flow that posts its requests, and checks what reads and atomics bring back.
// Message n uses slot n mod trial.slots, both here and in the target's region.
class Initiator {
 public:
  // An immediate value is the sender's rank above this many bits of sequence number.
  static constexpr int kImmediateSequenceBits = 48;

  Initiator(Library& library, const Trial& trial, Flow flow, const Board::FlowNotes& notes);
  Initiator(const Initiator&) = delete;

  // Posts the next message, unless its slot or the library is busy.
  bool Post();
  // Leaves out messages, as if they had been lost.
  void Skip(uint64_t messages) { posted_ += messages; }
  // Takes the context of any initiator's completion.
  static void Complete(void* context);

  uint64_t posted() const { return posted_; }
  uint64_t completed() const { return completed_; }
  bool idle() const { return in_flight_ == 0; }
  // Call once it is idle.
  uint64_t CountWrong() const;

 private:
  struct Pending {
    Initiator* owner = nullptr;
    bool busy = false;
    uint64_t sequence = 0;
    MutableBytes buffer;
    uint64_t compare = 0;
    uint64_t fetched = 0;
  };

  void Prepare(Pending& pending) const;
  bool Accept(const Pending& pending);

  Library& library_;
  const Trial& trial_;
  const Flow flow_;
  const Board::FlowNotes& notes_;
  const Contents contents_;
  Slots slots_;
  std::vector<Pending> pending_;
  Ledger fetched_{Mode::kRud};
  uint64_t posted_ = 0;
  uint64_t completed_ = 0;
  size_t in_flight_ = 0;
  uint64_t wrong_ = 0;
};

}  // namespace weft::bench::transport
