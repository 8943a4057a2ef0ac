#pragma once

#include "dataplane/base/idle.h"
#include "dataplane/base/os.h"

namespace weft {

// The pauses between tries to reach a controller that has gone.
class Backoff {
 public:
  // `wake` cuts it short.
  void Pause(const Event& wake) {
    pollfd woken{wake.fd(), POLLIN};
    SleepUntil(Clock::now() + pause_, {&woken, 1});
    pause_ = std::min(pause_ * 3 / 2, kLongest);
  }
  void Reset() { pause_ = kShortest; }

 private:
  static constexpr Duration kShortest = std::chrono::milliseconds(20);
  static constexpr Duration kLongest = std::chrono::seconds(1);

  Duration pause_ = kShortest;
};

}  // namespace weft
