#include "control/management/models.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "proto/group_usage.h"

namespace weft::management {
namespace {

using control::FabricStatus;
using control::HopUsage;

// OpenConfig counts the FCS, and the switch does not.
uint64_t Octets(uint64_t bytes, uint64_t frames) { return bytes + 4 * frames; }

// What is configured is in force at once, so `state` repeats it. Returns `state`.
Node& Configure(Node& entry, std::initializer_list<std::pair<absl::string_view, Value>> leaves) {
  entry.Container("config").Leaves(leaves);
  return entry.Container("state").Leaves(leaves);
}

void AddInterface(Node& interfaces, const HopUsage& out, const HopUsage& in,
                  const std::string& name, uint32_t mtu) {
  const uint64_t arrived = in.frames() - in.lost();
  Configure(
      interfaces.Entry("interface", "name", name),
      {{"name", name}, {"type", "iana-if-type:ethernetCsmacd"}, {"mtu", mtu}, {"enabled", true}})
      .Leaves({{"admin-status", "UP"}, {"oper-status", "UP"}})
      .Container("counters")
      .Leaves({{"in-pkts", arrived},
               {"in-octets", Octets(in.bytes() - in.lost_bytes(), arrived)},
               {"in-errors", in.lost()},
               {"out-pkts", out.frames()},
               {"out-octets", Octets(out.bytes(), out.frames())},
               {"out-discards", out.drops() - out.lost()},
               {"trim-pkts", out.trims()}});
}

void AddInterfaces(const FabricStatus& status, Node& interfaces) {
  for (const FabricStatus::Switch& node : status.switches()) {
    struct Port {
      const HopUsage* out = &HopUsage::default_instance();
      const HopUsage* in = &HopUsage::default_instance();
    };
    absl::flat_hash_map<std::string, Port> ports;
    for (const HopUsage& hop : node.usage().hops()) {
      ports[hop.from()].out = &hop;
      ports[hop.to()].in = &hop;
    }
    for (const auto& [name, port] : ports) {
      AddInterface(interfaces, *port.out, *port.in, name, node.mtu());
    }
  }
}

void AddQueues(const HopUsage& hop, Node& interface) {
  Configure(interface, {{"interface-id", hop.from()}});
  Node& queues = interface.Container("output").Container("queues");
  for (const control::QueueUsage& queue : hop.queues()) {
    Configure(queues.Entry("queue", "name", queue.name()), {{"name", queue.name()}})
        .Leaves({{"transmit-pkts", queue.frames()},
                 {"transmit-octets", Octets(queue.bytes(), queue.frames())},
                 {"dropped-pkts", queue.drops()},
                 {"dropped-octets", Octets(queue.dropped_bytes(), queue.drops())},
                 {"ecn-marked-pkts", queue.marks()},
                 {"ecn-marked-octets", Octets(queue.marked_bytes(), queue.marks())},
                 {"trim-pkts", queue.trims()},
                 {"max-queue-len", queue.deepest_bytes()}});
  }
}

void AddQos(const FabricStatus& status, Node& qos) {
  Node& interfaces = qos.Container("interfaces");
  for (const FabricStatus::Switch& node : status.switches()) {
    for (const HopUsage& hop : node.usage().hops()) {
      if (hop.queues().empty()) continue;
      AddQueues(hop, interfaces.Entry("interface", "interface-id", hop.from()));
    }
  }
}

void AddPod(const control::Pod& pod, Node& pods) {
  const control::PodSettings& settings = pod.settings();
  Node& state = Configure(pods.Entry("pod", "name", pod.name()),
                          {{"name", pod.name()},
                           {"plaintext", settings.plaintext()},
                           {"slots", settings.slots()},
                           {"groups", settings.groups()},
                           {"rotate-seconds", settings.rotate_seconds()},
                           {"rotate-packets", settings.rotate_packets()}});
  state.Leaves({{"job-id", pod.job_id()},
                {"sdi", pod.sdi()},
                {"open", pod.open()},
                {"slots-reserved", pod.slots_reserved()},
                {"group-count", pod.group_count()},
                {"member-count", pod.member_count()}});
  if (!pod.has_key()) return;
  state.Container("key").Leaves(
      {{"generation", pod.key().generation()},
       {"slot", pod.key().slot()},
       {"status", pod.key().state()},
       {"last-rotated", static_cast<uint64_t>(pod.key().rotated_unix())}});
}

// RFC 7950, section 9.4, forbids these.
std::string AsYangString(const std::string& text) {
  constexpr const char* kReplacement = "\uFFFD";
  std::string legal;
  for (const char c : text) {
    const bool control = static_cast<uint8_t>(c) < ' ' && c != '\t' && c != '\n' && c != '\r';
    legal += control ? kReplacement : std::string(1, c);
  }
  return absl::StrReplaceAll(legal, {{"\uFFFE", kReplacement}, {"\uFFFF", kReplacement}});
}

void AddGroup(const FabricStatus::Group& group, const control::GroupUsage* usage, Node& groups) {
  Node& state = groups.Entry("group", "cid", group.cid()).Container("state");
  state.Leaves({{"cid", group.cid()},
                {"name", AsYangString(group.name())},
                {"pod", group.pod()},
                {"kind", group.endpoints() ? "messages" : "collectives"},
                {"status", group.state()},
                {"size", group.size()},
                {"members", group.members()},
                {"window", group.window()},
                {"chunk-bytes", group.chunk_bytes()}});
  if (const auto& missing = group.missing_ranks(); !missing.empty()) {
    state.Leaves({{"missing-ranks", std::vector<uint32_t>(missing.begin(), missing.end())}});
  }
  if (!group.algorithm().empty())
    state.Leaves({{"algorithm", group.algorithm()}, {"reason", group.reason()}});
  if (usage == nullptr) return;
  state.Container("counters")
      .Leaves({{"chunks-reduced", usage->chunks_reduced()},
               {"retransmissions", usage->retransmissions()}});
}

void AddWeft(const FabricStatus& status, Node& weft) {
  Node& pods = weft.Container("pods");
  for (const control::Pod& pod : status.pods()) AddPod(pod, pods);

  const auto usages = UsageByCid(status);
  Node& groups = weft.Container("groups");
  for (const FabricStatus::Group& group : status.groups()) {
    AddGroup(group, usages.contains(group.cid()) ? &usages.at(group.cid()) : nullptr, groups);
  }
}

FabricStatus OneOfEverything() {
  FabricStatus status;
  control::SwitchUsage& usage = *status.add_switches()->mutable_usage();
  usage.add_hops()->add_queues();
  usage.add_groups();
  status.add_groups()->add_missing_ranks(0);
  status.mutable_groups(0)->set_algorithm("switch");
  status.add_pods()->mutable_key();
  return status;
}

}  // namespace

size_t ModelOf(const Step& top) {
  const auto holds = [&](const Model& model) { return top.name == model.container; };
  return std::ranges::find_if(kModels, holds) - kModels.begin();
}

Node TreeOf(const FabricStatus& status, ModelSet models) {
  constexpr std::array kBuilders = {AddInterfaces, AddQos, AddWeft};
  static_assert(kBuilders.size() == kModels.size());
  Node root;
  for (size_t i = 0; i < kModels.size(); ++i) {
    if (models[i]) kBuilders[i](status, root.Container(kModels[i].container));
  }
  return root;
}

const Node& Schema() {
  static const Node kSchema = TreeOf(OneOfEverything(), ModelSet().set());
  return kSchema;
}

void KeepConfig(Node& node) {
  std::erase_if(node.children, [](const auto& child) {
    return child.first.name == "state" || (child.first.name == "groups" && !child.second.is_leaf());
  });
  for (auto& [step, child] : node.children) KeepConfig(child);
}

void KeepState(Node& node) {
  node.children.erase({"config"});
  for (auto& [step, child] : node.children) KeepState(child);
}

void KeepOperational(Node& node) {
  if (const auto config = node.children.extract({"config"})) {
    for (const auto& [step, leaf] : config.mapped().children) {
      node.Container("state").children.erase(step);
    }
  }
  for (auto& [step, child] : node.children) KeepOperational(child);
}

}  // namespace weft::management
