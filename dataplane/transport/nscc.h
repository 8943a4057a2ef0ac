#pragma once

#include <optional>

#include "dataplane/transport/config.h"

namespace weft {

// UET's sender-based congestion control: one window, in nominal bytes, for all paths to one peer.
class Nscc {
 public:
  struct Feedback {
    bool marked = false;
    Time sent_at;                 // Of the packet that was answered.
    std::optional<Duration> rtt;  // Empty if the ACK gives no usable sample.
    uint8_t penalty = 0;
    bool restore_window = false;
  };

  explicit Nscc(const NsccConfig& config);

  bool CanSend() const { return static_cast<double>(in_flight_) + packet_ <= window_; }
  double window() const { return window_; }
  const NsccConfig& config() const { return config_; }
  // How long to wait before the next packet, when even one in each round trip is too many.
  Duration pause() const { return pause_; }
  bool queues_are_short() const { return average_delay_ < target_; }

  // Bytes enter flight or, if negative, leave it without having arrived.
  void Charge(int64_t bytes) { in_flight_ += bytes; }
  // Bytes leave flight by arriving. The window reacts to them at the next ACK.
  void OnArrived(int64_t bytes) {
    in_flight_ -= bytes;
    arrived_ += static_cast<double>(bytes);
  }
  void OnAck(Time now, const Feedback& feedback);
  // The bytes have already left flight, like those of a loss.
  void OnTrim(Time now, int64_t bytes, bool cuts_window);
  void OnLoss(int64_t bytes);
  // What was thought lost has arrived.
  void UndoLoss(int64_t bytes) { SetWindow(window_ + static_cast<double>(bytes)); }
  // An RTT that says nothing of queues, as of a packet that skipped them.
  void OnBaseRtt(Time now, Duration rtt);
  // Our own process did not run until `now`, so delays that span that time say nothing of queues.
  void OnStall(Time now);

 private:
  void ApplyPenalty(const Feedback& feedback, double bytes);
  double MeasureDelay(Time now, Duration rtt, bool marked);
  void Average(Time now, double delay);
  bool QuickAdapt(Time now, bool marked, double delay);
  void StartQuickAdaptPeriod(Time now);
  void Increase(double delay, double bytes);
  void Decrease(Time now);
  void Adjust(Time now);
  void SetWindow(double bytes);

  // Times are in seconds. The names after each are the specification's.
  NsccConfig config_;
  double packet_;  // MTU
  double target_;  // target_qdelay
  double scale_;   // scaling_a
  double alpha_;
  Duration base_rtt_;
  Time base_rtt_expires_;
  double max_window_;  // max_wnd
  double window_;      // cwnd
  double saved_window_ = 0;
  Duration pause_{};
  int64_t in_flight_ = 0;  // Rounding in rcvd_bytes can take it below 0.
  double arrived_ = 0;

  double average_delay_ = 0;
  double growth_ = 0;  // inc_bytes
  double bytes_since_adjust_ = 0;
  double calm_bytes_ = 0;
  bool fast_increase_ = false;
  Time averaged_at_;
  Time adjusted_at_;
  Time decreased_at_;
  Time stalled_until_;

  std::optional<Time> period_ends_;  // qa_endtime
  double period_bytes_ = 0;          // achieved_bytes
  bool trimmed_ = false;             // trigger_qa
  double ignored_ = 0;
  double to_ignore_ = 0;
};

}  // namespace weft
