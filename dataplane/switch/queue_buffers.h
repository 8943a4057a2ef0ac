#pragma once

#include "dataplane/switch/pod.h"

namespace weft {

// The buffers for frames on modelled links and in their queues, and each pod's share of them.
//
// Beside other pods, one may hold only as many as it leaves free, so those that flood always leave
// some. What its groups have reserved it gets in any case.
class QueueBuffers final : public BufferOwner {
 public:
  // `reserved` is what all groups together may hold of contributions.
  explicit QueueBuffers(size_t reserved);

  // Empty if the pod has had its share. A `collective` frame is to or from the aggregator.
  Packet Allocate(const Pod& pod, bool collective, bool alone);
  void Release(void* token) override;

  HeapPool& pool() { return *pool_; }

 private:
  uint32_t& HolderOf(void* token) { return holders_[pool_->OffsetOf(token) / kBufferBytes]; }

  const size_t reserved_;
  const std::unique_ptr<HeapPool> pool_;
  // By SDI, since frames may still be on their way when their pod goes.
  std::vector<uint32_t> holders_;
  absl::flat_hash_map<uint32_t, size_t> held_;
};

}  // namespace weft
