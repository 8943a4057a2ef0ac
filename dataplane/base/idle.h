// Polite polling: spin while there is work, then yield, then sleep.
#pragma once

#include <poll.h>

#include <algorithm>
#include <span>
#include <utility>

#include "dataplane/base/time.h"

namespace weft {

class IdlePolicy {
 public:
  // Longer than a round of a collective whose processes share cores, so that a busy group pays for
  // no wake-ups.
  static constexpr Duration kYieldFor = std::chrono::milliseconds(1);

  explicit IdlePolicy(bool busy_poll, Duration yield_for = kYieldFor)
      : busy_poll_(busy_poll), yield_for_(yield_for) {}

  // Call after each turn of a polling loop. It may give the core away for a moment, and returns
  // true once the loop should sleep until something happens.
  bool ShouldSleep(Time now, bool worked);

  // Call before each turn. True if the thread was kept off its core for longer than `limit`.
  bool Stalled(Time now, Duration limit) {
    const Time previous = std::exchange(last_turn_, now);
    return previous != kNever && now - previous > limit;
  }
  // Call after a sleep, which is no stall unless it ran past its deadline.
  void OnWake(Time deadline) { last_turn_ = std::max(last_turn_, deadline); }
  // Call when the loop starts on new work after a pause.
  void Restart() { last_turn_ = idle_since_ = kNever; }

  Duration idle_for(Time now) const {
    return idle_since_ == kNever ? Duration() : now - idle_since_;
  }

 private:
  bool busy_poll_;
  Duration yield_for_;
  Time idle_since_ = kNever;
  Time last_turn_ = kNever;
  Time yielded_at_ = kNever;  // Until the turn after it.
  Time spin_until_;
};

// Returns when a descriptor is ready, at `deadline`, or on a signal.
void SleepUntil(Time deadline, std::span<pollfd> descriptors);

}  // namespace weft
