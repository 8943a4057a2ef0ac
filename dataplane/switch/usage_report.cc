#include "dataplane/switch/usage_report.h"

namespace weft {
namespace {

// Both well inside one RPC.
constexpr size_t kMostHops = 16384;
constexpr size_t kMostHopBytes = size_t{3} << 20;

void Report(const DropCounters& drops, google::protobuf::Map<std::string, uint64_t>& report) {
  for (size_t reason = 0; reason < kDropNames.size(); ++reason) {
    if (const uint64_t count = drops.counts()[reason]; count > 0) {
      report[std::string(kDropNames[reason])] = count;
    }
  }
}

void Report(const QueueCounters& queue, control::QueueUsage& report) {
  report.set_frames(queue.frames);
  report.set_bytes(queue.bytes);
  report.set_drops(queue.drops);
  report.set_dropped_bytes(queue.dropped_bytes);
  report.set_marks(queue.marks);
  report.set_marked_bytes(queue.marked_bytes);
  report.set_trims(queue.trims);
  report.set_deepest_bytes(queue.deepest_bytes);
}

void Report(const UsageSnapshot& snapshot, HopId hop, control::HopUsage& report) {
  const auto& [counters, queues] = snapshot.hops[hop];
  const LinkModel& model = snapshot.topology->links[hop / 2].model;
  report.set_from(PortNameOf(*snapshot.topology, hop));
  report.set_to(PortNameOf(*snapshot.topology, hop ^ 1));
  report.set_bits_per_second(model.bits_per_second);
  report.set_frames(counters.frames);
  report.set_bytes(counters.bytes);
  report.set_wire_bytes(counters.wire_bytes);
  report.set_marks(counters.marks);
  report.set_trims(counters.trims);
  report.set_drops(counters.drops);
  report.set_lost(counters.lost);
  report.set_lost_bytes(counters.lost_bytes);
  report.set_deepest_queue_bytes(counters.deepest_queue_bytes);
  report.set_impaired(model.loss + model.corruption > 0 || model.jitter > Duration() ||
                      model.delay > kSoftwareRtt / 100);
  if (!queues) return;
  for (size_t kind = 0; kind < queues->size(); ++kind) {
    control::QueueUsage& queue = *report.add_queues();
    queue.set_name(Egress::kClassNames[kind]);
    Report((*queues)[kind], queue);
  }
}

void Report(const GroupUsage& group, Time now, control::GroupUsage& report) {
  report.set_cid(group.cid);
  report.set_chunks_reduced(group.chunks_reduced);
  report.set_retransmissions(group.retransmissions);
  if (group.missing_ranks.none()) return;
  for (size_t rank = 0; rank < group.missing_ranks.size(); ++rank) {
    if (group.missing_ranks[rank]) report.add_missing_ranks(rank);
  }
  report.set_waited_seconds(Seconds(now - group.waiting_since));
  report.set_call(Describe(group.call));
}

}  // namespace

UsageSnapshot::UsageSnapshot(Worker& worker, Time now)
    : taken_at(now),
      usage(worker.Usage()),
      topology(&worker.forwarder().topology()),
      hops(worker.has_links() ? std::min(2 * topology->links.size(), kMostHops) : 0) {
  for (HopId hop = 0; hop < hops.size(); ++hop) {
    hops[hop].counters = worker.forwarder().counters(hop);
    if (const Egress* egress = worker.forwarder().egress(hop))
      hops[hop].queues = egress->counters();
  }
}

void Report(const UsageSnapshot& snapshot, control::SwitchUsage& report) {
  const WorkerUsage& usage = snapshot.usage;
  report.set_slots_in_use(usage.slots);
  report.set_buffers_in_use(usage.buffers);
  report.set_connections(usage.connections);
  report.set_ports(usage.ports);
  report.set_chunks_reduced(usage.chunks_reduced);
  report.set_retransmissions(usage.retransmissions);
  report.set_uptime_seconds(
      Seconds(snapshot.taken_at - std::min(snapshot.taken_at, usage.started)));
  report.set_busy_seconds(Seconds(usage.busy));
  Report(usage.drops, *report.mutable_drops());

  size_t bytes = 0;
  for (HopId hop = 0; hop < snapshot.hops.size() && bytes < kMostHopBytes; ++hop) {
    control::HopUsage& entry = *report.add_hops();
    Report(snapshot, hop, entry);
    bytes += entry.ByteSizeLong();
  }
  for (const GroupUsage& group : usage.groups) {
    Report(group, snapshot.taken_at, *report.add_groups());
  }
  for (const PodUsage& pod : usage.pods) {
    control::PodUsage& entry = *report.add_pods();
    entry.set_sdi(pod.sdi);
    entry.set_frames(pod.frames);
    Report(pod.drops, *entry.mutable_drops());
  }
}

}  // namespace weft
