#pragma once

#include <absl/status/status.h>

#include <limits>
#include <vector>

#include "dataplane/collective/group_plan.h"
#include "dataplane/transport/endpoint.h"

namespace weft {

struct Call {
  Collective collective = Collective::kBarrier;
  DataType type{};
  ReduceOp op{};
  uint64_t count = 0;
  const void* in = nullptr;
  void* out = nullptr;

  size_t bytes() const { return count == 0 ? 0 : count * InfoOf(type)->bytes; }
};

// One rank's side of a group: it cuts calls into chunks and puts results in place.
//
// Results clock the window: chunk n + W goes out only when every result up to n is held.
// Contributions are sent straight from the caller's buffer. That is safe in place too, because a
// chunk's bytes are overwritten only by its result, which ends its retransmission.
class Member final : public MessageSink {
 public:
  Member(const GroupPlan& plan, uint32_t rank, Channel to_aggregator);

  // Needs !busy(). The buffers are in use until busy() is false again; then see status().
  void Start(Time now, const Call& call);
  bool busy() const { return held_ < call_end_ && status_.ok(); }
  // Once it is an error, the group is over.
  const absl::Status& status() const { return status_; }

  // Fails any call that needs chunk `from_chunk` or a later one. The earliest end stands.
  void End(int64_t from_chunk, const absl::Status& cause);
  int64_t next_chunk() const { return call_end_; }

  Verdict OnMessage(Time now, const Delivery& delivery) override;
  // Call after each burst of messages: it also fills the window that they opened.
  void OnTime(Time now);
  Time NextDeadline() const;

  Channel& channel() { return channel_; }

 private:
  struct Slot {
    MessageId contribution = 0;
    bool has_result = false;
  };

  Slot& SlotOf(int64_t chunk) { return slots_[chunk % plan_.window]; }
  size_t OffsetOf(int64_t chunk) const { return (chunk - call_start_) * plan_.chunk_bytes; }
  size_t BytesOf(int64_t chunk) const;
  void FillWindow();
  Verdict OnFault(int64_t chunk, Bytes payload);
  void FailIfEnded();

  const GroupPlan plan_;
  const uint32_t rank_;
  Channel channel_;
  std::vector<Slot> slots_;
  const int64_t run_chunks_;

  Signature signature_;
  uint16_t next_csn_ = 0;
  Bytes in_;
  MutableBytes out_;
  // Chunk numbers, counted on across calls: start <= held <= posted <= end.
  int64_t call_start_;
  int64_t held_;
  int64_t posted_;
  int64_t call_end_;

  Time progress_at_;
  Time give_up_at_ = kNever;
  int64_t ends_at_ = std::numeric_limits<int64_t>::max();
  absl::Status end_cause_;
  absl::Status status_;
};

}  // namespace weft
