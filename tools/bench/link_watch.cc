#include "tools/bench/link_watch.h"

#include <absl/strings/str_format.h>

#include "proto/management.pb.h"

namespace weft::bench {

std::optional<std::string> LinkWatch::WhyNotFull(double seconds, size_t packets_on_offer) {
  constexpr double kFull = 0.8;
  constexpr size_t kPacketsToFillAPath = 32;
  const Load load = Read();
  if (load.busy_seconds == 0 || load.busy_seconds >= kFull * seconds ||
      packets_on_offer < kPacketsToFillAPath) {
    return std::nullopt;
  }
  return absl::StrFormat(
      "the CPU%s, not the configured rate, is the limit: the busiest link was "
      "%.0f%% busy",
      load.impaired ? " or the links' delay and faults" : "", 100 * load.busy_seconds / seconds);
}

LinkWatch::Load LinkWatch::Read() {
  Load load;
  const auto has_rate = [](const Topology::Link& link) { return link.model.bits_per_second > 0; };
  if (lab_.topology() != nullptr && std::ranges::none_of(lab_.topology()->links, has_rate))
    return load;
  // A run can do without its controller, and then goes without this note.
  const control::FabricStatus status =
      lab_.operator_link().GetStatus().value_or(control::FabricStatus());
  for (const auto& node : status.switches()) {
    for (const control::HopUsage& hop : node.usage().hops()) {
      const uint64_t bytes =
          hop.wire_bytes() - std::exchange(wire_bytes_[hop.from()], hop.wire_bytes());
      load.impaired |= bytes > 0 && hop.impaired();
      if (hop.bits_per_second() == 0) continue;
      load.busy_seconds =
          std::max(load.busy_seconds, 8 * static_cast<double>(bytes) / hop.bits_per_second());
    }
  }
  return load;
}

}  // namespace weft::bench
