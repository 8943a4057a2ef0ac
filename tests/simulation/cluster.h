#pragma once

#include <set>

#include "dataplane/base/heap_pool.h"
#include "dataplane/endpoint/host.h"
#include "dataplane/switch/worker.h"
#include "tests/simulation/caller.h"
#include "tests/simulation/network.h"
#include "tests/support/keys.h"

namespace weft::test {

inline constexpr EndpointAddress kSwitch{{0x0a000001}};
inline constexpr uint32_t kOpenPod = 1;

// A rank of a cluster.
class SimRank final : public Node {
 public:
  SimRank(Network& network, const Host::Config& config);

  bool RunOnce(Time now) override;
  Time NextDeadline() const override { return std::min(host_.NextDeadline(), caller_.NextCall()); }
  void OnStall(Time now) override { host_.station().endpoint().OnStall(now); }

  bool finished() const { return caller_.finished(); }
  const absl::Status& status() const { return caller_.status(); }
  size_t calls_done() const { return caller_.calls_done(); }
  size_t wrong() const { return caller_.wrong(); }
  IpAddress ip() { return host_.station().transport().address.ip; }
  Host& host() { return host_; }

 private:
  std::unique_ptr<SimPort> port_;
  Host host_;
  Caller caller_;

 public:
  std::vector<ScriptedCall>& script = caller_.script;
};

// The product's own worker and hosts, on a simulated network.
class Cluster final : private Node {
 public:
  explicit Cluster(uint64_t seed, const Faults& faults = {},
                   Incarnation of_switch = Incarnation{1} << 32);

  // An encrypted one has the keys of KeysAt(sdi). There is always kOpenPod.
  void AddPod(uint32_t sdi, bool encrypted);
  // Fills in the plan's ids, and kOpenPod if it names no pod. Every rank gets `script`.
  std::vector<SimRank*> AddGroup(int ranks, GroupPlan plan,
                                 const std::vector<ScriptedCall>& script);
  bool RunUntilFinished();
  // Closes every healthy rank's connections, then removes all groups from the switch.
  bool TearDown();

  Network& network() { return network_; }
  Worker& worker() { return *worker_; }

 private:
  bool RunOnce(Time now) override { return worker_->RunOnce(now); }
  Time NextDeadline() const override { return worker_->NextDeadline(); }
  void OnStall(Time now) override { worker_->OnStall(now); }

  Network network_;
  std::unique_ptr<HeapPool> pool_;
  std::unique_ptr<Worker> worker_;
  std::vector<std::unique_ptr<SimRank>> ranks_;
  std::set<uint32_t> encrypted_pods_;
  uint32_t groups_ = 0;
};

inline GroupPlan InTheSwitch(GroupPlan plan, std::vector<EndpointAddress> members) {
  plan.members = std::move(members);
  plan.roots = {kSwitch};
  plan.switches = "the switch at " + kSwitch.ToString();
  return plan;
}

inline GroupPlan SmallPlan() {
  return {.window = 4, .chunk_bytes = 1024, .deadline = std::chrono::minutes(10)};
}

}  // namespace weft::test
