#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include "dataplane/collective/aggregation.h"

namespace weft {

// Reduces the chunks of any number of groups that arrive at one endpoint.
class Aggregator final : public MessageSink {
 public:
  explicit Aggregator(Endpoint& endpoint) : endpoint_(endpoint) {}

  // See Aggregation::Create.
  absl::Status AddGroup(const GroupPlan& plan, BufferPool& results, SecureDomain* domain = nullptr);
  // Gives back all its slots and buffers.
  void RemoveGroup(uint32_t cid);

  Verdict OnMessage(Time now, const Delivery& delivery) override;
  void OnTime(Time now);
  // It may be early.
  Time NextDeadline() const { return next_deadline_; }

  // How many contributions and results a group can hold.
  size_t BuffersOf(uint32_t cid) const { return groups_.at(cid)->buffers(); }
  std::vector<GroupUsage> Usage() const;
  size_t slots_in_use() const;
  uint64_t chunks_reduced() const;

 private:
  Endpoint& endpoint_;
  absl::flat_hash_map<uint32_t, std::unique_ptr<Aggregation>> groups_;
  Time next_deadline_ = kNever;
  uint64_t chunks_of_removed_groups_ = 0;
};

}  // namespace weft
