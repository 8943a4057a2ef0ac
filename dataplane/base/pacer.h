#pragma once

#include <algorithm>

#include "dataplane/base/time.h"

namespace weft {

// Spaces out bytes at a rate.
class Pacer {
 public:
  // After a pause it lets `burst` worth of bytes go at once, and never more.
  explicit Pacer(Rate rate, Duration burst = {})
      : nanoseconds_per_byte_(1 / rate.BytesIn(std::chrono::nanoseconds(1))), burst_(burst) {}

  Time ready_at() const { return ready_at_; }

  // How many bytes may start now, beyond the first frame.
  size_t Allowance(Time now) const {
    const Duration saved = std::clamp(now - ready_at_, Duration(), burst_);
    return static_cast<size_t>(static_cast<double>(saved.count()) / nanoseconds_per_byte_);
  }

  void Charge(Time now, size_t bytes) {
    // A small frame on a fast link takes a few ticks, so rounding each would bend the rate.
    const double nanoseconds = static_cast<double>(bytes) * nanoseconds_per_byte_ + carry_;
    const std::chrono::nanoseconds whole(static_cast<int64_t>(nanoseconds));
    carry_ = nanoseconds - static_cast<double>(whole.count());
    ready_at_ = std::max(ready_at_, now - burst_) + whole;
  }

 private:
  double nanoseconds_per_byte_;
  Duration burst_;
  Time ready_at_;
  double carry_ = 0;
};

}  // namespace weft
