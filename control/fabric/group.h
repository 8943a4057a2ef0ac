#pragma once

#include "control/fabric/cids.h"
#include "control/fabric/placer.h"
#include "control/fabric/roster.h"

namespace weft {

// The life of one group in the controller: forming, running, moving between aggregators, and
// ending.
//
// To move, every member leaves the present cid and says which result it lacks first. Only then are
// the old aggregators removed and new ones made, under a new cid, from the least of those.
class Group {
 public:
  struct Home {
    SwitchRecord& lab;
    Placer& placer;
  };
  // The holder of a pod's keys that stands for a switch that is apart.
  static constexpr KeyRing::Holder kFirstSpine = KeyRing::Holder{1} << 63;

  // `record` has the names, the ids, and room for each rank. All that is referred to must outlive
  // the group, but for `home` after OnLabGone.
  Group(Time now, control::GroupRecord record, PodState& pod, Home home, Roster& roster,
        Cids& cids);
  Group(const Group&) = delete;
  ~Group();
  // It was running before the controller restarted.
  void Adopt(Time now);

  bool forming() const { return state_ == State::kForming; }
  bool over() const { return state_ == State::kOver; }
  // Whether a join with this group's name is meant for it, and not for its successor.
  bool Awaits(uint32_t rank) const;
  // If it refuses, the group has failed.
  absl::Status Join(Time now, MemberId member, const control::MemberUp::Join& join);
  void OnReady(Time now, uint32_t rank, const control::Port& port);
  void OnClosing(uint32_t rank, const control::MemberDown::End& departure);
  void OnSettled(uint32_t rank);
  void OnDeparture(Time now, const control::MemberDown::End& departure);
  // Any process of any job has ended.
  void OnExit(Time now, const control::RankExit& exit);
  // Another lab has taken its place.
  void OnLabGone(Time now);
  void Fail(Time now, const absl::Status& cause);

  // Switches or room have come or, with a `loss` that is not OK, gone.
  void Review(Time now, const absl::Status& loss);
  // The main process is back, and knows nothing.
  void Reintroduce();
  void OnInstalled(Time now, NodeId process, const control::SwitchUp::Done& done);
  void OnHalted(Time now, uint32_t rank, const control::MemberUp::Halted& halted);
  void OnStuck(Time now, uint32_t rank, uint32_t cid);

  void OnTime(Time now);
  Time NextDeadline() const { return timer_; }
  bool finished() const { return over() && timer_ == kNever && present_.none(); }

  const control::GroupRecord& record() const { return record_; }
  PodState& pod() const { return pod_; }
  control::FabricStatus::Group Status(Time now) const;

 private:
  enum class State { kForming, kInstalling, kRunning, kHalting, kStranded, kFailing, kOver };

  size_t size() const { return record_.members_size(); }
  control::Plan& plan() { return *record_.mutable_plan(); }
  Duration deadline() const { return std::chrono::milliseconds(record_.plan().deadline_ms()); }
  // Its members have had a plan, and it has not failed.
  bool live() const { return formed_ && state_ < State::kFailing; }
  bool on_hosts() const { return !record_.plan().roots().empty() && placement_.rooms.empty(); }

  // group.cc
  RankSet Missing() const;
  std::string WhyHalted() const;
  void Announce(const control::MemberDown::End& departure);
  void Conclude(Time now);
  void Uninstall();
  void Tell(const RankSet& ranks, const control::MemberDown& message);

  // group_moves.cc
  void Form(Time now);
  // Or why it cannot be in switches.
  absl::StatusOr<Placement> Choose() const;
  bool Works(NodeId process) const;
  bool RanksAreConnected() const;
  bool IsBroken() const;
  bool CouldDoBetter() const;
  void Move(Time now, absl::Status why);
  void TellToHalt(const absl::Status& cause);
  void Place(Time now);
  void Strand(Time now, const absl::Status& cause);
  void Install(Time now);
  void Start();
  void Vacate();

  const Time created_;
  control::GroupRecord record_;
  PodState& pod_;
  std::optional<Home> home_;
  Roster& roster_;
  Cids& cids_;

  State state_ = State::kForming;
  bool formed_ = false;
  Time timer_ = kNever;
  RankSet joined_;
  RankSet present_;
  RankSet ready_;
  absl::Status cause_;

  std::optional<control::MemberDown::End> first_departure_;
  RankSet closing_;  // They wait for the others to settle.
  RankSet settled_;

  bool recorded_ = false;  // In the main process.
  Placement placement_;    // It has no rooms unless the group is in switches.
  std::set<NodeId> installing_;
  uint32_t round_ = 0;
  RankSet halted_;
  int64_t first_missing_ = 0;
  absl::Status why_;  // Of the last move.
  uint32_t moves_ = 0;
};

}  // namespace weft
