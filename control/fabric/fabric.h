#pragma once

#include <map>
#include <random>

#include "control/fabric/group.h"

namespace weft {

struct FabricConfig {
  uint64_t seed = 0;
  std::optional<uint32_t> start_psn;
};

// The controller's decisions. It does no I/O and reads no clock: events come in, and what is to be
// sent collects in an outbox. One thread at a time.
class Fabric {
 public:
  explicit Fabric(const FabricConfig& config) : config_(config), random_(config.seed) {}

  void OnMessage(Time now, StreamId stream, const control::MemberUp& message);
  void OnMessage(Time now, StreamId stream, const control::SwitchUp& message);
  void OnStreamEnded(Time now, StreamId stream);
  void OnRankExit(Time now, const control::RankExit& exit);
  void OnTime(Time now);
  Time NextDeadline() const;
  Outbox TakeOutbox() { return std::exchange(outbox_, {}); }

  void AskForUsage();
  bool has_usage() const { return !switch_ || switch_->has_usage(); }
  control::FabricStatus Status() const;

 private:
  struct Member {
    uint32_t cid = 0;
    uint32_t rank = 0;
    std::optional<IpAddress> lease;
  };

  absl::Status Join(Time now, StreamId stream, const control::MemberUp::Join& join);
  uint32_t GroupFor(Time now, const control::MemberUp::Join& join);
  absl::Status Welcome(StreamId stream, const control::SwitchUp::Hello& hello);
  void Forget(StreamId member);

  const FabricConfig config_;
  std::mt19937_64 random_;
  Outbox outbox_;
  std::optional<SwitchRecord> switch_;
  std::map<uint32_t, Group> groups_;  // By cid.
  std::map<StreamId, Member> members_;
  // Of each job: the first rank that failed, or else the first that ended.
  std::map<std::string, control::RankExit> exits_;
  uint32_t last_cid_ = 0;
};

}  // namespace weft
