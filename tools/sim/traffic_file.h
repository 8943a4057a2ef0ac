// The connection matrices of the htsim simulator (.cm files), whose format docs/labs.md gives.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>

#include "proto/topology.h"

namespace weft {

inline constexpr size_t kMostFlows = 1 << 20;  // And as many triggers.
inline constexpr uint64_t kMostFlowBytes = uint64_t{1} << 40;
inline constexpr size_t kMostTrafficFileBytes = 128 << 20;

// Triggers here are indexes into Traffic::triggers.
struct Flow {
  NodeId source = 0;
  NodeId destination = 0;            // Never the source.
  std::chrono::nanoseconds start{};  // 0 if it has a trigger.
  uint64_t bytes = 0;                // At least 1.
  uint64_t id = 0;                   // Unique, and above 0.
  // It waits for this trigger to start it.
  std::optional<uint32_t> trigger;
  // It activates this one once, when the sender has its last acknowledgement.
  std::optional<uint32_t> send_done_trigger;
  // It activates this one once, when the receiver has every byte.
  std::optional<uint32_t> recv_done_trigger;
  bool operator==(const Flow&) const = default;
};

// Starts the flows that wait for it, with no delay. Activations beyond those needed do nothing.
struct Trigger {
  enum Kind {
    kOneshot,    // The first activation starts them all.
    kMultishot,  // Each activation starts the next one, in the order of Traffic::flows.
    kBarrier,    // Activation number `count` starts them all.
  };
  uint32_t id = 0;  // As in the file.
  Kind kind = kOneshot;
  uint32_t count = 1;  // 1 unless it is a barrier.
  bool operator==(const Trigger&) const = default;
};

// Both lists keep the file's order. If every flow that starts also ends, every flow starts.
struct Traffic {
  NodeId nodes = 0;  // Above every source and destination.
  std::vector<Flow> flows;
  std::vector<Trigger> triggers;
  bool operator==(const Traffic&) const = default;
};

// Every error is InvalidArgument: "FILE:LINE: what is wrong; the remedy".
absl::StatusOr<Traffic> ParseTraffic(const std::string& text, const std::string& file_name);
absl::StatusOr<Traffic> ReadTraffic(const std::filesystem::path& path);

}  // namespace weft
