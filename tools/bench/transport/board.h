#pragma once

#include <atomic>

#include "tools/bench/transport/trial.h"

namespace weft::bench::transport {

// The memory that a team's ranks share, so that agreeing on things sends nothing through the
// library under test. It starts as zeros. All but the atomics are read only after a barrier.
struct Board {
  class Barrier {
   public:
    // Returns the ticket to ask Passed() about.
    uint64_t Arrive(int ranks) {
      const uint64_t ticket = passes_;
      if (++waiting_ == ranks) {
        waiting_ = 0;
        passed_at_ = Clock::now();
        ++passes_;
      }
      return ticket;
    }
    bool Passed(uint64_t ticket) const { return passes_ != ticket; }
    Time passed_at() const { return passed_at_; }

   private:
    std::atomic<int> waiting_{};
    std::atomic<uint64_t> passes_{};
    Time passed_at_;
  };

  struct FlowNotes {
    uint64_t key = 0;
    uint64_t offset = 0;
    uint64_t posted = 0;
    size_t receives_to_fill = 0;
  };

  // What Window keeps here.
  struct WindowNotes {
    std::atomic<Time> close{};
    std::atomic<size_t> flows_with_enough{};
    std::atomic<size_t> flows_past_close{};

    void Reset() {
      close = kNever;
      flows_with_enough = flows_past_close = 0;
    }
  };

  Barrier barrier;
  WindowNotes window;
  std::array<FlowNotes, kMostFlows> flows;
  // For a library that does not introduce its ranks to each other.
  std::array<std::array<char, 64>, kMostRanks> addresses{};
};

}  // namespace weft::bench::transport
