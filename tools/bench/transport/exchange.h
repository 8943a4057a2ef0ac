#pragma once

#include <functional>
#include <memory>

#include "tools/bench/transport/inbox.h"
#include "tools/bench/transport/initiator.h"

namespace weft::bench::transport {

// One rank's ends of the flows of a trial, and the steps that all ranks take together: Start, then
// Run, Drain and Finish. The library is polled throughout, since others may need our answers.
class Exchange {
 public:
  // A flow that starts or ends here, and so has one of the two.
  struct End {
    size_t index = 0;  // Among the trial's flows.
    Flow flow;
    std::unique_ptr<Initiator> initiator;
    std::unique_ptr<Target> target;
  };

  Exchange(Library& library, Board& board, const Trial& trial);
  Exchange(const Exchange&) = delete;

  const std::vector<End>& ends() const { return ends_; }
  // Null if that rank has no flow to us.
  Target* TargetOf(uint64_t sender) const;

  // Returns on all ranks at once, with the same time.
  Time Start();
  // Calls `step` between polls, until it has returned true on every rank.
  void Run(const std::function<bool()>& step);
  // Calls `step` between polls, until what was posted has arrived or will not.
  void Drain(const std::function<void()>& step = [] {});
  // Checks what the timed loop had no time for. `lost` is what never arrived of UUD's messages.
  RankTotals Finish();

 private:
  void Poll(Duration timeout);
  void Dispatch(const Completion& completion);
  // False if nothing completed for as long as `patience`.
  bool PollUntil(const std::function<bool()>& done, Duration patience);
  void Await(const std::function<bool()>& done);
  void Barrier(const std::function<void()>& step = [] {});
  void UseUpReceives();

  Library& library_;
  Board& board_;
  const Trial& trial_;
  const std::vector<Flow> flows_;
  const size_t flows_in_;
  Slots region_;
  Inbox inbox_;
  std::vector<End> ends_;
  std::vector<Target*> targets_by_sender_;
  bool watching_region_ = false;
  bool receiving_ = true;
  uint64_t events_ = 0;
  size_t fillers_in_flight_ = 0;
  uint64_t strays_ = 0;
  Counters at_start_;
  Counters counted_;
};

}  // namespace weft::bench::transport
