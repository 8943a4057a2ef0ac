#include "control/management/metric_families.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "build_config.h"
#include "proto/drop.h"
#include "proto/management.pb.h"

namespace weft::management {
namespace {

using control::FabricStatus;
using Labels = std::vector<prometheus::ClientMetric::Label>;

Labels With(Labels labels, const char* name, const std::string& value) {
  labels.push_back({name, value});
  return labels;
}

class Families {
 public:
  struct Sample {
    Sample(const char* metric, auto number, const char* meaning)
        : name(metric), value(static_cast<double>(number)), help(meaning) {}

    absl::string_view name;  // Without the prefix. A counter's ends in _total.
    double value;
    const char* help;
  };

  void Add(const Labels& labels, std::initializer_list<Sample> samples) {
    for (const Sample& sample : samples) {
      prometheus::ClientMetric& metric = FamilyOf(sample).metric.emplace_back();
      metric.label = labels;
      metric.counter.value = metric.gauge.value = sample.value;
    }
  }

  std::vector<prometheus::MetricFamily> Take() { return std::move(families_); }

 private:
  prometheus::MetricFamily& FamilyOf(const Sample& sample) {
    const auto [index, is_new] = indices_.try_emplace(sample.name, families_.size());
    if (is_new) {
      families_.push_back({absl::StrCat("weft_", sample.name), sample.help,
                           absl::EndsWith(sample.name, "_total") ? prometheus::MetricType::Counter
                                                                 : prometheus::MetricType::Gauge});
    }
    return families_[index->second];
  }

  absl::flat_hash_map<absl::string_view, size_t> indices_;
  std::vector<prometheus::MetricFamily> families_;
};

void AddPort(const control::HopUsage& hop, const Labels& port, Families& families) {
  families.Add(
      port,
      {{"port_rate_bytes_per_second", hop.bits_per_second() / 8, "Its rate; 0 is no limit."},
       {"port_sent_frames_total", hop.frames(), "Frames that it has sent."},
       {"port_sent_bytes_total", hop.bytes(), "Their bytes, without the FCS."},
       {"port_wire_bytes_total", hop.wire_bytes(), "Their bytes, with FCS, preamble and gap."},
       {"port_lost_frames_total", hop.lost(), "Sent frames that the link lost."},
       {"port_dropped_frames_total", hop.drops() - hop.lost(), "Frames that found no room."},
       {"port_marked_frames_total", hop.marks(), "Frames that it marked with ECN."},
       {"port_trimmed_frames_total", hop.trims(), "Frames that it trimmed."}});
  for (const control::QueueUsage& queue : hop.queues()) {
    families.Add(With(port, "queue", queue.name()),
                 {{"queue_sent_frames_total", queue.frames(), "Frames that it has sent."},
                  {"queue_sent_bytes_total", queue.bytes(), "Their bytes, without the FCS."},
                  {"queue_dropped_frames_total", queue.drops(), "Frames that found no room."},
                  {"queue_marked_frames_total", queue.marks(), "Frames that it marked with ECN."},
                  {"queue_trimmed_frames_total", queue.trims(), "Frames that it trimmed."},
                  {"queue_deepest_bytes", queue.deepest_bytes(), "The most that it has held."}});
  }
}

void AddSwitch(const FabricStatus::Switch& node, Families& families) {
  const Labels labels = {{"switch", node.address()}};
  families.Add(labels,
               {{"switch_up", node.has_usage(), "Whether it answered during this scrape."},
                {"switch_slots", node.slots(), "Its aggregation slots."},
                {"switch_slots_reserved", node.slots_reserved(), "Slots that groups hold."},
                {"switch_buffers", node.buffers(), "Packet buffers that groups can reserve."},
                {"switch_buffers_reserved", node.buffers_reserved(), "Buffers that groups hold."}});
  if (!node.has_usage()) return;
  const control::SwitchUsage& usage = node.usage();
  families.Add(labels,
               {{"switch_slots_in_use", usage.slots_in_use(), "Slots in use."},
                {"switch_buffers_in_use", usage.buffers_in_use(), "Packet buffers in use."},
                {"switch_connections", usage.connections(), "Its own UET connections."},
                {"switch_uptime_seconds", usage.uptime_seconds(), "Time since it started."},
                {"switch_busy_seconds_total", usage.busy_seconds(), "Time spent moving frames."},
                {"switch_reduced_chunks_total", usage.chunks_reduced(), "Chunks reduced."},
                {"switch_retransmissions_total", usage.retransmissions(), "Packets sent again."}});
  for (const std::string_view name : kDropNames) {
    const std::string reason(name);
    const uint64_t drops = usage.drops().contains(reason) ? usage.drops().at(reason) : 0;
    families.Add(With(labels, "reason", reason),
                 {{"switch_drops_total", drops, "Packets that it did not use, by reason."}});
  }
  for (const control::HopUsage& hop : usage.hops()) {
    AddPort(hop, With(labels, "port", hop.from()), families);
  }
}

void AddPod(const control::Pod& pod, Families& families) {
  const Labels labels = {{"pod", pod.name()}};
  families.Add(labels, {{"pod_encrypted", !pod.settings().plaintext(), "Whether it encrypts."},
                        {"pod_slots_quota", pod.settings().slots(), "Slots that it may reserve."},
                        {"pod_slots_reserved", pod.slots_reserved(), "Slots that it holds."},
                        {"pod_groups_quota", pod.settings().groups(), "Groups that it may have."},
                        {"pod_groups", pod.group_count(), "Groups that it has."},
                        {"pod_members", pod.member_count(), "Members that it has."}});
  if (!pod.has_key()) return;
  const control::Pod::Key& key = pod.key();
  families.Add(labels,
               {{"pod_key_generation", key.generation(), "Keys before the one in use."},
                {"pod_key_rotating", key.state() != "steady", "Whether a rotation is under way."},
                {"pod_key_rotated_timestamp_seconds", key.rotated_unix(), "When that key began."}});
}

void AddPodTraffic(const FabricStatus& status, Families& families) {
  absl::flat_hash_map<uint32_t, const control::Pod*> pods;
  for (const control::Pod& pod : status.pods()) pods[pod.sdi()] = &pod;
  for (const FabricStatus::Switch& node : status.switches()) {
    for (const control::PodUsage& usage : node.usage().pods()) {
      const control::Pod* pod = pods[usage.sdi()];
      if (pod == nullptr) continue;  // Deleted since the switch answered.
      const Labels labels = {{"switch", node.address()}, {"pod", pod->name()}};
      families.Add(labels, {{"pod_frames_total", usage.frames(), "Frames from its members."}});
      for (const auto& [reason, drops] : usage.drops()) {
        families.Add(With(labels, "reason", reason),
                     {{"pod_drops_total", drops, "The switch's drops that are this pod's."}});
      }
    }
  }
}

}  // namespace

std::vector<prometheus::MetricFamily> MetricFamiliesOf(const FabricStatus& status) {
  Families families;
  families.Add({{"version", WEFT_VERSION}}, {{"build_info", 1, "The controller's version."}});
  families.Add({}, {{"switches", status.switches_size(), "Switches that the controller knows."},
                    {"pods", status.pods_size(), "Pods."}});
  for (const std::string state : {"forming", "running", "failed"}) {
    const auto count = std::ranges::count(status.groups(), state, &FabricStatus::Group::state);
    families.Add({{"state", state}}, {{"groups", count, "Groups, by state."}});
  }
  for (const FabricStatus::Switch& node : status.switches()) AddSwitch(node, families);
  for (const control::Pod& pod : status.pods()) AddPod(pod, families);
  AddPodTraffic(status, families);
  return families.Take();
}

}  // namespace weft::management
