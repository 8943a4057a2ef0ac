#pragma once

#include <map>

#include "dataplane/collective/aggregator.h"
#include "dataplane/switch/captures.h"
#include "dataplane/switch/host_ports.h"
#include "dataplane/switch/members.h"
#include "dataplane/switch/queue_buffers.h"

namespace weft {

struct WorkerConfig {
  Topology topology;
  EndpointAddress address;
  uint32_t host_addresses = 0;  // How many follow the switch's own.
  size_t mtu = kLargestMtu;
  bool kernel_hosts = false;           // The hosts use kernel sockets.
  std::vector<uint16_t> source_ports;  // See TransportConfig.
  size_t slots = 4096;                 // What groups may hold of results,
  size_t reserved_buffers = 8192;      // and of contributions.
  uint64_t seed = 0;
  // Switches whose aggregators are in other processes. Each is down unless it has a trunk.
  std::set<NodeId> apart;
  std::optional<NodeId> node;  // Set in such a process, which has no hosts and no links.
};

struct PodUsage {
  uint32_t sdi = 0;
  uint64_t frames = 0;
  DropCounters drops;
};

struct WorkerUsage {
  size_t slots = 0;
  size_t buffers = 0;
  size_t connections = 0;
  size_t ports = 0;
  uint64_t chunks_reduced = 0;
  uint64_t retransmissions = 0;
  DropCounters drops;
  std::vector<GroupUsage> groups;
  std::vector<PodUsage> pods;
  Time started;     // Its first turn.
  Duration busy{};  // In turns that moved frames.
};

// One core's share of a lab: the ports of its hosts, the switches and links between them, and their
// aggregators. It serves only the members of its pods. One thread makes every call.
class Worker {
 public:
  // `frames` is the pool of its ports, and must outlive it. It is null if hosts attach by shared
  // memory.
  Worker(const WorkerConfig& config, BufferPool* frames);

  HostPorts& ports() { return ports_; }
  Captures& captures() { return captures_; }

  // Before any encrypted pod. Only the first call counts.
  void SetIncarnation(Incarnation incarnation);
  // Adding a pod or a member again as it is changes nothing. Calls for an unknown pod do nothing.
  absl::Status AddPod(const PodPlan& plan);
  void SetKeys(uint32_t sdi, const DomainKeys& keys);
  // With any groups and members that it still has.
  void RemovePod(uint32_t sdi);
  // It takes the place of any other member at that address.
  void AddMember(uint32_t sdi, EndpointAddress address, std::string ticket);
  void RemoveMember(EndpointAddress address);
  // Makes those of its aggregators that are in this process. Its ranks must be members of its pod.
  absl::Status AddGroup(const GroupPlan& plan);
  void RemoveGroup(uint32_t cid);

  // Checks a host's right to a shared-memory link. Returns what it is to map, which may be null.
  absl::StatusOr<std::shared_ptr<ShmPool>> AdmitLink(IpAddress ip, std::string_view ticket);
  // It replaces any earlier one. If it has lost that right meanwhile, the link carries nothing.
  PortId AddLink(std::unique_ptr<Port> link, IpAddress ip, std::string_view ticket);
  // Either end of the trunk of that switch, in place of any earlier one.
  PortId AddTrunk(std::unique_ptr<Port> trunk, NodeId node);
  void RemovePort(PortId id);

  // The pods under whose keys it has sealed `rotate_after` packets, each once for a key.
  std::vector<uint32_t> TakeRotationWishes();
  // Readable while there are any. Any thread may wait for it.
  const Event& rotation_wished() const { return rotation_wished_; }

  WorkerUsage Usage();

  // One turn: receive, forward, reduce, transmit. Returns whether any frame moved.
  bool RunOnce(Time now);
  void OnStall(Time now);
  Time NextDeadline() const;

  bool has_links() const { return !node_; }
  const Forwarder& forwarder() const { return forwarder_; }
  const TransportConfig& transport() const { return home_.endpoint.config(); }

 private:
  using Passage = Members::Passage;

  struct Site {
    explicit Site(const TransportConfig& transport) : endpoint(transport), aggregator(endpoint) {}

    Endpoint endpoint;
    Aggregator aggregator;
    Pod* pod = nullptr;  // Null at the lab's own address, which serves them all.
  };
  struct Group {
    Pod* pod = nullptr;
    std::vector<EndpointAddress> members;
    std::vector<EndpointAddress> sites;  // In any process.
    size_t buffers = 0;
  };

  Pod* FindPod(uint32_t sdi) const;
  // Null unless an aggregator of this process has that address.
  Site* SiteAt(IpAddress ip) {
    if (ip == transport().address.ip) return &home_;
    const auto found = sites_.find(ip.value);
    return found != sites_.end() ? &found->second : nullptr;
  }
  bool IsAggregator(IpAddress ip) const {
    return ip == transport().address.ip || forwarder_.profile().plan.IsSite(ip);
  }
  absl::Status AddAggregator(const GroupPlan& plan, EndpointAddress address, Group& group);

  size_t ReceiveShare(Time now, HostPorts::Share& share);
  size_t Receive(Time now, PortId id, size_t most);
  Passage OnFrame(Time now, PortId id, Packet& packet);
  Passage OnPlainOwnFrame(Time now, PortId id, Packet& packet);
  Passage OnTrunkFrame(Time now, const Envelope& envelope, const Packet& packet);
  MaybeDrop Carry(Time now, Pod& pod, Envelope& envelope, Packet& packet);
  // For a frame that has reached its aggregator.
  MaybeDrop Terminate(Time now, Site& site, Pod& pod, const Envelope& envelope, Packet& packet);
  void Count(const Passage& passage);
  Packet CopyToQueued(const Pod& pod, const Envelope& envelope, const Packet& packet);
  // A buffer for a frame that is to wait on modelled links, or none.
  Packet AllocateQueued(const Pod& pod, const Envelope& envelope);
  size_t DeliverArrivals(Time now);
  size_t Tend(Time now, Site& site, bool drained);
  void Launch(Time now, std::span<Frame> frames);

  // Each member comes before those that hold its packets or point to it.
  const std::set<NodeId> apart_;
  const std::optional<NodeId> node_;
  const size_t mtu_;
  const Pod::Memory pod_memory_;
  QueueBuffers queued_;
  absl::flat_hash_map<uint32_t, std::unique_ptr<Pod>> pods_;
  Members members_;
  HostPorts ports_;

  Forwarder forwarder_;
  Captures captures_;
  Site home_;
  std::map<uint32_t, Site> sites_;  // By address. A hash order would differ between runs.
  uint64_t sites_made_ = 0;
  WorkerUsage of_removed_sites_;
  absl::flat_hash_map<uint32_t, Group> groups_;  // By cid.
  size_t encrypted_groups_ = 0;
  std::vector<uint32_t> rotation_wishes_;
  Event rotation_wished_;

  DropCounters drops_;
  Time drained_by_;
  Time started_ = kNever;
  Time last_turn_;
  bool last_turn_moved_ = false;
  Duration busy_{};

  Inbound inbound_;
  std::array<Packet, kMaxBurst> received_;
  std::array<Frame, kMaxBurst> frames_;
};

}  // namespace weft
