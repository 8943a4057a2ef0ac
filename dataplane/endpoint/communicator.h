#pragma once

#include "dataplane/endpoint/driver.h"
#include "dataplane/endpoint/host.h"

namespace weft {

// A rank in a group: what weft_comm stands for. Any thread may call it.
class Communicator final : private Driver::Engine {
 public:
  // What changes when the group moves.
  struct Whereabouts {
    std::string reason;
    size_t stripes = 0;
    uint64_t moves = 0;
  };

  Communicator(Seat seat, const Settings& settings);
  // Calls that other threads are waiting for are aborted first.
  ~Communicator();

  absl::Status Run(const Call& call);
  // Returns the call's number.
  absl::StatusOr<uint64_t> Start(const Call& call);
  absl::Status Wait(uint64_t call);
  // Empty while the call is unfinished.
  std::optional<absl::Status> Test(uint64_t call);

  void Abort();
  // It does nothing if another thread is waiting for a call, since then the process is going down
  // in the middle of a collective.
  void LeaveAtExit();

  StationStats Stats();
  Whereabouts Where();
  bool on_hosts() const { return on_hosts_; }
  // As it was when the group formed.
  const GroupPlan& plan() const { return seat_.plan; }

 private:
  bool RunOnce(Time now) override;
  Time NextDeadline() const override { return std::min(host_.NextDeadline(), resume_at_); }
  void OnEnd(const AgentLink::End& end) override;
  void OnLinkGone(const absl::Status& cause) override;
  void OnNotice(Time now, AgentLink::Notice notice) override;

  void Resume(Time now);
  absl::Status AttachAgain();
  void Report();
  // Helps the others finish their calls, closes the connections and tells the controller.
  void Leave();
  void Linger();
  void HandOver() { driver_.SetUrgent(host_.member().busy() || host_.serves_others()); }
  absl::StatusOr<uint64_t> Enqueue(const Call& call);
  absl::Status Await(Driver::Turn& turn, uint64_t call);
  std::optional<absl::Status> OutcomeOf(uint64_t call);

  Seat seat_;
  Host host_;
  const std::vector<int> call_cpus_;
  std::atomic<bool> on_hosts_;
  uint64_t moves_ = 0;
  std::vector<uint64_t> awaited_;  // One call for each thread that waits.
  std::optional<AgentLink::Formed> next_place_;
  Time resume_at_ = kNever;
  bool closing_heard_ = false;
  bool released_ = false;
  Driver driver_;
};

}  // namespace weft
