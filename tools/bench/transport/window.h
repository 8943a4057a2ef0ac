// The time over which all the flows of a stream are measured.
#pragma once

#include "tools/bench/transport/board.h"

namespace weft::bench::transport {

// Counts one flow's deliveries until the window closes. What was on its way at that moment counts
// by the share of its time that lay inside, so large messages do not make the figure coarse.
class Meter {
 public:
  explicit Meter(Time open) : last_(open) {}

  // `delivered` is the flow's total so far.
  void Record(Time now, uint64_t delivered, Time close);

  uint64_t delivered() const { return delivered_; }
  bool past_close() const { return past_close_; }
  double messages() const { return messages_; }
  Time last_delivery() const { return last_; }

 private:
  Time last_;
  uint64_t delivered_ = 0;
  double messages_ = 0;
  bool past_close_ = false;
};

// One rank's view of it. Where flows compete (trial.least_messages is not 0), the ranks agree
// through the board on when it closes, and all flows go on until each has a delivery after that:
// a message that finished on an emptier link would count for too much.
class Window {
 public:
  // How long either of those waits for a flow that is starved.
  static constexpr Duration kOvertime = std::chrono::seconds(10);

  Window(const Trial& trial, size_t flows, Board::WindowNotes& notes, Time open)
      : trial_(trial), flows_(flows), notes_(notes), due_(open + trial.duration) {}

  void Record(Meter& meter, Time now, uint64_t delivered);
  bool KeepPosting(Time now);
  // kNever until it is known.
  Time close() const { return trial_.least_messages == 0 ? due_ : notes_.close.load(); }

 private:
  void CloseAt(Time time);

  const Trial& trial_;
  const size_t flows_;
  Board::WindowNotes& notes_;
  const Time due_;
};

}  // namespace weft::bench::transport
