#pragma once

#include <algorithm>

#include "dataplane/transport/config.h"

namespace weft {

// The sender's half of RCCC: what it may still send, and what it asks the receiver for.
class CreditBalance {
 public:
  CreditBalance(const NsccConfig& config, const TimerConfig& timers)
      : timers_(timers),
        packet_(static_cast<int64_t>(config.packet_bytes)),
        most_(std::max(static_cast<int64_t>(config.max_window()), packet_)),
        balance_(most_) {}

  bool CanSend() const { return balance_ > 0; }
  void Spend(int64_t bytes) { balance_ -= bytes; }

  // The receiver has spoken, so what was sent on speculation ends.
  void OnAnswer() {
    if (std::exchange(speculating_, false)) balance_ = std::min<int64_t>(balance_, 0);
  }

  void OnCredit(Time now, uint32_t counter) {
    OnAnswer();
    const int32_t lead = CounterLead(counter, seen_);
    if (lead <= 0) return;
    seen_ += lead;
    balance_ = std::min(balance_ + lead * kCounterUnit, most_);
    news_at_ = now;
    requests_ = 0;
  }

  // The credit_target for a packet that leaves now, with `wanted` bytes behind it.
  uint32_t Ask(Time now, int64_t wanted) {
    const int64_t demand = std::min(wanted, most_) - balance_;
    asked_ = std::max(asked_, seen_ + UnitsOf(std::max(demand, speculating_ ? packet_ : 0)));
    news_at_ = now;
    return asked_ & kCounterMask;
  }

  // While data waits for credit: at once if all that was asked for has come, else in case of loss.
  Time RequestDeadline() const {
    if (asked_ <= seen_) return {};
    return news_at_ + timers_.BackedOff(4 * timers_.probe_when_clean, requests_);
  }
  void OnAskLost() { asked_ = seen_; }
  void OnRequest() { ++requests_; }

 private:
  const TimerConfig& timers_;
  const int64_t packet_;
  const int64_t most_;
  int64_t balance_;
  bool speculating_ = true;
  // Counters, unwrapped.
  int64_t seen_ = 0;
  int64_t asked_ = 0;
  Time news_at_;
  int requests_ = 0;
};

}  // namespace weft
