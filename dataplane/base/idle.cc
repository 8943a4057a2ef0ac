#include "dataplane/base/idle.h"

#include <sched.h>

#include <algorithm>

namespace weft {

bool IdlePolicy::ShouldSleep(Time now, bool worked) {
  if (worked) {
    idle_since_ = kNever;
    return false;
  }
  if (busy_poll_) return false;
  idle_since_ = std::min(idle_since_, now);
  if (idle_for(now) >= yield_for_) return true;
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
