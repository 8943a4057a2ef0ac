#include "tools/manage/diagnosis.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_format.h>

#include "control/fabric/quantities.h"
#include "dataplane/base/time.h"
#include "proto/drop.h"
#include "proto/fault.h"
#include "proto/group_usage.h"
#include "proto/profile.h"

namespace weft {
namespace {

using control::FabricStatus;
using control::GroupUsage;
using control::SwitchUsage;
using Group = FabricStatus::Group;

// The share of the time from which a link or a core counts as full.
constexpr double kFull = 0.8;
// Some chunk is nearly always waiting, and on a shared core for some time slices.
constexpr double kLongWaitSeconds = 0.1;
// Each loss holds the window up for a round trip or more.
constexpr double kHarmfulResendsPerWindow = 0.25;
// Unless the switch saw frames go missing, fewer resends are put down to timers that ran out early.
constexpr double kUnexplainedResendShare = 0.02, kLeastUnexplainedResends = 50;

constexpr std::array kLosses = {Drop::kLinkLoss, Drop::kQueueFull, Drop::kPortFull, Drop::kNoBuffer,
                                Drop::kBadCrc};

double Growth(uint64_t before, uint64_t after) {
  return static_cast<double>(after - std::min(before, after));
}

uint64_t LostFrames(const SwitchUsage& usage) {
  uint64_t lost = 0;
  for (const Drop drop : kLosses) {
    const auto count = usage.drops().find(std::string(Name(drop)));
    if (count != usage.drops().end()) lost += count->second;
  }
  for (const control::HopUsage& hop : usage.hops()) lost += hop.trims();
  return lost;
}

FabricLoad LoadOf(const FabricStatus::Switch& earlier, const FabricStatus::Switch& later) {
  const SwitchUsage& before = earlier.usage();
  const SwitchUsage& after = later.usage();
  if (!earlier.has_usage() || after.uptime_seconds() <= before.uptime_seconds()) return {};
  // The aggregator is about half way along the longest path.
  FabricLoad load{.seconds = after.uptime_seconds() - before.uptime_seconds(),
                  .round_trip_seconds = later.link_rtt_seconds() / 2};
  load.switch_busy_share = (after.busy_seconds() - before.busy_seconds()) / load.seconds;
  load.lost_frames = static_cast<uint64_t>(Growth(LostFrames(before), LostFrames(after)));

  absl::flat_hash_map<std::string, uint64_t> wire_bytes;
  for (const control::HopUsage& hop : before.hops()) wire_bytes[hop.from()] = hop.wire_bytes();
  for (const control::HopUsage& hop : after.hops()) {
    if (hop.bits_per_second() == 0) continue;
    const double bits = 8 * Growth(wire_bytes[hop.from()], hop.wire_bytes());
    const double share = bits / hop.bits_per_second() / load.seconds;
    if (share <= load.port_busy_share) continue;
    load.busiest_port = hop.from();
    load.port_busy_share = share;
    load.port_bits_per_second = hop.bits_per_second();
  }
  return load;
}

bool IsLossy(const Group& group, const Diagnosis& figures, const FabricLoad& load) {
  const auto chunks = static_cast<double>(figures.chunks);
  const auto resent = static_cast<double>(figures.retransmissions);
  if (resent * group.window() < kHarmfulResendsPerWindow * chunks) return false;
  const double packets = 2 * chunks * group.size();
  return load.lost_frames > 0 ||
         resent >= std::max(kUnexplainedResendShare * packets, kLeastUnexplainedResends);
}

// From the causes that the counters show best to the one that is left when they show none.
Limit LimitOf(const Group& group, const GroupUsage& usage, const Diagnosis& figures,
              const FabricLoad& load) {
  const bool waits = !usage.missing_ranks().empty();
  // A stalled group needs no link or core, so a full one is somebody else's.
  if (figures.chunks == 0) return waits ? Limit::kRanks : Limit::kIdle;
  if (load.port_busy_share >= kFull) return Limit::kPortRate;
  if (IsLossy(group, figures, load)) return Limit::kLoss;
  if (waits && usage.waited_seconds() >= kLongWaitSeconds + 4 * load.round_trip_seconds) {
    return Limit::kRanks;
  }
  if (load.switch_busy_share >= kFull) return Limit::kSwitchCpu;
  if (figures.chunks_per_round_trip >= group.window() / 2.0) return Limit::kWindow;
  const bool far = load.round_trip_seconds >= Seconds(kSoftwareRtt);
  return far && figures.chunks_per_round_trip >= 0.5 ? Limit::kDelay : Limit::kRankCpu;
}

std::string DescribeSeconds(double seconds) {
  if (seconds >= 1) return absl::StrFormat("%.1f s", seconds);
  return absl::StrFormat("%.3g ms", std::min(seconds * 1e3, 999.0));
}

std::string DescribeWait(const Diagnosis& diagnosis) {
  std::bitset<kMaxFanIn> ranks;
  for (const uint32_t rank : diagnosis.missing_ranks) {
    if (rank < ranks.size()) ranks.set(rank);
  }
  return absl::StrFormat("has waited %s for %s", DescribeSeconds(diagnosis.waited_seconds),
                         DescribeRanks(ranks));
}

std::string DescribeHeadroom(const FabricLoad& load) {
  std::string core =
      absl::StrFormat("the switch's core was %.0f%% busy", 100 * load.switch_busy_share);
  if (load.busiest_port.empty()) return core;
  return absl::StrFormat("%s, and the busiest port %.0f%%", core, 100 * load.port_busy_share);
}

std::string Explain(const Diagnosis& d, const FabricLoad& load) {
  const std::string pace =
      absl::StrFormat("%.0f chunks/s", static_cast<double>(d.chunks) / load.seconds);
  const std::string flight = absl::StrFormat(
      "%.1f chunks in each round trip of %s, with a window of %d chunks of %d B",
      d.chunks_per_round_trip, DescribeSeconds(load.round_trip_seconds), d.window, d.chunk_bytes);
  const std::string resent =
      d.retransmissions == 0 ? ""
                             : absl::StrFormat("; %d packets were sent again", d.retransmissions);
  switch (d.limit) {
    case Limit::kForming:
      if (d.missing_ranks.empty()) return "forming: every rank has joined, and is being connected";
      return "forming: it " + DescribeWait(d) + " to join";
    case Limit::kFailed:
      return "failed: its calls return an error that gives the cause";
    case Limit::kMoving:
      return "moving: its calls wait, since " + d.reason;
    case Limit::kHosts:
      return "on the hosts, which no switch can report on, since " + d.reason;
    case Limit::kUnknown:
      return "unknown: the switch did not report on it";
    case Limit::kIdle:
      return "idle: no chunk has arrived for " + DescribeSeconds(load.seconds) + resent;
    case Limit::kRanks:
      return absl::StrFormat("missing ranks: %s %s%s", d.call, DescribeWait(d), resent);
    case Limit::kPortRate:
      return absl::StrFormat("port rate: %s was %.0f%% busy at %s; %s", load.busiest_port,
                             100 * load.port_busy_share, DescribeRate(load.port_bits_per_second),
                             pace);
    case Limit::kLoss:
      return absl::StrFormat(
          "loss: %d packets were sent again for %d chunks, and the switch saw %d frames lost; %s",
          d.retransmissions, d.chunks, load.lost_frames, pace);
    case Limit::kSwitchCpu:
      return absl::StrFormat("the switch's CPU: %s; %s", DescribeHeadroom(load), pace);
    case Limit::kWindow:
      return absl::StrFormat("window: %s; %s", flight, DescribeHeadroom(load));
    case Limit::kDelay:
      return absl::StrFormat("the links' delay: the window is not filled; %s", flight);
    case Limit::kRankCpu:
      return absl::StrFormat("the ranks' CPU, or their work between calls: %s; %s", pace,
                             DescribeHeadroom(load));
  }
  return {};
}

void NoteWait(const auto& source, Diagnosis& diagnosis) {
  diagnosis.missing_ranks.assign(source.missing_ranks().begin(), source.missing_ranks().end());
  diagnosis.waited_seconds = source.waited_seconds();
}

void DiagnoseRunning(const Group& group, const GroupUsage& before, const GroupUsage& after,
                     const FabricLoad& load, Diagnosis& diagnosis) {
  const double chunks = Growth(before.chunks_reduced(), after.chunks_reduced());
  diagnosis.chunks = static_cast<uint64_t>(chunks);
  diagnosis.retransmissions =
      static_cast<uint64_t>(Growth(before.retransmissions(), after.retransmissions()));
  diagnosis.bits_per_second = 8 * chunks * group.chunk_bytes() / load.seconds;
  diagnosis.chunks_per_round_trip = chunks * load.round_trip_seconds / load.seconds;
  diagnosis.call = after.call();
  diagnosis.limit = LimitOf(group, after, diagnosis, load);
  if (diagnosis.limit == Limit::kRanks) NoteWait(after, diagnosis);
}

const FabricStatus::Switch& SwitchOf(const FabricStatus& status) {
  return status.switches().empty() ? FabricStatus::Switch::default_instance() : status.switches(0);
}

}  // namespace

const char* NameOf(Limit limit) {
  constexpr std::array kNames = {"forming", "failed", "moving",    "hosts", "unknown",
                                 "idle",    "ranks",  "port_rate", "loss",  "switch_cpu",
                                 "window",  "delay",  "rank_cpu"};
  static_assert(kNames.size() == static_cast<size_t>(Limit::kRankCpu) + 1);
  return kNames[static_cast<size_t>(limit)];
}

Diagnoses Diagnose(const FabricStatus& before, const FabricStatus& after) {
  Diagnoses result{.fabric = LoadOf(SwitchOf(before), SwitchOf(after))};
  auto earlier = UsageByCid(before);
  auto later = UsageByCid(after);
  for (const Group& group : after.groups()) {
    Diagnosis diagnosis{.pod = group.pod(),
                        .group = group.name(),
                        .cid = group.cid(),
                        .reason = group.reason(),
                        .window = group.window(),
                        .chunk_bytes = group.chunk_bytes()};
    if (group.state() == "forming") {
      diagnosis.limit = Limit::kForming;
      NoteWait(group, diagnosis);
    } else if (group.state() == "failed") {
      diagnosis.limit = Limit::kFailed;
    } else if (group.endpoints()) {
      continue;
    } else if (group.algorithm() == "none" || group.algorithm() == "host") {
      diagnosis.limit = group.algorithm() == "host" ? Limit::kHosts : Limit::kMoving;
    } else if (result.fabric.seconds > 0 && later.contains(group.cid())) {
      DiagnoseRunning(group, earlier[group.cid()], later[group.cid()], result.fabric, diagnosis);
    }
    diagnosis.explanation = Explain(diagnosis, result.fabric);
    result.groups.push_back(std::move(diagnosis));
  }
  return result;
}

}  // namespace weft
