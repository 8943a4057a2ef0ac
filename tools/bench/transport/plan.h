// From what the user asked for to the trials that measure it.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <vector>

#include "tools/bench/transport/trial.h"

namespace weft::bench::transport {

// What is left empty was not given.
struct Wishes {
  std::vector<Mode> modes = {Mode::kRud};
  std::vector<Op> ops;
  std::vector<uint64_t> sizes;
  Traffic traffic;
  bool stream = true;
  bool ping_pong = true;
  std::optional<uint32_t> messages;
  std::optional<double> seconds;
  std::optional<uint32_t> depth;
  std::optional<Duration> patience;
};

// One row of the results. Each phase that is run follows an untimed trial of its own kind.
struct Case {
  Trial check;  // A short stream in which every word is a stamp. It is always run.
  std::optional<Trial> stream;
  std::optional<Trial> ping_pong_warm_up;
  std::optional<Trial> ping_pong;
};

// Leaves out what a mode cannot do, unless that is all that was asked for. `packet_bytes` is the
// payload of a full packet.
absl::StatusOr<std::vector<Case>> PlanCases(const Wishes& wishes, size_t packet_bytes);

}  // namespace weft::bench::transport
