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
  ~Communicator() { Leave(); }

  absl::Status Run(const Call& call);
  // Returns the call's number.
  absl::StatusOr<uint64_t> Start(const Call& call);
  absl::Status Wait(uint64_t call);
  // Empty while the call is unfinished.
  std::optional<absl::Status> Test(uint64_t call);

  void Abort();
  // Helps the others finish their calls, closes the connections and tells the controller. Later
  // calls fail. It does nothing if another thread is waiting for a call, since then the process is
  // going down in the middle of a collective.
  void Leave();

  StationStats Stats();
  Whereabouts Where();
  bool on_hosts() const { return on_hosts_; }
  // As it was when the group formed.
  const GroupPlan& plan() const { return seat_.plan; }

 private:
  bool RunOnce(Time now) override;
  Time NextDeadline() const override { return host_.NextDeadline(); }
  void OnEnd(const AgentLink::End& end) override;
  void OnLinkGone(const absl::Status& cause) override;
  void OnNotice(Time now, AgentLink::Notice notice) override;

  absl::Status AttachAgain();
  void Report();
  void Linger();
  absl::StatusOr<uint64_t> Enqueue(const Call& call);
  absl::Status Await(Driver::Turn& turn, uint64_t call);
  std::optional<absl::Status> OutcomeOf(uint64_t call);

  Seat seat_;
  Host host_;
  const std::vector<int> call_cpus_;
  std::atomic<bool> on_hosts_;
  uint64_t moves_ = 0;
  int waiting_threads_ = 0;
  uint32_t round_ = 0;
  bool released_ = false;
  Driver driver_;
};

}  // namespace weft
