#pragma once

#include <functional>

#include "control/management/encoding.h"
#include "dataplane/base/time.h"

namespace weft::management {

// The paths of one Subscribe call: when each is due, and what the client holds of it. It does no
// I/O and reads no clock.
class Subscriptions {
 public:
  using Send = std::function<void(gnmi::Notification)>;
  struct Sample {
    Time time;
    int64_t timestamp = 0;
    Node tree;
  };

  static absl::StatusOr<Subscriptions> Parse(const gnmi::SubscriptionList& list);

  // Those that a sample must have.
  ModelSet models() const { return models_; }
  Time NextDeadline() const;

  // Sends what is due. Everything is at first, and always unless it is a stream.
  absl::Status Report(const Sample& sample, const Send& send);

 private:
  struct Watch {
    Query query;
    Duration period{};
    bool only_changes = false;
    Duration heartbeat{};  // 0 is none.
    Time next_sample;
    Time next_heartbeat = kNever;
    std::map<Location, Node> held;
    size_t held_nodes = 0;
  };

  static absl::Status ParseTiming(const gnmi::Subscription& given, Watch& watch);
  void Report(const Sample& sample, bool unchanged_too, Watch& watch, const Send& send) const;

  gnmi::Path prefix_;
  gnmi::Encoding encoding_ = gnmi::JSON;
  bool stream_ = false;
  bool updates_only_ = false;
  bool first_ = true;
  ModelSet models_;
  std::vector<Watch> watches_;
};

}  // namespace weft::management
