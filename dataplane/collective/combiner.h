#pragma once

#include "dataplane/base/os.h"
#include "dataplane/collective/group_plan.h"

namespace weft {

// What one aggregator makes of its children's payloads. Reductions are folded. The other
// collectives are joined end to end, which for a broadcast leaves the root's bytes.
class Combiner {
 public:
  enum class Level {
    kAll,   // From ranks, in FoldOrder, to a result.
    kLeaf,  // From the ranks of one branch to a partial.
    kRoot,  // From partials to a result.
  };

  Combiner(const GroupPlan& plan, Level level);

  // Whether a child that stands for `ranks` may send that.
  bool Admits(const Signature& signature, size_t payload_bytes, const RankSet& ranks) const;
  // Takes payloads that it admits, and for a reduction all of one size. Returns the bytes written,
  // which are at most a chunk's.
  size_t Combine(const Signature& signature, std::span<const Bytes> payloads, uint8_t* out);

 private:
  size_t InputBytes(const Signature& signature) const;

  const Level level_;
  const uint32_t ranks_;
  const size_t chunk_bytes_;
  const bool has_branches_;
  std::vector<const uint8_t*> inputs_;
  // Only if it makes both levels of the fold.
  std::vector<size_t> branch_sizes_;
  std::optional<Mapping> partial_memory_;
  std::vector<const uint8_t*> partials_;
};

}  // namespace weft
