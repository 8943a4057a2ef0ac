// The values of lab files and of flags, as people type them. What could mean two things is refused.
#pragma once

#include <absl/status/statusor.h>

#include "proto/sizes.h"
#include "proto/topology.h"

namespace weft {

// Bits per second, in powers of 1000: "10G", "2.5 Gbps", "10Gb/s", "100 Mbit/s". "0" and
// "unlimited" give 0.
absl::StatusOr<double> ParseRate(const std::string& text);

// "500ns", "1us", "1 µs", "2.5ms", "1s" or "0", up to an hour, to the nearest nanosecond.
absl::StatusOr<std::chrono::nanoseconds> ParseTime(const std::string& text);
// A time that a link may add, which is at most 10 s.
absl::StatusOr<std::chrono::nanoseconds> ParseDelay(const std::string& text);

// "1%", "0.5 %", or a share such as "0.01". It is below 1.
absl::StatusOr<double> ParseShare(const std::string& text);

absl::StatusOr<Paths> ParsePaths(const std::string& text);
absl::StatusOr<Congestion> ParseCongestion(const std::string& text);

// "2.5 Gb/s", or "unlimited" for 0.
std::string DescribeRate(double bits_per_second);

}  // namespace weft
