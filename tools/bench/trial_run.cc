#include "tools/bench/trial_run.h"

#include <thread>

#include "dataplane/base/time.h"
#include "tools/bench/buffers.h"

namespace weft::bench {
namespace {

class TrialRun {
 public:
  TrialRun(Library& library, const Trial& trial) : library_(library), trial_(trial) {
    for (uint32_t set = 0; set < trial.in_flight; ++set) sets_.emplace_back(trial, library.rank());
  }

  RankResult Run() {
    RankResult result;
    TrialTotals& totals = result.totals;
    totals.moves_before = library_.Moves();
    Fill(0);
    CallOnEachSet(trial_.warmups);
    TimeCalls(result);
    if (trial_.checks > 0) Check(totals);
    totals.moves_after = library_.Moves();
    library_.algorithm().copy(totals.algorithm.data(), totals.algorithm.size() - 1);
    library_.algorithm_reason().copy(totals.algorithm_reason.data(),
                                     totals.algorithm_reason.size() - 1);
    return result;
  }

 private:
  // A set's next call starts as soon as its last one has finished.
  void CallOnEachSet(uint32_t times) {
    const bool blocking = sets_.size() == 1;
    for (uint32_t i = 0; i < times; ++i) {
      for (const Buffers& set : sets_) {
        if (!blocking && i > 0) library_.AwaitOldest();
        library_.Call(trial_, set.in().data(), set.out().data());
      }
    }
    if (blocking || times == 0) return;
    for (size_t left = sets_.size(); left > 0; --left) library_.AwaitOldest();
  }

  void TimeCalls(RankResult& result) {
    const double calls = static_cast<double>(trial_.calls_per_iteration) * trial_.in_flight;
    result.micros.resize(trial_.iterations);
    library_.Barrier();
    const WireCounts before = library_.Wire();
    Time previous = Clock::now();
    for (float& micros : result.micros) {
      if (trial_.barriers) {
        library_.Barrier();
        previous = Clock::now();
      }
      CallOnEachSet(trial_.calls_per_iteration);
      const Time now = Clock::now();
      micros = static_cast<float>(Seconds(now - previous) * 1e6 / calls);
      previous = now;
    }
    const WireCounts after = library_.Wire();
    result.totals.wire = {after.sent - before.sent, after.received - before.received,
                          after.retransmissions - before.retransmissions};
    // Or the first ranks to finish would take the cores from those still being timed.
    library_.Barrier();
  }

  void Check(TrialTotals& totals) {
    if (trial_.collective == Collective::kBarrier) {
      totals.barrier = PassWithOneRankLate();
      return;
    }
    if (!trial_.in_place) totals.wrong = CountWrong(0);
    for (uint32_t check = 1; check <= trial_.checks; ++check) {
      Fill(check);
      CallOnEachSet(1);
      totals.wrong += CountWrong(check);
    }
  }

  Passage PassWithOneRankLate() {
    if (library_.rank() == trial_.ranks - 1)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const auto entered = std::chrono::steady_clock::now();
    CallOnEachSet(1);
    return {entered, std::chrono::steady_clock::now()};
  }

  // The sets differ, so that a result in the wrong one shows.
  Pattern PatternOf(uint32_t round, uint32_t set) const {
    return {trial_.type, trial_.op, trial_.ranks, round * trial_.in_flight + set};
  }

  void Fill(uint32_t round) {
    for (uint32_t set = 0; set < sets_.size(); ++set) sets_[set].Fill(PatternOf(round, set));
  }

  uint64_t CountWrong(uint32_t round) const {
    uint64_t wrong = 0;
    for (uint32_t set = 0; set < sets_.size(); ++set)
      wrong += sets_[set].CountWrong(PatternOf(round, set));
    return wrong;
  }

  Library& library_;
  const Trial trial_;
  std::vector<Buffers> sets_;
};

}  // namespace

RankResult RunTrial(Library& library, const Trial& trial) {
  if (!library.CanRun(trial)) return {.totals = {.refused = true}};
  return TrialRun(library, trial).Run();
}

}  // namespace weft::bench
