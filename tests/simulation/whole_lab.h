#pragma once

#include <list>

#include "control/fabric/fabric.h"
#include "dataplane/endpoint/host.h"
#include "dataplane/switch/steward.h"
#include "tests/simulation/caller.h"
#include "tests/simulation/network.h"

namespace weft::test {

// The product's controller, switch processes and ranks, in virtual time. Any of them can be killed.
// Only the threads, the sockets and gRPC are left out.
class WholeLab final : private Node {
 public:
  static constexpr NodeId kMain = 0;

  struct Config {
    Topology topology;
    bool spines_apart = false;
    bool direct = false;  // Ranks reach each other without the switch.
    bool encrypted = false;
    size_t slots = 4096;
    size_t mtu = 1500;
    uint32_t window = 4;  // The most that a group gets.
    Duration deadline = std::chrono::minutes(5);
    Duration control_delay = std::chrono::microseconds(50);  // The most, for each message.
  };

  class Rank;

  WholeLab(Network& network, Config config);
  ~WholeLab() override;

  // Rank i is on hosts[i]. Each leaves when its script is over.
  std::vector<Rank*> AddGroup(const std::vector<NodeId>& hosts,
                              const std::vector<ScriptedCall>& script,
                              control::Algorithm algorithm = control::AUTO);

  // These take kMain, or a spine that is apart, and do nothing if it is so already.
  void KillSwitch(NodeId node);
  void StartSwitch(NodeId node);
  void RestartController();

  bool AllFormed() const;
  bool AllGone() const;
  control::FabricStatus Status() const { return fabric_->Status(network_.now(), 0); }
  // Slots, buffers, connections and groups, in the controller and in every living switch.
  size_t Held();
  Worker& worker(NodeId node = kMain) { return *switches_.at(node)->worker; }
  const std::set<NodeId>& apart() const { return apart_; }

 private:
  // One stream to the controller. What is sent on it arrives late, but in order.
  struct Line {
    StreamId id = 0;
    Time last_up;
    Time last_down;
    std::function<void(const control::MemberDown&)> to_member;
    std::function<void(const control::SwitchDown&)> to_switch;
  };
  struct Switch final : Node {
    bool RunOnce(Time now) override { return worker->RunOnce(now); }
    Time NextDeadline() const override { return worker->NextDeadline(); }
    void OnStall(Time now) override { worker->OnStall(now); }

    std::unique_ptr<HeapPool> pool;
    std::unique_ptr<Worker> worker;
    std::unique_ptr<Steward> steward;
    StreamId stream = 0;
    std::optional<PortId> trunk_in_main;
  };

  bool RunOnce(Time now) override;
  Time NextDeadline() const override;
  void OnStall(Time /*now*/) override {}

  Line& OpenLine();
  void After(Time& last, std::function<void()> act);
  void Send(StreamId stream, std::function<void(Fabric&, Time)> act);
  void Hang(StreamId stream);
  void Connect(Switch& process);
  absl::StatusOr<std::unique_ptr<Port>> LayTrunk(NodeId node);
  void CutTrunk(NodeId node);

  Network& network_;
  const Config config_;
  std::set<NodeId> apart_;
  FabricProfile profile_;
  Records disk_;
  std::optional<Fabric> fabric_;
  SimPort idle_port_;
  std::map<StreamId, Line> lines_;
  StreamId last_stream_ = 0;
  std::multimap<Time, std::function<void()>> due_;
  std::map<NodeId, std::unique_ptr<Switch>> switches_;
  std::list<Rank> ranks_;
  int groups_ = 0;
};

// A process, with its agent.
class WholeLab::Rank final : public Node {
 public:
  Rank(WholeLab& lab, control::MemberUp::Join join, std::vector<int> branch_of_rank);

  void Kill();
  void Reconnect();

  bool formed() const { return caller_.has_value(); }
  bool gone() const { return gone_at != kNever; }
  size_t calls_done() const { return caller_ ? caller_->calls_done() : 0; }
  size_t wrong() const { return caller_ ? caller_->wrong() : 0; }
  absl::Status status() const { return caller_ ? caller_->status() : refusal_; }
  IpAddress ip() const { return ip_; }

  bool RunOnce(Time now) override;
  Time NextDeadline() const override;
  void OnStall(Time now) override { host_->station().endpoint().OnStall(now); }

  std::vector<ScriptedCall> script;
  std::function<bool(size_t call)> may_start;
  Duration linger = std::chrono::minutes(10);
  Time gone_at = kNever;
  // The plans that it was given, and how many came in the middle of a call.
  std::vector<GroupPlan> plans;
  int moves_in_calls = 0;

 private:
  void Open();
  void Say(const control::MemberUp& message, bool standing = false);
  void Hear(const control::MemberDown& message);
  void Begin(const GroupPlan& plan);
  void Report();
  void Leave();

  WholeLab& lab_;
  const control::MemberUp::Join join_;
  const std::vector<int> branch_of_rank_;
  StreamId stream_ = 0;
  std::map<control::MemberUp::EventCase, control::MemberUp> standing_;
  control::MemberDown::Attach attach_;
  IpAddress ip_;
  std::optional<DomainKeys> keys_;
  absl::Status refusal_;
  std::unique_ptr<SimPort> port_;
  std::optional<Host> host_;
  std::optional<Caller> caller_;
  bool released_ = false;
  Time leave_at_ = kNever;
};

}  // namespace weft::test
