#pragma once

#include "dataplane/base/heap_pool.h"
#include "dataplane/collective/aggregator.h"
#include "dataplane/switch/captures.h"
#include "dataplane/switch/host_ports.h"

namespace weft {

struct WorkerConfig {
  Topology topology;
  EndpointAddress address;
  uint32_t host_addresses = 0;  // How many follow the switch's own.
  size_t mtu = kLargestMtu;
  bool kernel_hosts = false;           // The hosts use kernel sockets.
  std::vector<uint16_t> source_ports;  // See TransportConfig.
  size_t reserved_buffers = 0;         // What groups may hold of contributions.
  uint64_t seed = 0;
};

struct WorkerUsage {
  size_t slots = 0;
  size_t buffers = 0;
  size_t connections = 0;
  size_t ports = 0;
  uint64_t chunks_reduced = 0;
  uint64_t retransmissions = 0;
  DropCounters drops;
};

// One core's share of a lab: the ports of its hosts, the switches and links between them, and the
// aggregator. One thread makes every call.
class Worker {
 public:
  // `pool` is where results are made. It must outlive the worker.
  Worker(const WorkerConfig& config, BufferPool& pool);

  HostPorts& ports() { return ports_; }
  Captures& captures() { return captures_; }
  absl::Status AddGroup(const GroupPlan& plan, std::vector<EndpointAddress> children);
  void RemoveGroup(uint32_t cid);
  WorkerUsage Usage();

  // One turn: receive, forward, reduce, transmit. Returns whether any frame moved.
  bool RunOnce(Time now);
  void OnStall(Time now);
  Time NextDeadline() const;

  const Forwarder& forwarder() const { return forwarder_; }
  const TransportConfig& transport() const { return endpoint_.config(); }

 private:
  size_t Receive(Time now, PortId id);
  MaybeDrop OnFrame(Time now, PortId id, Packet& packet);
  MaybeDrop OnOwnFrame(Time now, PortId id, Packet& packet);
  // A buffer for a frame that is to wait on modelled links, or none.
  Packet AllocateQueued(const Envelope& envelope);
  size_t DeliverArrivals(Time now);
  size_t Transmit(Time now);
  void Launch(Time now, std::span<Frame> frames);

  BufferPool& pool_;
  const size_t reserved_buffers_;
  // Before the forwarder and the aggregator, which hold their packets.
  const std::unique_ptr<HeapPool> queued_;
  HostPorts ports_;

  Forwarder forwarder_;
  Captures captures_;
  Endpoint endpoint_;
  Aggregator aggregator_;
  absl::flat_hash_map<uint32_t, std::vector<EndpointAddress>> children_by_cid_;
  DropCounters drops_;
  Time drained_by_;
  Time last_turn_;

  Inbound inbound_;
  std::array<Packet, kMaxBurst> received_;
  std::array<Frame, kMaxBurst> frames_;
};

}  // namespace weft
