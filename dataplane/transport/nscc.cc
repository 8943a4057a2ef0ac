#include "dataplane/transport/nscc.h"

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

constexpr double kReferenceBdp = 150'000, kReferenceTarget = 12e-6;
constexpr double kGamma = 0.8, kMaxDecrease = 0.5;
constexpr double kAverageWeight = 0.0125;
// Flows converge on equal shares at this pace. With round trips of milliseconds, the published one
// leaves them unequal for a second.
constexpr double kEta = 0.15, kPaddedEta = 0.3;
constexpr double kAdjustPackets = 8;
// A pause grows by a round trip with each trim, and each arrival takes one such part off it.
constexpr int kPauseEase = 2, kPauseEaseWhenMarked = 10;
constexpr double kQuickAdaptGate = 8, kQuickAdaptTargets = 4;

// On shared cores a longer sample is a peer's stall, and the shortest one is luck.
constexpr int kLongestSampleInRtts = 5;
constexpr Duration kBaseRttLifetime = std::chrono::seconds(5);

}  // namespace

Nscc::Nscc(const NsccConfig& config)
    : config_(config),
      packet_(static_cast<double>(config.packet_bytes)),
      target_(Seconds(config.base_rtt) * (config.trimming ? 0.75 : 1)),
      scale_(config.bdp() / kReferenceBdp),
      // scaling_b is held to 1: the loop's gain would otherwise grow with a software-sized RTT.
      alpha_(4 * scale_ * std::min(target_ / kReferenceTarget, 1.0) * packet_ / target_),
      base_rtt_(config.base_rtt),
      max_window_(config.max_window()),
      window_(std::max(max_window_, packet_)) {}

void Nscc::OnAck(Time now, const Feedback& feedback) {
  const double bytes = std::exchange(arrived_, 0);
  bytes_since_adjust_ += bytes;
  period_bytes_ += bytes;
  ignored_ += bytes;
  ApplyPenalty(feedback, bytes);
  if (pause_ > Duration() && bytes > 0) {
    pause_ -= pause_ / (feedback.marked ? kPauseEaseWhenMarked : kPauseEase);
    if (pause_ < config_.base_rtt / 2) pause_ = {};
  }
  if (!feedback.rtt || feedback.sent_at < stalled_until_) return;

  const double delay = MeasureDelay(now, *feedback.rtt, feedback.marked);
  if (QuickAdapt(now, feedback.marked, delay)) return;
  if (!feedback.marked && feedback.penalty == 0) Increase(delay, bytes);
  if (feedback.marked && delay >= target_) Decrease(now);
  Adjust(now);
}

void Nscc::OnTrim(Time now, int64_t bytes, bool cuts_window) {
  Average(now, Seconds(config_.base_rtt));
  ignored_ += static_cast<double>(bytes);
  if (!cuts_window) return;
  trimmed_ = true;
  if (window_ < 2 * packet_ && static_cast<double>(in_flight_) < packet_ / 2)
    pause_ += config_.base_rtt;
  if (!QuickAdapt(now, true, 0)) SetWindow(window_ - static_cast<double>(bytes));
}

void Nscc::OnLoss(int64_t bytes) {
  ignored_ += static_cast<double>(bytes);
  SetWindow(window_ - static_cast<double>(bytes));
}

void Nscc::OnStall(Time now) {
  stalled_until_ = now;
  period_ends_.reset();
}

void Nscc::ApplyPenalty(const Feedback& feedback, double bytes) {
  if (feedback.penalty > 0) {
    if (saved_window_ == 0) saved_window_ = window_;
    SetWindow(std::min(window_, static_cast<double>(in_flight_)) -
              std::floor(feedback.penalty * bytes / 128));
  } else if (feedback.restore_window && saved_window_ > 0) {
    SetWindow(std::exchange(saved_window_, 0));
  }
}

void Nscc::OnBaseRtt(Time now, Duration rtt) {
  // The largest window covers the path, and then half a BDP of queues.
  const Duration with_queues = config_.unloaded_rtt.value_or(Duration()) + config_.base_rtt / 2;
  rtt = std::max({rtt, config_.base_rtt / 2, with_queues * 2 / 3});
  if (rtt > base_rtt_ && (now < base_rtt_expires_ || !config_.shared_cores)) return;
  base_rtt_ = std::min(rtt, config_.base_rtt);
  base_rtt_expires_ = now + kBaseRttLifetime;
  max_window_ = config_.max_window() * Seconds(base_rtt_) / Seconds(config_.base_rtt);
}

double Nscc::MeasureDelay(Time now, Duration rtt, bool marked) {
  if (config_.shared_cores) rtt = std::min(rtt, config_.base_rtt * kLongestSampleInRtts);
  OnBaseRtt(now, rtt);
  const Duration unloaded = std::min(base_rtt_, config_.unloaded_rtt.value_or(base_rtt_));
  const double delay = Seconds(std::max(rtt - unloaded, Duration()));
  // One slow path that marks nothing must not cut the window of all of them.
  Average(now, !marked && delay > target_ ? Seconds(base_rtt_) / 4 : delay);
  return delay;
}

void Nscc::Average(Time now, double delay) {
  const double rtts = Seconds(now - std::exchange(averaged_at_, now)) / Seconds(config_.base_rtt);
  // The fixed weight remembers 80 ACKs, which are many round trips of a small window.
  const double weight = config_.padded() ? std::clamp(rtts, kAverageWeight, 1.0) : kAverageWeight;
  average_delay_ += weight * (delay - average_delay_);
}

bool Nscc::QuickAdapt(Time now, bool marked, double delay) {
  bool handled = marked && ignored_ < to_ignore_;
  if (!handled) {
    if (period_ends_ && now < *period_ends_) return false;
    const bool overloaded = config_.trimming ? trimmed_ : delay > kQuickAdaptTargets * target_;
    handled = period_ends_ && overloaded && period_bytes_ < max_window_ / kQuickAdaptGate;
    if (handled) {
      SetWindow(period_bytes_);
      to_ignore_ = static_cast<double>(in_flight_);
      ignored_ = 0;
      trimmed_ = false;
    }
    StartQuickAdaptPeriod(now);
  }
  if (handled) growth_ = bytes_since_adjust_ = 0;
  return handled;
}

void Nscc::StartQuickAdaptPeriod(Time now) {
  period_bytes_ = 0;
  period_ends_ = now + base_rtt_ + FromSeconds(target_);
}

void Nscc::Increase(double delay, double bytes) {
  if (delay >= target_) {
    growth_ += 5 * scale_ * packet_ * bytes;
    return;
  }
  const bool calm = delay < target_ / 8;
  calm_bytes_ = calm ? calm_bytes_ + bytes : 0;
  fast_increase_ = calm && (fast_increase_ || calm_bytes_ > window_);
  if (fast_increase_) {
    SetWindow(window_ + 0.25 * scale_ * bytes);
  } else {
    growth_ += alpha_ * bytes * (target_ - delay);
  }
}

void Nscc::Decrease(Time now) {
  calm_bytes_ = 0;
  fast_increase_ = false;
  if (average_delay_ <= target_ || now - decreased_at_ <= base_rtt_) return;
  const double excess = (average_delay_ - target_) / average_delay_;
  SetWindow(window_ * std::max(kMaxDecrease, 1 - kGamma * excess));
  decreased_at_ = now;
}

void Nscc::Adjust(Time now) {
  const bool period_over = now - adjusted_at_ >= config_.base_rtt;
  if (!period_over && bytes_since_adjust_ <= kAdjustPackets * packet_) return;
  const double eta = period_over ? (config_.padded() ? kPaddedEta : kEta) * scale_ * packet_ : 0;
  SetWindow(window_ + growth_ / window_ + eta);
  if (period_over) adjusted_at_ = now;
  growth_ = bytes_since_adjust_ = 0;
}

void Nscc::SetWindow(double bytes) {
  window_ = pause_ > Duration() ? packet_ : std::max(std::min(bytes, max_window_), packet_);
}

}  // namespace weft
