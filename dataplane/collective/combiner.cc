#include "dataplane/collective/combiner.h"

#include "dataplane/collective/fold.h"

namespace weft {

Combiner::Combiner(const GroupPlan& plan, Level level)
    : level_(level),
      ranks_(plan.size()),
      chunk_bytes_(plan.chunk_bytes),
      has_branches_(!plan.branches.empty()),
      inputs_(plan.size()) {
  if (level != Level::kAll || !has_branches_) return;
  branch_sizes_.resize(std::ranges::max(plan.branches) + 1);
  for (const uint32_t branch : plan.branches) ++branch_sizes_[branch];
  partial_memory_.emplace(Mapping::Private(branch_sizes_.size() * chunk_bytes_).value());
  for (size_t branch = 0; branch < branch_sizes_.size(); ++branch)
    partials_.push_back(partial_memory_->data() + branch * chunk_bytes_);
}

// 0 if there is no such reduction.
size_t Combiner::InputBytes(const Signature& signature) const {
  const size_t element = ElementBytes(signature.type, signature.op);
  return level_ == Level::kRoot && element != 0 ? PartialBytes(signature.type, signature.op)
                                                : element;
}

bool Combiner::Admits(const Signature& signature, size_t payload_bytes,
                      const RankSet& ranks) const {
  const CollectiveInfo* info = InfoOf(signature.collective);
  if (info == nullptr || payload_bytes > chunk_bytes_ || signature.root >= ranks_) return false;
  if (signature.collective == Collective::kAllGather)
    return payload_bytes <= chunk_bytes_ / ranks_ * ranks.count();
  if (!info->reduces) return payload_bytes == 0 || (info->rooted && ranks[signature.root]);
  const size_t each = InputBytes(signature);
  if (each == 0) return false;
  if (!has_branches_)
    return (payload_bytes & (each - 1)) == 0;  // An element's size is a power of 2.
  return payload_bytes % each == 0 &&
         payload_bytes / each * PartialBytes(signature.type, signature.op) <= chunk_bytes_;
}

size_t Combiner::Combine(const Signature& signature, std::span<const Bytes> payloads,
                         uint8_t* out) {
  if (!InfoOf(signature.collective)->reduces) {
    uint8_t* end = out;
    for (const Bytes payload : payloads) end = CopyBytes(payload, end);
    return end - out;
  }
  const size_t each = InputBytes(signature);
  const size_t count = each == 0 ? 0 : payloads[0].size() / each;
  if (count == 0) return 0;
  std::ranges::transform(payloads, inputs_.begin(), &Bytes::data);
  std::span<const uint8_t* const> inputs = std::span(inputs_).first(payloads.size());
  FoldStep step{signature.type, signature.op, ranks_, level_ == Level::kRoot,
                level_ == Level::kLeaf};
  if (partial_memory_) {
    for (size_t branch = 0; branch < branch_sizes_.size(); ++branch) {
      Fold({step.type, step.op, ranks_, false, true}, inputs.first(branch_sizes_[branch]), count,
           partial_memory_->data() + branch * chunk_bytes_);
      inputs = inputs.subspan(branch_sizes_[branch]);
    }
    inputs = partials_;
    step.from_partials = true;
  }
  Fold(step, inputs, count, out);
  return count * (step.to_partials ? PartialBytes : ElementBytes)(step.type, step.op);
}

}  // namespace weft
