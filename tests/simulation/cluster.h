#pragma once

#include <set>

#include "dataplane/base/heap_pool.h"
#include "dataplane/endpoint/host.h"
#include "dataplane/switch/worker.h"
#include "tests/simulation/network.h"
#include "tests/support/keys.h"
#include "tests/support/oracle.h"

namespace weft::test {

inline constexpr EndpointAddress kSwitch{{0x0a000001}};
inline constexpr uint32_t kOpenPod = 1;

struct ScriptedCall {
  Collective collective = Collective::kAllReduce;
  oracle::Type type = oracle::Type::kFloat32;
  oracle::Op op = oracle::Op::kSum;
  size_t count = 0;
  bool in_place = false;
  size_t misalignment = 0;
  Duration pause_before{};
};

// A rank that makes the calls of its script in turn, and checks each against the oracle.
class SimRank final : public Node {
 public:
  SimRank(Network& network, const Host::Config& config, int group_size);

  bool RunOnce(Time now) override;
  Time NextDeadline() const override;
  void OnStall(Time now) override { host_.station().endpoint().OnStall(now); }

  // It has made all its calls, or one has failed.
  bool finished() { return !status().ok() || (!in_call_ && calls_done_ == script.size()); }
  const absl::Status& status() { return host_.member().status(); }
  size_t calls_done() const { return calls_done_; }
  size_t wrong() const { return wrong_; }
  IpAddress ip() { return host_.station().transport().address.ip; }
  Host& host() { return host_; }

  std::vector<ScriptedCall> script;

 private:
  oracle::Tensors TensorsOf(const ScriptedCall& call) const;
  void StartCall(Time now);
  void EndCall(Time now);

  const uint32_t rank_;
  const uint32_t cid_;
  const int group_size_;
  std::unique_ptr<SimPort> port_;
  Host host_;
  std::vector<uint8_t> in_;
  std::vector<uint8_t> out_;
  bool in_call_ = false;
  size_t calls_done_ = 0;
  size_t wrong_ = 0;
  Time free_since_;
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

inline GroupPlan SmallPlan() {
  return {.window = 4, .chunk_bytes = 1024, .deadline = std::chrono::minutes(10)};
}

}  // namespace weft::test
