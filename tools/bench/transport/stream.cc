#include "tools/bench/transport/phases.h"

#include "tools/bench/transport/exchange.h"
#include "tools/bench/transport/window.h"

namespace weft::bench::transport {
namespace {

// A delivery is counted at the target if it sees one, and otherwise when the request completes.
uint64_t DeliveredAt(const Exchange::End& end, Op op) {
  if (CompletesAtTarget(op)) return end.target ? end.target->arrived() : 0;
  return end.initiator ? end.initiator->completed() : 0;
}

// True once it has posted all that it may.
bool FillSlots(Initiator& initiator, const Trial& trial) {
  while (initiator.posted() < trial.most_messages) {
    if (!initiator.Post()) return false;
  }
  return true;
}

}  // namespace

RankResult Stream(Library& library, Board& board, const Trial& trial) {
  Exchange exchange(library, board, trial);
  const std::vector<Exchange::End>& ends = exchange.ends();
  const Time open = exchange.Start();
  Window window(trial, trial.Flows().size(), board.window, open);
  std::vector<Meter> meters(ends.size(), Meter(open));

  const auto count = [&] {
    const Time now = Clock::now();
    for (size_t i = 0; i < ends.size(); ++i) {
      window.Record(meters[i], now, DeliveredAt(ends[i], trial.op));
    }
    return now;
  };
  bool stopped = false;
  exchange.Run([&] {
    const Time now = count();
    if (stopped) return true;
    const bool go_on = window.KeepPosting(now);
    stopped = true;
    for (const Exchange::End& end : ends) {
      // However late we are, every flow sends something.
      if (!end.initiator || (!go_on && end.initiator->posted() > 0)) continue;
      if (!FillSlots(*end.initiator, trial)) stopped = false;
    }
    return stopped;
  });
  exchange.Drain(count);

  RankResult result{.totals = exchange.Finish()};
  for (size_t i = 0; i < ends.size(); ++i) {
    result.totals.messages[ends[i].index] = meters[i].messages();
    result.totals.drained = std::max(result.totals.drained, meters[i].last_delivery() - open);
  }
  const bool by_count = trial.duration == Trial::kNoTimeLimit;
  result.totals.window = by_count ? result.totals.drained : window.close() - open;
  return result;
}

}  // namespace weft::bench::transport
