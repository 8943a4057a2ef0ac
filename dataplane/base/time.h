#pragma once

#include <chrono>
#include <string>

namespace weft {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Time = Clock::time_point;

inline constexpr Time kNever = Time::max();

inline double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

inline Duration FromSeconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

// "1.5s", "10m".
std::string Describe(Duration duration);

class Rate {
 public:
  static constexpr Rate Gbps(double gigabits_per_second) {
    return Rate(gigabits_per_second / 8e-9);
  }
  double BytesIn(Duration duration) const { return bytes_per_second_ * Seconds(duration); }
  constexpr Rate operator*(double factor) const { return Rate(bytes_per_second_ * factor); }
  constexpr bool operator<(Rate other) const { return bytes_per_second_ < other.bytes_per_second_; }

 private:
  constexpr explicit Rate(double bytes_per_second) : bytes_per_second_(bytes_per_second) {}
  double bytes_per_second_;
};

// What cores that are shared with other processes can sustain, not what a NIC could.
inline constexpr Rate kCoreRate = Rate::Gbps(25);

}  // namespace weft
