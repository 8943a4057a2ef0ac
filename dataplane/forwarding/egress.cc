#include "dataplane/forwarding/egress.h"

#include "dataplane/forwarding/survey.h"

namespace weft {
namespace {

constexpr double kHostQueueBdps = 8;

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

bool Egress::HasRoom(const Transit& transit) const {
  const Class kind = ClassOf(transit);
  const Dscp dscp = transit.envelope.dscp();
  const double bdps = config_.from_host                               ? kHostQueueBdps
                      : kind < kForwarded || dscp == Dscp::kTrimmable ? kTrimFrom
                      : dscp == Dscp::kTrimmableResend                ? kTrimResendsFrom
                                                                      : kDropFrom;
  return queues_[kind].bytes < bdps * config_.bdp_bytes;
}

bool Egress::Admit(Transit& transit, std::mt19937_64& random, HopCounters& counters) {
  transit.next = nullptr;
  if (!HasRoom(transit)) {
    // If the newcomer always lost, a sender that is out of step with the port would be locked out.
    Queue& queue = queues_[ClassOf(transit)];
    if (BytesOf(*queue.last) == BytesOf(transit) &&
        queue.last->envelope.dscp() == transit.envelope.dscp() && random() % 2 == 0) {
      std::swap(*queue.last, transit);
    }
    if (config_.from_host || !IsTrimmable(transit.envelope)) return false;
    Trim(transit);
    ++counters.trims;
    if (!HasRoom(transit)) return false;
  }
  Append(transit, counters);
  return true;
}

void Egress::Trim(Transit& transit) const {
  Envelope& envelope = transit.envelope;
  const size_t kept = std::min(kTrimmedDatagramBytes, transit.datagram().size());
  envelope.trimmed_bytes = envelope.datagram_bytes - kept;
  envelope.traffic_class = TrafficClass(config_.to_host ? Dscp::kTrimmedLastHop : Dscp::kTrimmed,
                                        envelope.traffic_class & kEcnMarked);
  transit.packet.Narrow(0, envelope.frame_bytes());
  transit.packet.Detach({});
}

void Egress::Append(Transit& transit, HopCounters& counters) {
  Queue& queue = queues_[ClassOf(transit)];
  if (queue.first == nullptr) queue.served = std::max(queue.served, served_);
  (queue.first == nullptr ? queue.first : queue.last->next) = &transit;
  queue.last = &transit;
  queue.bytes += BytesOf(transit);
  counters.deepest_queue_bytes =
      std::max(counters.deepest_queue_bytes, static_cast<uint64_t>(queue.bytes));
  ++frames_;
}

Egress::Class Egress::NextClass() const {
  if (queues_[kControl].first != nullptr) return kControl;
  Class next = kClasses;
  for (const Class kind : {kTrimmed, kForwarded, kCollective}) {
    if (queues_[kind].first == nullptr) continue;
    if (next == kClasses || queues_[kind].served < queues_[next].served) next = kind;
  }
  return next;
}

Transit& Egress::Start(Time now, std::mt19937_64& random, HopCounters& counters) {
  const Class kind = NextClass();
  Queue& queue = queues_[kind];
  Transit& transit = *std::exchange(queue.first, queue.first->next);
  const double bytes = BytesOf(transit);
  queue.bytes -= bytes;
  --frames_;
  pacer_.Charge(now, static_cast<size_t>(bytes));
  if (kind == kControl) return transit;

  served_ = queue.served;
  const double share = std::clamp(config_.trimmed_share, 0.01, 0.99);
  queue.served += bytes / (kind == kTrimmed ? share : 1 - share);
  const double chance = (queue.bytes / config_.bdp_bytes - kMarkFrom) / (kMarkAllFrom - kMarkFrom);
  uint8_t& traffic_class = transit.envelope.traffic_class;
  if (chance > 0 && kind != kTrimmed && !config_.from_host && (traffic_class & kEcnMarked) != 0 &&
      std::uniform_real_distribution<>()(random) < chance) {
    traffic_class |= kEcnMarked;
    ++counters.marks;
  }
  return transit;
}

}  // namespace weft
