#include "tools/bench/transport/plan.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "control/fabric/user_input.h"
#include "dataplane/base/os.h"
#include "dataplane/base/status.h"

namespace weft::bench::transport {
namespace {

using std::chrono::milliseconds;

constexpr size_t kDefaultBytes = 64 << 10;
constexpr size_t kAtomicBytes = sizeof(uint64_t);

constexpr uint32_t kDefaultDepth = 128;
// Towards one rank. It bounds the memory, and the time that a slow link takes to drain.
constexpr size_t kDefaultBytesInFlight = 8 << 20;
// Of one rank: half of what libweft takes, and all that libfabric does.
constexpr uint32_t kMostInFlight = 2048;

constexpr Duration kStreamTime = milliseconds(1000);
constexpr Duration kPingPongTime = milliseconds(500);
constexpr Duration kWarmUpTime = milliseconds(50);
constexpr Duration kPatienceWithDatagrams = milliseconds(100);
constexpr uint64_t kLeastMessagesOfRivals = 4;
constexpr uint64_t kMostSamples = 10'000'000;

absl::Status CheckOp(Mode mode, Op op) {
  if (mode == Mode::kUud && op != Op::kSend) {
    return BadInput("uud carries only send, not ", NameOf(op), "; use --op send, or --mode rud");
  }
  if (mode == Mode::kRudi && op != Op::kWrite && op != Op::kRead) {
    return BadInput("rudi carries only write and read, not ", NameOf(op),
                    "; use one of those, or --mode rud");
  }
  return absl::OkStatus();
}

// Those of the wished sizes that this mode and operation can have.
absl::StatusOr<std::vector<uint64_t>> SizesOf(Mode mode, Op op, const Wishes& wishes,
                                              size_t packet_bytes) {
  WEFT_RETURN_IF_ERROR(CheckOp(mode, op));
  std::vector<uint64_t> sizes = wishes.sizes;
  if (IsAtomic(op)) {
    if (wishes.ops.size() == 1 && sizes.size() == 1 && sizes[0] != kAtomicBytes) {
      return BadInput(NameOf(op), " works on ", kAtomicBytes, " bytes, not ", sizes[0],
                      "; leave out -s");
    }
    return std::vector<uint64_t>{kAtomicBytes};
  }
  if (sizes.empty()) sizes = {mode == Mode::kUud ? packet_bytes : kDefaultBytes};
  if (mode != Mode::kUud) return sizes;
  if (sizes[0] > packet_bytes) {
    return BadInput("a uud message is one packet, which holds ", packet_bytes, " bytes here, not ",
                    sizes[0], "; lower -s, or use --mode rud");
  }
  std::erase_if(sizes, [&](uint64_t size) { return size > packet_bytes; });
  return sizes;
}

uint32_t SlotsOf(const Trial& trial, std::optional<uint32_t> depth) {
  const size_t flows = trial.traffic.fan_in();
  const size_t fitting =
      std::clamp<size_t>(kDefaultBytesInFlight / flows / trial.bytes, 2, kDefaultDepth);
  return std::min<size_t>(depth.value_or(fitting), kMostInFlight / flows);
}

Trial Limited(Trial trial, const Wishes& wishes, Duration usual) {
  if (wishes.messages) {
    trial.most_messages = *wishes.messages;
  } else {
    trial.duration =
        wishes.seconds
            ? std::chrono::duration_cast<Duration>(std::chrono::duration<double>(*wishes.seconds))
            : usual;
  }
  return trial;
}

Trial StreamOf(const Trial& common, const Wishes& wishes) {
  Trial trial = Limited(common, wishes, kStreamTime);
  // Datagrams may never be delivered, so nothing can wait for that.
  if (trial.traffic.Flows().size() == 1 || trial.mode == Mode::kUud) return trial;
  trial.least_messages = wishes.messages.value_or(kLeastMessagesOfRivals);
  trial.most_messages = UINT64_MAX;
  if (wishes.messages) trial.duration = {};
  return trial;
}

Case CaseOf(Trial common, const Wishes& wishes) {
  common.phase = Phase::kStream;
  common.slots = SlotsOf(common, wishes.depth);
  if (wishes.patience) common.patience = *wishes.patience;
  if (common.mode == Mode::kUud) common.patience_with_arrivals = kPatienceWithDatagrams;
  Case result{.check = common};
  result.check.stamp_every_bytes = sizeof(uint64_t);
  result.check.duration = kWarmUpTime;
  if (wishes.stream) result.stream = StreamOf(common, wishes);
  if (!wishes.ping_pong) return result;

  common.phase = Phase::kPingPong;
  common.slots = SlotsOf(common, std::nullopt);
  common.most_messages = kMostSamples;
  result.ping_pong = Limited(common, wishes, kPingPongTime);
  result.ping_pong_warm_up = common;
  result.ping_pong_warm_up->duration = kWarmUpTime;
  // It opens the way back, for which a large message would only take longer.
  result.ping_pong_warm_up->bytes = std::min(common.bytes, kDefaultBytes);
  return result;
}

absl::Status CheckBuffers(const Trial& trial) {
  const size_t bytes = 2 * trial.Flows().size() * trial.slots * trial.slot_bytes();
  return CheckFitsMemory(
      static_cast<double>(bytes),
      absl::StrCat(trial.slots, " buffers of ", trial.bytes, " bytes at both ends of each flow"));
}

}  // namespace

absl::StatusOr<std::vector<Case>> PlanCases(const Wishes& wishes, size_t packet_bytes) {
  std::vector<Case> cases;
  absl::Status refusal;
  for (const Mode mode : wishes.modes) {
    const Op usual = mode == Mode::kUud ? Op::kSend : Op::kWrite;
    for (const Op op : wishes.ops.empty() ? std::vector{usual} : wishes.ops) {
      const absl::StatusOr<std::vector<uint64_t>> sizes = SizesOf(mode, op, wishes, packet_bytes);
      refusal.Update(sizes.status());
      for (const uint64_t bytes : sizes.value_or(std::vector<uint64_t>())) {
        cases.push_back(CaseOf({.mode = mode,
                                .op = op,
                                .bytes = bytes,
                                .traffic = wishes.traffic,
                                .stamp_every_bytes = packet_bytes},
                               wishes));
        WEFT_RETURN_IF_ERROR(CheckBuffers(cases.back().check));
        if (wishes.ping_pong) WEFT_RETURN_IF_ERROR(CheckBuffers(*cases.back().ping_pong));
      }
    }
  }
  if (cases.empty()) return refusal;
  return cases;
}

}  // namespace weft::bench::transport
