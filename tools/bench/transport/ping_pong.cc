#include "tools/bench/transport/phases.h"

#include <algorithm>

#include "tools/bench/transport/exchange.h"

namespace weft::bench::transport {
namespace {

using std::chrono::milliseconds;

// How long a datagram's echo is waited for.
constexpr Duration kShortestWait = milliseconds(10);
constexpr Duration kLongestWait = milliseconds(1000);

// Sends a message, times its answer, and sends the next.
class Pinger {
 public:
  // With no `echoes`, a request's completion is its answer.
  Pinger(const Trial& trial, Initiator& pings, const Target* echoes)
      : trial_(trial), pings_(pings), echoes_(echoes) {}

  // True once it has finished.
  bool Step(Time stop, RankResult& result) {
    if (waiting_) {
      if (Answered()) {
        const Duration trip = Clock::now() - sent_;
        result.micros.push_back(static_cast<float>(Seconds(trip) * (echoes_ ? 0.5e6 : 1e6)));
        wait_ = std::max(kShortestWait, 4 * trip);
        ever_answered_ = true;
      } else if (trial_.mode == Mode::kUud && Clock::now() - sent_ > wait_) {
        if (!ever_answered_) wait_ = std::min(2 * wait_, kLongestWait);
      } else {
        return false;
      }
      waiting_ = false;
    }
    sent_ = Clock::now();
    if (pings_.posted() >= trial_.most_messages || (pings_.posted() > 0 && sent_ >= stop))
      return true;
    echoes_before_ = echoes_ ? echoes_->arrived() : 0;
    waiting_ = pings_.Post();
    return false;
  }

  // One that came too late for a sample is not lost.
  uint64_t unanswered() const {
    return trial_.mode == Mode::kUud
               ? pings_.posted() - std::min(pings_.posted(), echoes_->arrived())
               : 0;
  }

 private:
  bool Answered() const {
    if (echoes_ == nullptr) return pings_.idle();
    if (echoes_->arrived() == echoes_before_) return false;
    // The echo of a datagram that we gave up on is no answer.
    return trial_.mode != Mode::kUud ||
           echoes_->latest() == ((pings_.posted() - 1) & echoes_->contents().sequence_mask());
  }

  const Trial& trial_;
  Initiator& pings_;
  const Target* echoes_;
  bool waiting_ = false;
  bool ever_answered_ = false;
  uint64_t echoes_before_ = 0;
  Time sent_;
  Duration wait_ = kShortestWait;
};

// Answers each ping with a message of the same sequence number.
struct Echoer {
  const Target& pings;
  Initiator& echoes;

  void Step(Mode mode) const {
    if (mode != Mode::kUud) {
      if (echoes.posted() < pings.arrived()) echoes.Post();
      return;
    }
    const uint64_t mask = pings.contents().sequence_mask();
    const uint64_t missed = (pings.latest() - echoes.posted()) & mask;
    if (pings.arrived() == 0 || missed > mask / 2) return;  // It has had its echo.
    echoes.Skip(missed);
    echoes.Post();
  }
};

// Two ranks that send to each other have one ping-pong between them.
bool Pings(const std::vector<Flow>& flows, Flow flow) {
  const auto has = [&](Flow wanted) { return std::count(flows.begin(), flows.end(), wanted) > 0; };
  return has(flow) && (flow.from < flow.to || !has(flow.Reversed()));
}

}  // namespace

RankResult PingPong(Library& library, Board& board, const Trial& trial) {
  const std::vector<Flow> flows = trial.traffic.Flows();
  Exchange exchange(library, board, trial);
  std::vector<Pinger> pingers;
  std::vector<Echoer> echoers;
  for (const Exchange::End& end : exchange.ends()) {
    if (!end.initiator) continue;
    if (!trial.echoed()) {
      pingers.emplace_back(trial, *end.initiator, nullptr);
    } else if (Pings(flows, end.flow)) {
      pingers.emplace_back(trial, *end.initiator, exchange.TargetOf(end.flow.to));
    } else {
      echoers.push_back({*exchange.TargetOf(end.flow.to), *end.initiator});
    }
  }

  RankResult result;
  const Time stop = exchange.Start() + trial.duration;
  exchange.Run([&] {
    for (const Echoer& echoer : echoers) echoer.Step(trial.mode);
    bool finished = true;
    for (Pinger& pinger : pingers) finished = pinger.Step(stop, result) && finished;
    return finished;
  });
  exchange.Drain();
  uint64_t unanswered = 0;
  for (const Pinger& pinger : pingers) unanswered += pinger.unanswered();
  result.totals = exchange.Finish();
  result.totals.lost = unanswered;
  return result;
}

}  // namespace weft::bench::transport
