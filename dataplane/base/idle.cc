#include "dataplane/base/idle.h"

#include <sched.h>

#include <algorithm>

namespace weft {

namespace {

// A yield that comes back this soon found nobody else who wanted the core.
constexpr Duration kLoneYield = std::chrono::nanoseconds(700);
constexpr Duration kSpinWhenAlone = std::chrono::microseconds(3);

}  // namespace

bool IdlePolicy::ShouldSleep(Time now, bool worked) {
  const Time yielded_at = std::exchange(yielded_at_, kNever);
  if (yielded_at != kNever && now - yielded_at < kLoneYield) spin_until_ = now + kSpinWhenAlone;
  if (worked) {
    idle_since_ = kNever;
    return false;
  }
  if (busy_poll_) return false;
  idle_since_ = std::min(idle_since_, now);
  if (idle_for(now) >= yield_for_) return true;
  if (now < spin_until_) return false;
  yielded_at_ = now;
  sched_yield();
  return false;
}

void SleepUntil(Time deadline, std::span<pollfd> descriptors) {
  const Duration wait = std::max(deadline - Clock::now(), Duration::zero());
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(wait);
  const timespec timeout{seconds.count(), std::chrono::nanoseconds(wait - seconds).count()};
  ppoll(descriptors.data(), descriptors.size(), deadline == kNever ? nullptr : &timeout, nullptr);
}

}  // namespace weft
