#pragma once

#include "dataplane/transport/send_window.h"

namespace weft {

// Decides when the packets of one PDC are lost, and when silence calls for a probe.
//
// A packet is lost once a later one has arrived and it has stayed missing for longer than this
// path has been seen to reorder. Time alone proves little, since either end may have been
// descheduled: it triggers a probe, and only after far longer a retransmission.
class LossDetector {
 public:
  // What one ACK says, in message ids.
  struct Report {
    MessageId first_missing = 0;
    MessageId sack_base = 0;
    uint64_t sack_bitmap = 0;
    bool has_sack = false;
    bool answers_probe = false;
    uint64_t answered_order = 0;  // Of the packet or probe that it answers, if known.
  };

  LossDetector(const TransportConfig& config, bool one_path, SendWindow& window,
               CongestionContext& context);

  // Call before the window records it.
  void OnSend(Time now);
  void OnProbe(Time now);
  void OnAnswer(Time now);
  void OnRtt(Duration rtt);
  // Call before the window records it. `original` says that it was the first copy that arrived.
  void OnArrival(Time now, SendWindow::Entry& entry, bool original);
  void OnReport(Time now, const Report& report);
  // The answer to a probe says that the target has no packet at all.
  void OnNothingArrived(Time now);
  void OnLossReported(Time now) { lossy_until_ = now + timers_.loss_memory; }
  void OnStall(Time now) { answered_at_ = progress_at_ = now; }
  // Marks as lost whatever has run out of time.
  void OnTime(Time now);

  // A timeout's resend must not wait for the window, which the packets behind it may fill.
  bool timed_out() const { return timed_out_; }
  // A trickle of packets that ask for no ACK puts off every probe, and would end in a timeout.
  bool WantsAnswer(Time now) const { return now - answered_at_ > timers_.retransmit / 4; }
  Time last_sent() const { return sent_at_; }
  Duration smoothed_rtt() const { return smoothed_rtt_.value_or(Duration()); }
  Time ProbeDeadline() const;
  Time LossDeadline() const { return std::min(missing_deadline_, RetransmitDeadline()); }

 private:
  void NoteMissing(Time now, MessageId id, uint64_t newest_order, Time sent_by);
  void DeclareLost(Time now, MessageId id);
  Time RetransmitDeadline() const;
  Duration Queueing() const;

  const TimerConfig& timers_;
  const Duration longest_queueing_;
  const Duration least_reorder_;
  const Duration longest_reorder_;
  SendWindow& window_;
  CongestionContext& context_;

  Duration least_rtt_;
  std::optional<Duration> smoothed_rtt_;
  Duration reorder_window_;
  Time missing_deadline_ = kNever;
  Time lossy_until_;
  Time sent_at_;
  Time probed_at_;
  Time answered_at_;
  Time progress_at_;  // Only this puts off a probe: ACKs that say nothing new could do so for ever.
  int unanswered_probes_ = 0;
  int timeouts_ = 0;
  bool timed_out_ = false;
};

}  // namespace weft
