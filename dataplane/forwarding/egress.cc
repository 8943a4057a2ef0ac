#include "dataplane/forwarding/egress.h"

#include "dataplane/forwarding/survey.h"

namespace weft {
namespace {

constexpr double kHostQueueBdps = 8;
constexpr double kTurnBytes = WireBytes(kMaxFrameBytes);

bool IsTrimmable(const Envelope& envelope) {
  return envelope.dscp() == Dscp::kTrimmable || envelope.dscp() == Dscp::kTrimmableResend;
}

double BytesOf(const Transit& transit) {
  return static_cast<double>(WireBytes(transit.envelope.frame_bytes()));
}

}  // namespace

Egress::Class Egress::ClassOf(const Transit& transit) {
  if (transit.envelope.dscp() == Dscp::kControl) return kControl;
  if (transit.envelope.trimmed()) return kTrimmed;
  return transit.collective ? kCollective : kForwarded;
}

Egress::Lane& Egress::LaneOf(uint32_t sdi) {
  if (const auto found = lanes_.find(sdi); found != lanes_.end()) return *found->second;
  Lane* lane = empty() && !lanes_.empty() ? lanes_.extract(lanes_.begin()).mapped()
               : free_ != nullptr         ? std::exchange(free_, free_->next)
                                          : &storage_.emplace_back();
  *lane = {};
  return *(lanes_[sdi] = lane);
}

bool Egress::HasRoom(const Lane& lane, const Transit& transit) const {
  const Class kind = ClassOf(transit);
  const Dscp dscp = transit.envelope.dscp();
  const double bdps = config_.from_host                               ? kHostQueueBdps
                      : kind < kForwarded || dscp == Dscp::kTrimmable ? kTrimFrom
                      : dscp == Dscp::kTrimmableResend                ? kTrimResendsFrom
                                                                      : kDropFrom;
  return lane.queues[kind].bytes < bdps * config_.bdp_bytes;
}

bool Egress::Admit(Transit& transit, std::mt19937_64& random, HopCounters& counters) {
  transit.next = nullptr;
  Lane& lane = LaneOf(transit.sdi);
  if (!HasRoom(lane, transit)) {
    // If the newcomer always lost, a sender that is out of step with the port would be locked out.
    const Class kind = ClassOf(transit);
    Transit& last = *lane.queues[kind].last;
    if (last.envelope.frame_bytes() == transit.envelope.frame_bytes() &&
        last.envelope.dscp() == transit.envelope.dscp() && random() % 2 == 0) {
      std::swap(last, transit);
    }
    if (config_.from_host || !IsTrimmable(transit.envelope)) return Refuse(transit);
    Trim(transit);
    ++counters.trims;
    ++counters_[kind].trims;
    if (!HasRoom(lane, transit)) return Refuse(transit);
  }
  Append(lane, transit, counters);
  return true;
}

bool Egress::Refuse(const Transit& transit) {
  QueueCounters& queue = counters_[ClassOf(transit)];
  ++queue.drops;
  queue.dropped_bytes += transit.envelope.frame_bytes();
  return false;
}

void Egress::Trim(Transit& transit) const {
  Envelope& envelope = transit.envelope;
  const Bytes datagram = transit.datagram();
  const size_t kept =
      std::min(kTrimmedDatagramBytes + (IsSealed(datagram) ? kTssBytes : 0), datagram.size());
  envelope.trimmed_bytes = envelope.datagram_bytes - kept;
  envelope.traffic_class = TrafficClass(config_.to_host ? Dscp::kTrimmedLastHop : Dscp::kTrimmed,
                                        envelope.traffic_class & kEcnMarked);
  transit.packet.Narrow(0, envelope.frame_bytes());
  transit.packet.Detach({});
}

void Egress::Append(Lane& lane, Transit& transit, HopCounters& counters) {
  const Class kind = ClassOf(transit);
  Queue& queue = lane.queues[kind];
  if (queue.first == nullptr) queue.served = std::max(queue.served, lane.served);
  (queue.first == nullptr ? queue.first : queue.last->next) = &transit;
  queue.last = &transit;
  queue.bytes += BytesOf(transit);
  if (lane.frames++ == 0) Enlist(lane);

  counters.deepest_queue_bytes =
      std::max(counters.deepest_queue_bytes, static_cast<uint64_t>(queue.bytes));
  QueueCounters& all = counters_[kind];
  all.waiting_bytes += transit.envelope.frame_bytes();
  all.deepest_bytes = std::max(all.deepest_bytes, all.waiting_bytes);
}

void Egress::Enlist(Lane& lane) {
  lane.next = nullptr;
  (first_ == nullptr ? first_ : last_->next) = &lane;
  last_ = &lane;
}

// What the first lane sends beyond its turn counts towards its next.
void Egress::EndTurnIfDue(uint32_t sdi, double bytes) {
  Lane& lane = *first_;
  lane.turn_bytes += bytes;
  if (lane.frames > 0 && lane.turn_bytes < kTurnBytes) return;
  first_ = lane.next;
  if (lane.frames > 0) {
    lane.turn_bytes -= kTurnBytes;
    Enlist(lane);
  } else if (empty()) {
    lane.turn_bytes = 0;
  } else {
    lanes_.erase(sdi);
    lane.next = std::exchange(free_, &lane);
  }
}

Egress::Class Egress::NextClass(const Lane& lane) {
  const auto& queues = lane.queues;
  if (queues[kControl].first != nullptr) return kControl;
  Class next = kClasses;
  for (const Class kind : {kTrimmed, kForwarded, kCollective}) {
    if (queues[kind].first == nullptr) continue;
    if (next == kClasses || queues[kind].served < queues[next].served) next = kind;
  }
  return next;
}

Transit& Egress::Start(Time now, std::mt19937_64& random, HopCounters& counters) {
  Lane& lane = *first_;
  const Class kind = NextClass(lane);
  Queue& queue = lane.queues[kind];
  Transit& transit = *std::exchange(queue.first, queue.first->next);
  const double bytes = BytesOf(transit);
  queue.bytes -= bytes;
  --lane.frames;
  EndTurnIfDue(transit.sdi, bytes);
  pacer_.Charge(now, static_cast<size_t>(bytes));
  QueueCounters& all = counters_[kind];
  ++all.frames;
  all.bytes += transit.envelope.frame_bytes();
  all.waiting_bytes -= transit.envelope.frame_bytes();
  if (kind == kControl) return transit;

  lane.served = queue.served;
  const double share = std::clamp(config_.trimmed_share, 0.01, 0.99);
  queue.served += bytes / (kind == kTrimmed ? share : 1 - share);
  const double chance = (queue.bytes / config_.bdp_bytes - kMarkFrom) / (kMarkAllFrom - kMarkFrom);
  uint8_t& traffic_class = transit.envelope.traffic_class;
  if (chance > 0 && kind != kTrimmed && !config_.from_host && (traffic_class & kEcnMarked) != 0 &&
      std::uniform_real_distribution<>()(random) < chance) {
    traffic_class |= kEcnMarked;
    ++counters.marks;
    ++all.marks;
    all.marked_bytes += transit.envelope.frame_bytes();
  }
  return transit;
}

}  // namespace weft
