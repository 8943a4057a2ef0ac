#include "dataplane/transport/nscc.h"

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

constexpr double kReferenceBdp = 150'000, kReferenceTarget = 12e-6;
constexpr double kWindowInBdps = 1.5;
constexpr double kGamma = 0.8, kMaxDecrease = 0.5;
constexpr double kAverageWeight = 0.0125;
constexpr double kAdjustPackets = 8;
constexpr double kQuickAdaptGate = 8, kQuickAdaptTargets = 4;

// On shared cores a longer sample is a peer's stall, and the shortest one is luck.
constexpr int kLongestSampleInRtts = 5;
constexpr Duration kBaseRttLifetime = std::chrono::seconds(5);

}  // namespace

Nscc::Nscc(const NsccConfig& config)
    : config_(config),
      packet_(static_cast<double>(config.packet_bytes)),
      target_(Seconds(config.base_rtt) * (config.trimming ? 0.75 : 1)),
      scale_(config.link_rate.BytesIn(config.base_rtt) / kReferenceBdp),
      // scaling_b is held to 1: the loop's gain would otherwise grow with a software-sized RTT.
      alpha_(4 * scale_ * std::min(target_ / kReferenceTarget, 1.0) * packet_ / target_),
      base_rtt_(config.base_rtt),
      max_window_(kWindowInBdps * config.link_rate.BytesIn(config.base_rtt)),
      window_(std::max(max_window_, packet_)) {}

void Nscc::OnAck(Time now, const Feedback& feedback) {
  const double bytes = std::exchange(arrived_, 0);
  bytes_since_adjust_ += bytes;
  period_bytes_ += bytes;
  ignored_ += bytes;
  ApplyPenalty(feedback, bytes);
  if (!feedback.rtt || feedback.sent_at < stalled_until_) return;

  const double delay = MeasureDelay(now, *feedback.rtt, feedback.marked);
  if (QuickAdapt(now, feedback.marked, delay)) return;
  if (!feedback.marked && feedback.penalty == 0) Increase(delay, bytes);
  if (feedback.marked && delay >= target_) Decrease(now);
  Adjust(now);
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

double Nscc::MeasureDelay(Time now, Duration rtt, bool marked) {
  rtt = std::clamp(rtt, config_.base_rtt / 2, config_.base_rtt * kLongestSampleInRtts);
  if (rtt <= base_rtt_ || now >= base_rtt_expires_) {
    base_rtt_ = std::min(rtt, config_.base_rtt);
    base_rtt_expires_ = now + kBaseRttLifetime;
    max_window_ = kWindowInBdps * config_.link_rate.BytesIn(base_rtt_);
  }
  const double delay = Seconds(rtt - base_rtt_);
  // One slow path that marks nothing must not cut the window of all of them.
  const double sample = !marked && delay > target_ ? Seconds(base_rtt_) / 4 : delay;
  average_delay_ += kAverageWeight * (sample - average_delay_);
  return delay;
}

bool Nscc::QuickAdapt(Time now, bool marked, double delay) {
  bool handled = marked && ignored_ < to_ignore_;
  if (!handled) {
    if (period_ends_ && now < *period_ends_) return false;
    handled = period_ends_ && !config_.trimming && delay > kQuickAdaptTargets * target_ &&
              period_bytes_ < max_window_ / kQuickAdaptGate;
    if (handled) {
      SetWindow(period_bytes_);
      to_ignore_ = static_cast<double>(in_flight_);
      ignored_ = 0;
    }
    StartQuickAdaptPeriod(now);
  }
  if (handled) growth_ = bytes_since_adjust_ = 0;
  return handled;
}

void Nscc::StartQuickAdaptPeriod(Time now) {
  period_bytes_ = 0;
  period_ends_ =
      now + base_rtt_ + std::chrono::round<Duration>(std::chrono::duration<double>(target_));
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
  const double eta = period_over ? 0.15 * scale_ * packet_ : 0;
  SetWindow(window_ + growth_ / window_ + eta);
  if (period_over) adjusted_at_ = now;
  growth_ = bytes_since_adjust_ = 0;
}

void Nscc::SetWindow(double bytes) { window_ = std::max(std::min(bytes, max_window_), packet_); }

}  // namespace weft
