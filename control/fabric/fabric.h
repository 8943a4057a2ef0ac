#pragma once

#include "control/fabric/group.h"

namespace weft {

// The controller's decisions. It reads no clock, and does no I/O but through its ledger: events
// come in, and what is to be sent collects in an outbox. One thread at a time.
//
// Pods are stored. What is running is not: the switch tells a restarted controller of it, and the
// members then come back.
class Fabric {
 public:
  // `start_psn` is to test wrap-around.
  Fabric(Ledger ledger, std::optional<uint32_t> start_psn)
      : start_psn_(start_psn), pods_(std::move(ledger)), roster_(outbox_) {}
  // Call first. With `open_pod`, it makes a lab's own pod in a new state.
  absl::Status Start(Time now, const Records& stored, std::optional<control::PodSettings> open_pod);

  // `owner` says that the caller is the controller's.
  void OnMessage(Time now, StreamId stream, const control::MemberUp& message, bool owner);
  void OnMessage(Time now, StreamId stream, const control::SwitchUp& message);
  void OnStreamEnded(Time now, StreamId stream);
  absl::Status OnRankExit(Time now, const control::RankExit& exit, bool owner);
  void OnTime(Time now);
  Time NextDeadline() const { return next_timer_; }  // It may be early.
  Outbox TakeOutbox() { return std::exchange(outbox_, {}); }

  absl::Status ChangePods(Time now, const control::PodChanges& changes);
  absl::StatusOr<control::IssuedToken> IssueToken(Time now, const std::string& pod);
  // These two return the generation of the key that they have asked for; 0 if there is none.
  absl::StatusOr<uint64_t> Expel(Time now, const control::Expulsion& expulsion);
  absl::StatusOr<uint64_t> RotateKey(Time now, const std::string& pod);
  // Empty while that generation is on its way.
  std::optional<absl::Status> KeyOutcome(const std::string& pod, uint64_t generation);
  absl::StatusOr<control::Pods> GetPods(const std::string& name);

  // Until the switch has told it what is running, or has had time to.
  bool starting() const { return starting_until_ != kNever; }
  // The answer also shows that the switches have obeyed all that came before.
  uint64_t AskForUsage();
  bool HasUsage(uint64_t question) const;
  control::FabricStatus Status(Time now, uint64_t question) const;

 private:
  struct Early {
    std::vector<control::MemberUp> messages;
    bool owner = false;
    bool ended = false;
  };
  // The pod, the name, and whether it is of endpoints.
  using GroupName = std::tuple<uint32_t, std::string, bool>;

  // fabric.cc
  absl::Status Join(Time now, StreamId stream, const control::MemberUp::Join& join, bool owner);
  absl::StatusOr<Group*> GroupFor(Time now, PodState& pod, const control::MemberUp::Join& join);
  Group& AddGroup(Time now, PodState& pod, const control::GroupRecord& record);
  absl::Status OnReady(Time now, PodMember& member, control::Port port);
  // False if the address is another pod's.
  bool Admit(Time now, PodMember& member, EndpointAddress address);
  void TellToAttach(const PodMember& member);
  // `how` follows "rank N". One that did not leave in good order has no `next_chunk`.
  void Depart(Time now, PodMember& member, const std::string& how,
              std::optional<int64_t> next_chunk = {});
  // Call after any event of a group.
  void Tend(Group& group);
  void OnReport(Time now, Group& group, PodMember& member, const control::MemberUp& message);
  void ForgetName(const Group& group);
  void Erase(Group& group);

  // fabric_switch.cc
  absl::Status Welcome(Time now, StreamId stream, const control::SwitchUp::Hello& hello);
  absl::StatusOr<uint64_t> IncarnationFor(Time now, const control::SwitchUp::Hello& hello);
  bool Adopt(Time now, const control::GroupRecord& record,
             const std::map<MemberId, const control::MemberRecord*>& members);
  absl::Status Resume(Time now, StreamId stream, const control::MemberUp::Resume& resume,
                      bool owner);
  void OnSwitchGone(Time now);
  void Readmit(Time now);
  void ForgetLab(Time now);
  absl::Status WelcomeSpine(Time now, StreamId stream, const control::SwitchUp::Hello& hello);
  void OfferTrunk(NodeId node);
  // Placement::kMain, or the node of a switch that is apart.
  std::optional<NodeId> ProcessOn(StreamId stream) const;
  void ReviewGroups(Time now, const absl::Status& loss = {});
  // Only those that a group could do without.
  void PingSwitches(Time now);
  // False if the message need not wait for the switch.
  bool Hold(StreamId stream, const control::MemberUp& message, bool owner);
  void EndStartUp(Time now);
  void GiveUpOnAbsentMembers(Time now);

  // fabric_pods.cc
  void Expel(Time now, const std::vector<MemberId>& members, const std::string& why);
  void Dissolve(Time now, PodState& pod);
  // Call after any event of a pod's keys.
  void TendKeys(Time now, PodState& pod);
  void SendKeys(PodState& pod);
  void TendKeysInTurn(Time now);
  void EnterSwitch(Time now, PodMember& member);
  void LeaveSwitch(PodMember& member);

  const std::optional<uint32_t> start_psn_;
  Outbox outbox_;
  Pods pods_;
  Roster roster_;
  std::optional<SwitchRecord> switch_;
  Spines spines_;
  std::optional<Placer> placer_;  // With switch_.
  Cids cids_;
  std::map<uint32_t, Group> groups_;  // By id.
  std::map<GroupName, uint32_t> newest_groups_;
  std::map<uint32_t, PodState*> keyed_in_switch_;  // By SDI.
  std::string last_rotated_;
  uint64_t questions_ = 0;
  Time ping_at_ = kNever;
  bool has_new_room_ = false;
  Time next_timer_ = kNever;

  Time starting_until_ = kNever;
  std::map<StreamId, Early> early_;
  Time absent_until_ = kNever;
  std::set<uint64_t> met_switches_;
};

}  // namespace weft
