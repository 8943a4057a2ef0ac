#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "dataplane/forwarding/forwarder.h"
#include "dataplane/port/port.h"
#include "dataplane/transport/config.h"

namespace weft::sim {

// A lab's switches and links, with the endpoints on them, in virtual time. The endpoints are
// infinitely fast, and one seed decides everything.
class VirtualFabric {
 public:
  class Node {
   public:
    virtual ~Node() = default;
    // Returns whether it did anything.
    virtual bool RunOnce(Time now) = 0;
    virtual Time NextDeadline() const = 0;
  };

  struct Config {
    Topology topology;
    size_t mtu = 0;
    uint64_t seed = 0;
    // No payload changes or goes while the fabric runs, so frames can point to them.
    bool constant_payloads = false;
  };

  static constexpr Time kStart = Time() + std::chrono::hours(1);
  static constexpr EndpointAddress kSwitch{{10U << 24}};

  explicit VirtualFabric(const Config& config);
  ~VirtualFabric();

  // Returns a new place at that switch. Places below the number of hosts are those.
  NodeId AddAggregator(NodeId node);

  TransportConfig TransportOf(NodeId place);
  Port& PortOf(NodeId place);
  // The node must go before the fabric does.
  void Attach(NodeId place, Node& node) { places_[place].node = &node; }
  // The node has work that its deadline did not foresee.
  void Wake(NodeId place, Time time);

  // Runs the next event. False if there is none.
  bool Step();

  EndpointAddress AddressOf(NodeId place) const { return places_[place].address; }
  Time now() const { return now_; }
  const Forwarder& forwarder() const { return forwarder_; }
  BufferPool& pool() { return *pool_; }

 private:
  class Cable;
  struct Place {
    EndpointAddress address;
    std::unique_ptr<Cable> cable;
    Node* node = nullptr;
    Time wake_at = kNever;
  };
  using Alarm = std::pair<Time, NodeId>;

  void Carry(const Frame& frame);
  void Run(NodeId place);

  const size_t mtu_;
  const bool constant_payloads_;
  std::mt19937_64 random_;
  std::unique_ptr<BufferPool> pool_;
  Forwarder forwarder_;
  std::vector<Place> places_;
  absl::flat_hash_map<IpAddress, NodeId> aggregators_;
  std::priority_queue<Alarm, std::vector<Alarm>, std::greater<>> alarms_;
  Time now_ = kStart;
};

}  // namespace weft::sim
