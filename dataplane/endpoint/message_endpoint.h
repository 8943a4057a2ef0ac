#pragma once

#include <set>

#include "dataplane/endpoint/core_choice.h"
#include "dataplane/endpoint/driver.h"
#include "dataplane/endpoint/message_host.h"

namespace weft {

// What weft_endpoint stands for. Any thread may call it.
class MessageEndpoint final : private Driver::Engine {
 public:
  MessageEndpoint(Seat seat, const Settings& settings, bool admits_any_job);
  ~MessageEndpoint() { Leave(); }

  absl::StatusOr<uint64_t> Register(MutableBytes memory, uint32_t flags);
  absl::Status Deregister(uint64_t key);
  // OutOfRange if too many requests are unfinished.
  absl::Status Post(const weft_request& request);
  size_t Poll(std::span<weft_completion> completions, Time give_up);
  // Lets go of the caller's memory, closes the connections and tells the controller.
  void Leave();

  StationStats Stats();
  size_t payload_bytes() { return host_.messenger().config().target.payload_bytes; }
  // By rank.
  const std::vector<EndpointAddress>& peers() const { return seat_.plan.members; }

 private:
  bool RunOnce(Time now) override { return host_.RunOnce(now); }
  Time NextDeadline() const override { return host_.NextDeadline(); }
  void OnEnd(const AgentLink::End& end) override;
  void OnLinkGone(const absl::Status& cause) override { driver_.QueueEnd({cause}); }

  Seat seat_;
  MessageHost host_;
  CoreChoice cores_;
  std::set<uint32_t> departed_;
  bool fabric_gone_ = false;
  Driver driver_;
};

}  // namespace weft
