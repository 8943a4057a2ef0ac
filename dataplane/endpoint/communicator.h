#pragma once

#include "dataplane/endpoint/driver.h"
#include "dataplane/endpoint/host.h"

namespace weft {

// A rank in a group: what weft_comm stands for.
class Communicator final : private Driver::Engine {
 public:
  Communicator(Seat seat, const Settings& settings);
  ~Communicator() { Leave(); }

  absl::Status Run(const Call& call);
  // Closes the connections and tells the controller. Later calls fail. It does nothing if another
  // thread is in a call, since then the process is going down in the middle of a collective.
  void Leave();

  StationStats Stats();
  const GroupPlan& plan() const { return seat_.plan; }

 private:
  bool RunOnce(Time now) override { return host_.RunOnce(now); }
  Time NextDeadline() const override { return host_.NextDeadline(); }
  void OnEnd(const AgentLink::End& end) override { host_.member().End(end.from_chunk, end.cause); }

  Seat seat_;
  Host host_;
  const std::vector<int> call_cpus_;
  Driver driver_;
};

}  // namespace weft
