#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include "dataplane/collective/aggregation.h"

namespace weft {

// Reduces the chunks of any number of groups that arrive at one endpoint.
class Aggregator final : public MessageSink {
 public:
  Aggregator(Endpoint& endpoint, BufferPool& pool) : endpoint_(endpoint), pool_(pool) {}

  // `children` are in rank order.
  absl::Status AddGroup(const GroupPlan& plan, std::span<const EndpointAddress> children);
  // Gives back all its slots and buffers.
  void RemoveGroup(uint32_t cid);

  Verdict OnMessage(Time now, const Delivery& delivery) override;
  void OnTime(Time now);
  // It may be early.
  Time NextDeadline() const { return next_deadline_; }

  size_t slots_in_use() const;
  uint64_t chunks_reduced() const;

 private:
  Endpoint& endpoint_;
  BufferPool& pool_;
  absl::flat_hash_map<uint32_t, std::unique_ptr<Aggregation>> groups_;
  Time next_deadline_ = kNever;
  uint64_t chunks_of_removed_groups_ = 0;
};

}  // namespace weft
