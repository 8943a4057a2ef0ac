#pragma once

#include <mutex>
#include <thread>

#include "dataplane/base/idle.h"
#include "dataplane/endpoint/join.h"
#include "dataplane/port/sleep.h"

namespace weft {

// A rank in a group. The calling thread drives the data path during a call. Between calls a
// background thread does, now and then, so that the switch gets its ACKs while the rank computes.
class Communicator {
 public:
  Communicator(Seat seat, const Settings& settings);
  ~Communicator();

  absl::Status Run(const Call& call);
  // Closes the connections and tells the controller. Later calls fail. It does nothing if another
  // thread is in a call, since then the process is going down in the middle of a collective.
  void Leave();

  HostStats Stats();
  const GroupPlan& plan() const { return seat_.host.plan; }

 private:
  template <typename Done>
  void Drive(Time give_up, Done done);
  void HearController();
  void TendInBackground();

  std::timed_mutex turn_;  // Whoever holds it owns the members in this block.
  Seat seat_;
  Host host_;
  const std::vector<int> call_cpus_;
  IdlePolicy idle_;
  PortSleeper sleeper_;
  Time hear_controller_at_;
  uint64_t calls_ = 0;
  bool left_ = false;

  Event stop_;
  std::thread background_;
};

}  // namespace weft
