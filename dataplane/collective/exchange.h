#pragma once

#include "dataplane/collective/call.h"
#include "dataplane/transport/endpoint.h"

namespace weft {

// One rank's side of all-to-all, whose blocks go straight to the other ranks. It has one call at a
// time, named by the number of its chunk.
class Exchange {
 public:
  // `plan` is the member's, and like the endpoint must outlive it.
  Exchange(const GroupPlan& plan, uint32_t rank, Endpoint& endpoint);

  // Opens connections under the plan's cid. Blocks that had not arrived whole start again.
  void Connect();
  void Disconnect();
  // Lets go of the call's buffers.
  void Abort();

  // From now on it takes that call's pieces.
  void Begin(int64_t chunk, const Signature& signature, const Cut& cut);
  // Call once every rank is known to have begun, until awaited() is empty. Returns whether it got
  // on.
  bool Send();
  Verdict OnPiece(const ChunkHeader& piece, const Delivery& delivery);

  // Those whose block has not come, or who have not acknowledged ours.
  const RankSet& awaited() const { return awaited_; }
  // Of those, the ones that have not acknowledged what we have sent, if there are any. The others
  // may be waiting for them too.
  RankSet Silent() const;
  bool broken() const;

 private:
  struct Partner {
    std::optional<Channel> channel;
    size_t posted = 0;  // In pieces.
    size_t received = 0;
    bool delivered = false;
  };

  size_t PieceBytes(size_t piece) const {
    return std::min<size_t>(plan_.chunk_bytes, block_bytes_ - piece * plan_.chunk_bytes);
  }
  bool SendTo(uint32_t rank);

  const GroupPlan& plan_;
  const uint32_t rank_;
  Endpoint& endpoint_;
  std::vector<Partner> partners_;

  int64_t chunk_ = 0;
  Signature signature_;
  Bytes in_;
  MutableBytes out_;
  size_t block_bytes_ = 0;
  size_t pieces_ = 0;
  RankSet awaited_;
};

}  // namespace weft
