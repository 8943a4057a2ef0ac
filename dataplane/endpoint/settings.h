#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/time.h"

namespace weft {

inline constexpr const char* kDefaultGroup = "world";

// In the order of Algorithm in control.proto.
enum class Algorithm : uint8_t { kAuto, kSwitch, kHost };
inline constexpr std::array<const char*, 3> kAlgorithmNames = {"auto", "switch", "host"};

struct Membership {
  std::string group;
  int rank = 0;
  int size = 0;
  std::optional<int> place;  // Picks its host, in place of its rank.
  bool endpoints = false;    // A group for messages, not for collectives.
};

struct Settings {
  std::string controller;
  std::string pod;
  std::string token;
  std::string job;
  std::string host;
  Duration deadline = std::chrono::minutes(10);
  Algorithm algorithm = Algorithm::kAuto;
  bool busy_poll = false;
  std::vector<int> call_cpus;     // Where the calling thread runs while it moves much data.
  std::vector<int> latency_cpus;  // Where it runs while it trades small messages in turn.
};

// Returns a variable's value, or null. An empty value counts as unset.
using Environment = std::function<const char*(const char*)>;

absl::StatusOr<Membership> MembershipFrom(const Environment& environment);
absl::StatusOr<Settings> SettingsFrom(const Environment& environment);

// "30s", "2m", "1h30m", "500 ms", or a bare number of seconds.
absl::StatusOr<Duration> ParseDeadline(const std::string& text);

}  // namespace weft
