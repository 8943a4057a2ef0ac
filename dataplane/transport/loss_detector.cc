#include "dataplane/transport/loss_detector.h"

#include <algorithm>
#include <bit>

namespace weft {

using State = SendWindow::State;

LossDetector::LossDetector(const TransportConfig& config, bool one_path, SendWindow& window,
                           CongestionContext& context)
    : timers_(config.timers),
      longest_queueing_(config.fabric.longest_queueing),
      least_reorder_(one_path ? Duration() : config.fabric.path_skew),
      longest_reorder_(2 * config.nscc.base_rtt + longest_queueing_),
      window_(window),
      context_(context),
      least_rtt_(config.nscc.base_rtt),
      reorder_window_(least_reorder_) {}

void LossDetector::OnSend(Time now) {
  if (!window_.has_in_flight()) answered_at_ = now;
  sent_at_ = now;
  timed_out_ = false;
}

void LossDetector::OnProbe(Time now) {
  sent_at_ = probed_at_ = now;
  ++unanswered_probes_;
}

void LossDetector::OnAnswer(Time now) {
  answered_at_ = now;
  unanswered_probes_ = timeouts_ = 0;
}

void LossDetector::OnRtt(Duration rtt) {
  least_rtt_ = std::min(least_rtt_, rtt);
  rtt = std::min(rtt, 4 * timers_.probe_when_clean);
  smoothed_rtt_ = smoothed_rtt_ ? *smoothed_rtt_ + (rtt - *smoothed_rtt_) / 8 : rtt;
}

void LossDetector::OnArrival(Time now, SendWindow::Entry& entry, bool original) {
  progress_at_ = now;
  if (std::exchange(entry.cut_window, false) && (original || entry.state == State::kLost)) {
    context_.nscc.UndoLoss(entry.bytes);
    context_.paths.Thaw();
  }
  Duration needed{};
  if (entry.sends > 1 && original) {
    needed = reorder_window_ + 2 * (now - entry.sent_at);
  } else if (entry.missing_since != kNever) {
    needed = 2 * (now - entry.missing_since) + least_rtt_ / 4;
  } else if (entry.sends > 1) {
    reorder_window_ -= (reorder_window_ - least_reorder_) / 8;  // Waiting did not help this one.
  }
  reorder_window_ = std::max(reorder_window_, std::min(needed, longest_reorder_));
}

void LossDetector::OnReport(Time now, const Report& report) {
  if (!window_.has_in_flight()) return;
  // Only this ACK's own contents count as evidence, since ACKs overtake each other too.
  uint64_t newest = report.answered_order;
  if (report.sack_bitmap != 0) {
    const MessageId last = report.sack_base + kSackBits - 1 - std::countl_zero(report.sack_bitmap);
    if (window_.Remembers(last)) newest = std::max(newest, window_[last].first_order);
  }
  const MessageId oldest = window_.first_unacked();
  if (newest <= window_[oldest].first_order) return;

  // A probe overtakes what waits in a switch's queues.
  const Time sent_by = report.answers_probe ? probed_at_ - Queueing() : kNever;
  if (report.first_missing == oldest) NoteMissing(now, oldest, newest, sent_by);
  if (!report.has_sack) return;
  const MessageId end = std::min(report.sack_base + kSackBits, window_.first_unsent());
  for (MessageId id = std::max(report.sack_base, oldest); id < end; ++id) {
    NoteMissing(now, id, newest, sent_by);
  }
}

void LossDetector::OnNothingArrived(Time now) {
  for (MessageId id = window_.first_unacked(); id < window_.first_unsent(); ++id) {
    NoteMissing(now, id, UINT64_MAX, probed_at_ - Queueing());
  }
}

void LossDetector::NoteMissing(Time now, MessageId id, uint64_t newest_order, Time sent_by) {
  SendWindow::Entry& entry = window_[id];
  if (entry.state != State::kInFlight || entry.last_order >= newest_order ||
      entry.sent_at > sent_by)
    return;
  entry.missing_since = std::min(entry.missing_since, now);
  missing_deadline_ = std::min(missing_deadline_, entry.missing_since + reorder_window_);
}

void LossDetector::OnTime(Time now) {
  if (now < LossDeadline()) return;
  bool timed_out = now >= RetransmitDeadline();
  if (timed_out) {
    answered_at_ = now;
    ++timeouts_;
    timed_out_ = true;
  }
  missing_deadline_ = kNever;
  for (MessageId id = window_.first_unacked(); id < window_.first_unsent(); ++id) {
    const SendWindow::Entry& entry = window_[id];
    if (entry.state != State::kInFlight) continue;
    const Time due = entry.missing_since == kNever ? kNever : entry.missing_since + reorder_window_;
    // A timeout resends the oldest packet alone; its ACK will tell about the others.
    if (std::exchange(timed_out, false) || due <= now) {
      DeclareLost(now, id);
    } else {
      missing_deadline_ = std::min(missing_deadline_, due);
    }
  }
}

void LossDetector::DeclareLost(Time now, MessageId id) {
  // A timeout is more often a stopped peer than a lossy path.
  SendWindow::Entry& entry = window_[id];
  if (entry.missing_since != kNever) OnLossReported(now);
  context_.paths.OnNews(now, entry.path, PathSelector::News::kLost);
  if (context_.nscc.config().trimming || context_.nscc.queues_are_short())
    context_.paths.Freeze(now);
  context_.nscc.OnLoss(entry.bytes);
  entry.cut_window = true;
  window_.MarkLost(id);
}

Time LossDetector::ProbeDeadline() const {
  const Duration interval = sent_at_ < lossy_until_
                                ? std::max(timers_.probe_when_lossy, smoothed_rtt())
                                : std::max(timers_.probe_when_clean, 2 * smoothed_rtt());
  return std::max(sent_at_, progress_at_) + timers_.BackedOff(interval, unanswered_probes_);
}

Time LossDetector::RetransmitDeadline() const {
  return window_.has_in_flight() ? answered_at_ + timers_.BackedOff(timers_.retransmit, timeouts_)
                                 : kNever;
}

Duration LossDetector::Queueing() const {
  return smoothed_rtt_ ? std::min(longest_queueing_, 2 * *smoothed_rtt_) : longest_queueing_;
}

}  // namespace weft
