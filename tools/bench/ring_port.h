#pragma once

#include "dataplane/port/dpdk_port.h"

struct rte_ring;

namespace weft::bench {

// A DPDK ring device, with the ends of its rings for a generator on the same thread.
struct RingPort {
  static constexpr size_t kFrames = 4096;
  static absl::StatusOr<RingPort> Open(size_t index, size_t mtu, MbufPool& pool);

  // Appends all that the worker has sent.
  void Collect(std::vector<rte_mbuf*>& sent) const;

  rte_ring* to_worker = nullptr;
  rte_ring* from_worker = nullptr;
  std::unique_ptr<DpdkPort> port;
};

}  // namespace weft::bench
