#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <queue>

#include "dataplane/forwarding/egress.h"
#include "dataplane/forwarding/survey.h"

namespace weft {

// The switches and links of a topology. It does no I/O and reads no clock, and one seed decides
// every fault.
//
// Frames move in the order of their own times, so a caller that comes late finds all that the links
// would have done meanwhile, and no link ever beats its rate.
class Forwarder {
 public:
  // A datagram, in up to three pieces.
  using Parts = std::array<Bytes, 3>;
  using Tap = std::function<void(Time, HopId, const Envelope&, const Parts&)>;

  // `pool` is for duplicates, and must outlive the forwarder like the pools of all its packets.
  Forwarder(const Topology& topology, const SurveyOptions& options, uint64_t seed,
            BufferPool& pool);

  // The node that has this address. One from outside the plan counts as the first host's.
  NodeId NodeOf(IpAddress ip) const {
    const AddressPlan& plan = profile_.plan;
    if (ip == plan.switch_address) return centre_;
    return plan.Contains(ip) ? plan.HostOf(ip) : plan.IsSite(ip) ? plan.SwitchOf(ip) : 0;
  }
  // Such a switch has no hosts. While it is down, frames go round it or are dropped.
  void SetDown(NodeId node, bool down);

  // If no link can hold, change or copy a frame, Pass can stand in for Enter and PollExit, and
  // the frame stays where it is. It returns whether the frame gets through. Its two ends are not in
  // one switch.
  bool instant() const { return instant_; }
  bool Pass(Time now, Envelope& envelope, const Parts& parts);

  // The frame leaves the node of its source address. PollExit must have caught up with `now`. It
  // waits in the queues of the pod `sdi`.
  void Enter(Time now, Relayed frame, uint32_t sdi = 0);
  // Moves frames until one reaches its destination, and hands that over. False if none does by
  // `now`.
  bool PollExit(Time now, Relayed& out, uint32_t* sdi = nullptr);
  Time NextDeadline() const { return events_.empty() ? kNever : events_.top().time; }

  // `tap` sees the frames that start across any hop that is watched.
  void SetTap(Tap tap) { tap_ = std::move(tap); }
  void Watch(HopId hop, bool watched) { hops_[hop].watched = watched; }

  const Topology& topology() const { return topology_; }
  const Routes& routes() const { return routes_; }
  const FabricProfile& profile() const { return profile_; }
  const HopCounters& counters(HopId hop) const { return hops_[hop].counters; }
  // Null if the link has no rate.
  const Egress* egress(HopId hop) const { return hops_[hop].egress.get(); }
  const DropCounters& drops() const { return drops_; }

 private:
  struct Hop {
    HopCounters counters;
    LinkModel model;
    std::unique_ptr<Egress> egress;  // Null if the link has no rate.
    bool watched = false;
  };
  // A frame reaches the far end of a hop or, with no frame, the hop's port is free again.
  struct Event {
    Time time;
    uint32_t order = 0;
    HopId hop = 0;
    Transit* transit = nullptr;

    bool operator>(const Event& other) const {
      return time != other.time ? time > other.time : static_cast<int32_t>(order - other.order) > 0;
    }
  };

  bool Chance(double share) {
    return share > 0 && std::uniform_real_distribution<>()(random_) < share;
  }
  bool Route(Envelope& envelope, NodeId at);
  bool Cross(Time now, HopId id, const Envelope& envelope, const Parts& parts);
  void Forward(Time now, NodeId at, Transit& transit);
  void Serve(Time now, HopId id);
  void Transmit(Time start, Time end, HopId id, Transit& transit);
  void Launch(Time end, HopId id, Transit& transit);
  void Schedule(Time time, HopId hop, Transit* transit) {
    events_.push({time, ++order_, hop, transit});
  }
  Transit& NewTransit();
  void Free(Transit& transit);

  const Topology topology_;
  Routes routes_;
  const NodeId centre_;
  std::set<NodeId> down_;
  const FabricProfile profile_;
  BufferPool& pool_;
  std::mt19937_64 random_;
  std::vector<Hop> hops_;
  bool instant_ = true;
  Tap tap_;
  DropCounters drops_;

  std::deque<Transit> transits_;  // As many as there have ever been frames, which pools bound.
  Transit* free_ = nullptr;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  uint32_t order_ = 0;
};

// Inline, since it is all that a plain lab adds to each packet.
inline bool Forwarder::Pass(Time now, Envelope& envelope, const Parts& parts) {
  const NodeId destination = NodeOf(envelope.destination);
  const uint64_t flow = FlowOf(envelope);
  NodeId at = NodeOf(envelope.source);
  do {
    if (!Route(envelope, at)) return false;
    const HopId hop = routes_.Next(at, destination, flow);
    if (hop == kNoHop) {
      drops_.Count(Drop::kNoRoute);
      return false;
    }
    if (!Cross(now, hop, envelope, parts)) return false;
    at = routes_.FarEnd(hop);
  } while (at != destination);
  return true;
}

inline bool Forwarder::Route(Envelope& envelope, NodeId at) {
  if (at < topology_.hosts || (at == centre_ && envelope.source == profile_.plan.switch_address))
    return true;
  if (envelope.ttl > 1) return --envelope.ttl > 0;
  drops_.Count(Drop::kTtlExpired);
  return false;
}

inline bool Forwarder::Cross(Time now, HopId id, const Envelope& envelope, const Parts& parts) {
  Hop& hop = hops_[id];
  ++hop.counters.frames;
  hop.counters.bytes += envelope.frame_bytes();
  hop.counters.wire_bytes += WireBytes(envelope.frame_bytes());
  if (hop.watched) tap_(now, id, envelope, parts);
  if (!Chance(hop.model.loss)) return true;
  ++hop.counters.drops;
  ++hop.counters.lost;
  hop.counters.lost_bytes += envelope.frame_bytes();
  drops_.Count(Drop::kLinkLoss);
  return false;
}

}  // namespace weft
