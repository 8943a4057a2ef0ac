#include "tools/bench/transport/exchange.h"

#include <absl/strings/str_cat.h>
#include <sched.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace weft::bench::transport {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

// The board wakes nobody, so a waiting rank looks at it after naps that grow with the wait.
constexpr Duration kShortestNap = microseconds(50);
constexpr Duration kLongestNap = milliseconds(20);

}  // namespace

Exchange::Exchange(Library& library, Board& board, const Trial& trial)
    : library_(library),
      board_(board),
      trial_(trial),
      flows_(trial.Flows()),
      flows_in_(std::count_if(flows_.begin(), flows_.end(),
                              [&](Flow flow) { return flow.to == library.rank(); })),
      region_(trial, IsSend(trial.op) ? 0 : flows_in_ * trial.slots),
      inbox_(library, trial, flows_in_),
      targets_by_sender_(trial.traffic.ranks) {
  const MutableBytes region = region_.all();
  const uint64_t key = region.empty() ? 0 : library.Register(region);
  size_t offset = 0;
  for (size_t index = 0; index < flows_.size(); ++index) {
    const Flow flow = flows_[index];
    Board::FlowNotes& notes = board.flows[index];
    if (flow.from != library.rank() && flow.to != library.rank()) continue;
    ends_.push_back({index, flow});
    End& end = ends_.back();
    if (flow.from == library.rank()) {
      end.initiator = std::make_unique<Initiator>(library, trial, flow, notes);
    } else {
      const size_t share = region.size() / flows_in_;
      end.target = std::make_unique<Target>(trial, flow, region.subspan(offset, share));
      targets_by_sender_[flow.from] = end.target.get();
      notes = {.key = key, .offset = offset};
      offset += share;
    }
  }
}

Time Exchange::Start() {
  if (library_.rank() == 0) board_.window.Reset();
  inbox_.Refill();
  Barrier();
  at_start_ = library_.counters();
  // Ranks leave a long wait up to a nap apart, so they meet once more without napping.
  const uint64_t ticket = board_.barrier.Arrive(trial_.traffic.ranks_taking_part());
  while (!board_.barrier.Passed(ticket)) Poll(kShortestNap);
  return board_.barrier.passed_at();
}

void Exchange::Run(const std::function<bool()>& step) {
  watching_region_ = trial_.echoed() && trial_.op == Op::kWrite;
  Await(step);
  Barrier(step);
  watching_region_ = false;
}

void Exchange::Drain(const std::function<void()>& step) {
  for (const End& end : ends_) {
    if (end.initiator) board_.flows[end.index].posted = end.initiator->posted();
  }
  Await([&] {
    step();
    return std::all_of(ends_.begin(), ends_.end(),
                       [](const End& end) { return !end.initiator || end.initiator->idle(); });
  });
  Barrier(step);
  const auto has_all = [&] {
    step();
    return std::all_of(ends_.begin(), ends_.end(), [&](const End& end) {
      return !end.target || end.target->HasAll(board_.flows[end.index].posted);
    });
  };
  PollUntil(has_all, trial_.patience_with_arrivals);
  counted_ = library_.counters() - at_start_;
}

RankTotals Exchange::Finish() {
  UseUpReceives();
  Barrier();
  if (!region_.all().empty()) library_.Deregister();

  RankTotals totals{.wrong = strays_ + inbox_.CountWrong(), .counters = counted_};
  for (const End& end : ends_) {
    const uint64_t posted = board_.flows[end.index].posted;
    totals.wrong += end.target ? end.target->CountWrong(posted) : end.initiator->CountWrong();
    if (end.target && trial_.mode == Mode::kUud) {
      totals.lost += posted - std::min(posted, end.target->arrived());
    }
  }
  return totals;
}

// A receive cannot be taken back, and its buffer is about to go. So each gets an empty message.
void Exchange::UseUpReceives() {
  if (!IsSend(trial_.op)) return;
  receiving_ = false;
  size_t to_fill = inbox_.posted();
  for (const End& end : ends_) {
    if (end.target) board_.flows[end.index].receives_to_fill = std::exchange(to_fill, 0);
  }
  Barrier();
  const Op op = trial_.op == Op::kTaggedSend ? Op::kTaggedSend : Op::kSend;
  for (const End& end : ends_) {
    if (!end.initiator) continue;
    size_t left = board_.flows[end.index].receives_to_fill;
    const Request filler{.op = op, .peer = end.flow.to, .more = true, .context = this};
    Await([&] {
      for (; left > 0 && library_.Post(filler); --left) ++fillers_in_flight_;
      return left == 0;
    });
  }
  Await([&] { return fillers_in_flight_ == 0 && inbox_.posted() == 0; });
}

void Exchange::Poll(Duration timeout) {
  // Only now, so that an answer has gone out first.
  if (receiving_) inbox_.Refill();
  const uint64_t before = events_;
  for (const Completion& completion : library_.Poll(watching_region_ ? Duration() : timeout)) {
    Dispatch(completion);
    ++events_;
  }
  if (!watching_region_) return;
  for (const End& end : ends_) {
    if (end.target && end.target->WatchRegion()) ++events_;
  }
  if (events_ == before) sched_yield();
}

void Exchange::Dispatch(const Completion& completion) {
  if (completion.kind == Completion::Kind::kReceive) {
    inbox_.OnReceive(completion, TargetOf(completion.sender));
  } else if (completion.kind == Completion::Kind::kRemoteWrite) {
    constexpr int kBits = Initiator::kImmediateSequenceBits;
    Target* target = TargetOf(completion.immediate >> kBits);
    if (target == nullptr || trial_.op != Op::kWriteImmediate) {
      ++strays_;
    } else {
      target->OnImmediate(completion.immediate & ((uint64_t{1} << kBits) - 1));
    }
  } else if (completion.context == this) {
    --fillers_in_flight_;
  } else {
    Initiator::Complete(completion.context);
  }
}

Target* Exchange::TargetOf(uint64_t sender) const {
  return sender < targets_by_sender_.size() ? targets_by_sender_[sender] : nullptr;
}

bool Exchange::PollUntil(const std::function<bool()>& done, Duration patience) {
  // The clock is read only after a poll that brought nothing.
  Time quiet_since = kNever;
  Duration quiet{};
  while (!done()) {
    if (quiet >= patience) return false;
    const uint64_t before = events_;
    Poll(std::clamp(quiet / 4, kShortestNap, kLongestNap));
    if (events_ == before) {
      const Time now = Clock::now();
      quiet_since = std::min(quiet_since, now);
      quiet = now - quiet_since;
    } else {
      quiet_since = kNever;
      quiet = {};
    }
  }
  return true;
}

void Exchange::Await(const std::function<bool()>& done) {
  if (PollUntil(done, trial_.patience)) return;
  throw std::runtime_error(absl::StrCat("rank ", library_.rank(), " saw no ", NameOf(trial_.op),
                                        " of ", trial_.bytes, " bytes complete for ",
                                        Describe(trial_.patience),
                                        "; if the links are that slow, raise --deadline"));
}

void Exchange::Barrier(const std::function<void()>& step) {
  const uint64_t ticket = board_.barrier.Arrive(trial_.traffic.ranks_taking_part());
  const auto passed = [&] {
    step();
    return board_.barrier.Passed(ticket);
  };
  PollUntil(passed, Trial::kNoTimeLimit);
}

}  // namespace weft::bench::transport
