#pragma once

#include <absl/status/status.h>

#include <deque>
#include <limits>

#include "dataplane/base/os.h"
#include "dataplane/collective/exchange.h"

namespace weft {

// One rank's side of a group: it cuts calls into chunks and puts results in place. Calls share the
// window, and finish in order.
//
// Results clock the window: chunk n + W goes out only when every result up to n has come. So no
// rank lacks a result more than W before the newest that any holds, and after a move each can send
// again from there if it remembers its last 2W contributions. It copies only those that the
// caller's buffer will not hold by then: the last W of a call, and all of one that is in place.
class Member final : public MessageSink {
 public:
  // The endpoint must outlive it.
  Member(GroupPlan plan, uint32_t rank, Endpoint& endpoint);

  // Returns the call's number, counting from 1. Its buffers are in use until calls_finished() has
  // reached that, or status() is an error.
  uint64_t Start(Time now, const Call& call);
  uint64_t calls_started() const { return calls_started_; }
  uint64_t calls_finished() const { return calls_finished_; }
  bool busy() const { return !calls_.empty(); }
  // What the oldest unfinished call moves.
  size_t bytes_in_call() const;
  // Once it is an error, the group is over.
  const absl::Status& status() const { return status_; }

  // Fails any call that needs chunk `from_chunk` or a later one. The earliest end stands.
  void End(int64_t from_chunk, const absl::Status& cause);
  // Fails every unfinished and later call, unless the group is over already.
  void Fail(const absl::Status& cause);
  // Fails the unfinished calls if they need that rank itself, and not only what it has contributed.
  void OnRankGone(const absl::Status& cause);
  // The first chunk of no finished call.
  int64_t next_chunk() const { return busy() ? calls_.front().first : next_chunk_; }

  // Drops its connections. Calls wait, and fail with `cause` at the deadline. Returns the first
  // result that it lacks.
  int64_t Halt(const absl::Status& cause);
  // The plan's first chunk is the least that any member's Halt returned.
  void Resume(Time now, GroupPlan plan);
  // Until the next Resume, a call that waits past the deadline fails with `cause`.
  void OnNoWay(const absl::Status& cause) { wait_cause_ = cause; }
  bool halted() const { return parents_.empty(); }
  // A connection has failed, and only a move can mend that.
  bool stuck() const { return stuck_; }

  Verdict OnMessage(Time now, const Delivery& delivery) override;
  // Call after each burst of messages: it also fills the window that they opened.
  void OnTime(Time now);
  Time NextDeadline() const;

  // Closes its connections to switches in good order.
  void Disconnect(Time now);
  bool disconnected() const;

  bool has_exchanged() const { return exchange_.has_value(); }
  const GroupPlan& plan() const { return plan_; }

 private:
  struct Pending {
    Cut cut;
    Signature signature;
    int64_t first = 0;
    int64_t end = 0;
  };
  struct Kept {
    const Pending* call = nullptr;  // Null once its result is in place.
    Signature signature;
    Bytes payload;
    Share share;
    uint32_t result_bytes = 0;
  };
  struct Slot {
    Channel* channel = nullptr;
    MessageId contribution = 0;
    bool answered = false;  // Under this cid.
  };

  size_t KeptIndex(int64_t chunk) const { return chunk & (kept_.size() - 1); }
  Slot& SlotOf(int64_t chunk) { return slots_[chunk % plan_.window]; }
  bool exchanging() const;

  // member.cc
  void Connect();
  void FillWindow();
  bool Begin(size_t index);
  void Make(const Pending& call);
  bool Post();
  Verdict OnResult(Time now, const ChunkHeader& chunk, const Delivery& delivery);
  void NoteProgress(Time now);
  void FinishCalls();

  // member_faults.cc
  Verdict OnFault(int64_t chunk, Bytes payload);
  void FailIfEnded();
  void WatchDeadline(Time now);
  absl::Status Overdue() const;

  GroupPlan plan_;
  const uint32_t rank_;
  Endpoint& endpoint_;
  const std::vector<uint32_t> fold_order_;
  const int64_t run_chunks_;
  std::vector<Kept> kept_;
  const Mapping copies_;  // Chunk n's is at n mod 2W.
  std::vector<Slot> slots_;

  std::deque<Pending> calls_;
  size_t cutting_ = 0;  // The first of them that has chunks still to be made.
  uint64_t calls_started_ = 0;
  uint64_t calls_finished_ = 0;
  // Chunk numbers, counted on across calls: clock <= held, posted <= made <= next_chunk.
  int64_t clock_;   // The first with no result under this cid.
  int64_t held_;    // The first with no result at all.
  int64_t posted_;  // Under this cid.
  int64_t made_;
  int64_t next_chunk_;
  int64_t newest_result_;

  Time progress_at_;
  Time give_up_at_ = kNever;
  bool deadline_renewed_ = false;
  bool stuck_ = false;
  absl::Status wait_cause_;
  int64_t ends_at_ = std::numeric_limits<int64_t>::max();
  absl::Status end_cause_;
  absl::Status status_;

  // Last, because their messages point into the members above.
  std::vector<Channel> parents_;
  std::optional<Exchange> exchange_;  // From the first all-to-all on.
};

}  // namespace weft
