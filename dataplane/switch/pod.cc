#include "dataplane/switch/pod.h"

namespace weft {

absl::StatusOr<std::unique_ptr<Pod>> Pod::Create(const PodPlan& plan, const Memory& memory) {
  if (plan.sdi == 0) return absl::InvalidArgumentError("a pod needs an SDI");
  std::unique_ptr<Pod> pod(new Pod(plan, memory));
  if (plan.encrypted) {
    // One more, for the packet in hand.
    WEFT_ASSIGN_OR_RETURN(pod->domain_, SecureDomain::Create(plan.sdi, memory.buffers + 1));
  }
  return pod;
}

absl::StatusOr<BufferPool*> Pod::Results() {
  WEFT_ASSIGN_OR_RETURN(const std::shared_ptr<ShmPool> shared, SharedResults());
  if (shared) return &shared->buffers();
  // A port can send those with no copy.
  if (plan_.open && !plan_.encrypted) return memory_.frames;
  if (!private_results_) {
    WEFT_ASSIGN_OR_RETURN(private_results_, HeapPool::Create(memory_.slots));
  }
  return private_results_.get();
}

absl::StatusOr<std::shared_ptr<ShmPool>> Pod::SharedResults() {
  if (!shared_results_ && !plan_.encrypted && memory_.frames == nullptr) {
    WEFT_ASSIGN_OR_RETURN(shared_results_, ShmPool::Create(memory_.slots));
  }
  return shared_results_;
}

size_t Pod::buffers_in_use() const {
  return (domain_ ? domain_->buffers_in_use() : 0) +
         (private_results_ ? private_results_->in_use() : 0) +
         (shared_results_ ? shared_results_->buffers().in_use() : 0);
}

}  // namespace weft
