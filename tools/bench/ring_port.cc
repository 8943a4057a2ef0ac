#include "tools/bench/ring_port.h"

#include <absl/strings/str_cat.h>
#include <rte_errno.h>
#include <rte_eth_ring.h>

#include "dataplane/base/status.h"
#include "dataplane/port/eal.h"

namespace weft::bench {

absl::StatusOr<RingPort> RingPort::Open(size_t index, size_t mtu, MbufPool& pool) {
  const auto make_ring = [&](const char* name) {
    return rte_ring_create(absl::StrCat(name, index).c_str(), kFrames, SOCKET_ID_ANY,
                           RING_F_SP_ENQ | RING_F_SC_DEQ);
  };
  RingPort rings{make_ring("to-worker"), make_ring("from-worker")};
  const int device = rte_eth_from_rings(absl::StrCat("bench", index).c_str(), &rings.to_worker, 1,
                                        &rings.from_worker, 1, 0);
  if (device < 0) return DpdkError("cannot make a ring port", rte_errno);
  WEFT_ASSIGN_OR_RETURN(rings.port, DpdkPort::Open(device, mtu, pool));
  return rings;
}

void RingPort::Collect(std::vector<rte_mbuf*>& sent) const {
  const size_t count = rte_ring_count(from_worker);
  sent.resize(sent.size() + count);
  rte_ring_dequeue_burst(from_worker, reinterpret_cast<void**>(sent.data() + sent.size() - count),
                         count, nullptr);
}

}  // namespace weft::bench
