#pragma once

#include <memory>
#include <vector>

#include "dataplane/collective/aggregator.h"
#include "dataplane/forwarding/link_model.h"
#include "dataplane/forwarding/neighbours.h"
#include "dataplane/port/port.h"

namespace weft {

struct WorkerConfig {
  TransportConfig transport;
  double loss = 0;  // Of frames, on every link and in each direction.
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

// One core's share of a switch: its ports, its UET endpoint and its aggregator. One thread makes
// every call.
class Worker {
 public:
  // `pool` is where results are made. It must outlive the worker.
  Worker(const WorkerConfig& config, BufferPool& pool);

  // With `only_source`, the port is a host's own, and frames from other addresses are dropped.
  PortId AddPort(std::unique_ptr<Port> port, std::optional<IpAddress> only_source = std::nullopt);
  // The port lives on, unpolled, until no slot holds one of its packets.
  void RemovePort(PortId id);
  absl::Status AddGroup(const GroupPlan& plan, std::vector<EndpointAddress> children);
  void RemoveGroup(uint32_t cid);
  WorkerUsage Usage();

  // One turn: receive, reduce, transmit. Returns whether any frame moved.
  bool RunOnce(Time now);
  void OnStall(Time now);
  Time NextDeadline() const {
    return std::min(endpoint_.NextDeadline(), aggregator_.NextDeadline());
  }
  std::span<Port* const> ports() const { return polled_; }
  const TransportConfig& transport() const { return endpoint_.config(); }

 private:
  struct Link {
    std::unique_ptr<Port> port;  // Null while this id is free.
    std::optional<IpAddress> only_source;
  };

  size_t Receive(Time now, PortId id);
  MaybeDrop OnFrame(Time now, PortId id, Packet& packet);
  MaybeDrop OnArp(PortId id, Bytes frame);
  size_t Transmit(Time now);
  void Route(std::span<Frame> frames);
  void OnPortsChanged();

  BufferPool& pool_;
  // Before the aggregator, which holds their packets.
  std::vector<Link> links_;
  std::vector<std::unique_ptr<Port>> retired_;
  std::vector<Port*> polled_;

  Endpoint endpoint_;
  Aggregator aggregator_;
  absl::flat_hash_map<uint32_t, std::vector<EndpointAddress>> children_by_cid_;
  Neighbours neighbours_;
  LinkModel link_model_;
  DropCounters drops_;
  Time drained_by_;

  Inbound inbound_;
  std::array<Packet, kMaxBurst> received_;
  std::array<Frame, kMaxBurst> frames_;
};

}  // namespace weft
