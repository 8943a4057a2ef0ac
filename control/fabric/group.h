#pragma once

#include <bitset>

#include "control/fabric/roster.h"
#include "control/fabric/switch_record.h"
#include "proto/chunk.h"

namespace weft {

// The life of one group in the controller: forming, running on its switch, and ending.
class Group {
 public:
  // `record` has the names, the ids, and room for each rank. `pod` and `roster` must outlive the
  // group, and so must `home` or else call OnSwitchGone.
  Group(Time now, control::GroupRecord record, PodState& pod, SwitchRecord& home, Roster& roster);
  // It was running before the controller restarted.
  void Adopt(Time now);

  bool forming() const { return state_ == State::kForming; }
  // Whether a join with this group's name is meant for it, and not for its successor.
  bool Awaits(uint32_t rank) const;
  // If it refuses, the group has failed.
  absl::Status Join(Time now, MemberId member, const control::MemberUp::Join& join);
  void OnReady(Time now, uint32_t rank, const control::Port& port);
  void OnInstalled(Time now, const absl::Status& status);
  void OnDeparture(Time now, const control::MemberDown::End& departure);
  // Any process of any job has ended.
  void OnExit(Time now, const control::RankExit& exit);
  void OnSwitchGone(Time now);
  void Fail(Time now, const absl::Status& cause);

  void OnTime(Time now);
  Time NextDeadline() const { return timer_; }
  bool finished() const { return state_ == State::kOver && timer_ == kNever && present_.none(); }

  const control::GroupRecord& record() const { return record_; }
  PodState& pod() const { return pod_; }
  control::FabricStatus::Group Status(Time now) const;

 private:
  enum class State { kForming, kInstalling, kRunning, kFailing, kOver };

  size_t size() const { return record_.members_size(); }
  Duration deadline() const { return std::chrono::milliseconds(record_.plan().deadline_ms()); }
  std::bitset<kMaxFanIn> Missing() const;
  void Install(Time now);
  void Conclude(Time now);
  void Uninstall();
  void TellAll(const control::MemberDown& message);

  const Time created_;
  control::GroupRecord record_;
  PodState& pod_;
  SwitchRecord* home_;
  Roster& roster_;

  State state_ = State::kForming;
  Time timer_ = kNever;
  std::bitset<kMaxFanIn> joined_;
  std::bitset<kMaxFanIn> present_;
  std::bitset<kMaxFanIn> ready_;
  std::optional<Room> reserved_;  // Set while the switch has the group.
  absl::Status cause_;
};

}  // namespace weft
