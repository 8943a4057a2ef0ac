#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>

#include "dataplane/port/shm_pool.h"
#include "dataplane/transport/secure_domain.h"

namespace weft {

struct PodPlan {
  uint32_t sdi = 0;  // Names every pod, also a plaintext one.
  bool encrypted = false;
  bool open = false;  // A lab's own pod, which keeps no secrets.
  bool operator==(const PodPlan&) const = default;
};

// What a worker holds for one pod. No other pod's results or plaintext ever lie in its pools, which
// are made when they are first needed and unmapped when it goes.
class Pod {
 public:
  struct Memory {
    // The buffers of the worker's ports. Null if hosts attach by shared memory, and bring their
    // own.
    BufferPool* frames = nullptr;
    size_t slots = 0;    // The most results, and
    size_t buffers = 0;  // the most contributions, that its groups can hold.
  };

  static absl::StatusOr<std::unique_ptr<Pod>> Create(const PodPlan& plan, const Memory& memory);

  // Where its results are made.
  absl::StatusOr<BufferPool*> Results();
  // What its shared-memory links map. Null if each gets its results sealed.
  absl::StatusOr<std::shared_ptr<ShmPool>> SharedResults();
  size_t buffers_in_use() const;

  const PodPlan& plan() const { return plan_; }
  uint32_t sealed_in() const { return plan_.encrypted ? plan_.sdi : 0; }
  SecureDomain* domain() const { return domain_.get(); }

  uint64_t frames = 0;  // From its members.
  size_t members = 0;
  size_t reserved_buffers = 0;
  std::set<uint32_t> cids;
  DropCounters drops;

 private:
  Pod(const PodPlan& plan, const Memory& memory) : plan_(plan), memory_(memory) {}

  const PodPlan plan_;
  const Memory memory_;
  std::unique_ptr<SecureDomain> domain_;
  std::unique_ptr<HeapPool> private_results_;
  std::shared_ptr<ShmPool> shared_results_;  // Links that outlive the pod keep it.
};

}  // namespace weft
