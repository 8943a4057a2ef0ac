#pragma once

#include <bitset>

#include "control/fabric/switch_record.h"
#include "dataplane/base/time.h"
#include "proto/chunk.h"

namespace weft {

// The life of one group in the controller: forming, running on its switch, and ending.
class Group {
 public:
  // `plan` has the ids. `home` must outlive the group, or call OnSwitchGone first.
  Group(Time now, const control::MemberUp::Join& first, control::Plan plan, SwitchRecord& home,
        Outbox& outbox);

  // Whether a join with this group's name is meant for it, and not for its successor.
  bool Awaits(uint32_t rank) const;
  // If it refuses, the group has failed.
  absl::Status Join(Time now, StreamId stream, const control::MemberUp::Join& join);
  void OnReady(Time now, uint32_t rank, const control::Port& port);
  void OnInstalled(Time now, const absl::Status& status);
  void OnLeave(Time now, uint32_t rank, int64_t next_chunk);
  void OnDeath(Time now, uint32_t rank);
  // Any process of any job has ended.
  void OnExit(Time now, const control::RankExit& exit);
  void OnSwitchGone(Time now);
  void Fail(Time now, const absl::Status& cause);

  void OnTime(Time now);
  Time NextDeadline() const { return timer_; }
  bool finished() const { return state_ == State::kOver && timer_ == kNever && present() == 0; }

  const std::string& name() const { return name_; }
  bool of_endpoints() const { return of_endpoints_; }
  control::FabricStatus::Group Status() const;

 private:
  enum class State { kForming, kInstalling, kRunning, kFailing, kOver };

  void Install(Time now);
  void Run();
  void Depart(uint32_t rank);
  void Conclude(Time now);
  void Uninstall();
  void TellOfEnd(const absl::Status& cause, control::MemberDown::End end = {});
  void TellOfDeparture(const absl::Status& cause, uint32_t rank, bool died);
  size_t present() const;

  const std::string name_;
  const std::string job_;
  const bool of_endpoints_;
  const Time created_;
  control::Plan plan_;
  SwitchRecord* home_;
  Outbox& outbox_;

  State state_ = State::kForming;
  Time timer_ = kNever;
  std::vector<std::optional<StreamId>> streams_;  // By rank, while it is present.
  std::vector<control::Port> ports_;
  std::bitset<kMaxFanIn> joined_;
  std::bitset<kMaxFanIn> ready_;
  std::optional<Room> reserved_;
  absl::Status cause_;
};

}  // namespace weft
