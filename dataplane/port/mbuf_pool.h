#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "dataplane/base/packet.h"

struct rte_mbuf;
struct rte_mempool;

namespace weft {

// DPDK packet buffers, for the lcore's thread alone. A Packet's token is its mbuf.
class MbufPool final : public BufferPool {
 public:
  // Takes a frame of MTU 9000 whole.
  static constexpr size_t kRoomBytes = 9216;

  // What EAL memory a pool needs.
  static size_t MemoryFor(size_t buffers);
  static absl::StatusOr<std::unique_ptr<MbufPool>> Create(const std::string& name, size_t buffers);
  ~MbufPool() override;

  Packet Allocate() override;
  void Release(void* token) override;
  size_t in_use() const override;

  // Takes over a received mbuf of one segment.
  Packet Adopt(rte_mbuf* mbuf);
  // A new mbuf, or null if the pool is empty. If `may_chain`, it shares a long payload that is in
  // this pool instead of copying it.
  rte_mbuf* Build(const Frame& frame, bool may_chain);

  rte_mempool* mempool() const { return large_; }

 private:
  MbufPool(rte_mempool* large, rte_mempool* small) : large_(large), small_(small) {}
  rte_mbuf* Chain(const Frame& frame);

  rte_mempool* large_;
  rte_mempool* small_;  // For headers, trailers, ACKs and references to payloads.
};

}  // namespace weft
