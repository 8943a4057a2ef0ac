#include "tools/bench/transport/window.h"

#include <algorithm>

namespace weft::bench::transport {

void Meter::Record(Time now, uint64_t delivered, Time close) {
  if (delivered == delivered_) return;
  const auto fresh = static_cast<double>(delivered - delivered_);
  past_close_ = now > close;
  if (!past_close_) {
    messages_ += fresh;
  } else if (last_ < close) {
    messages_ += fresh * Seconds(close - last_) / Seconds(now - last_);
  }
  last_ = now;
  delivered_ = delivered;
}

void Window::Record(Meter& meter, Time now, uint64_t delivered) {
  const bool had_enough = meter.delivered() >= trial_.least_messages;
  const bool was_past = meter.past_close();
  meter.Record(now, delivered, close());
  if (!had_enough && delivered >= trial_.least_messages && ++notes_.flows_with_enough == flows_) {
    CloseAt(std::max(now, due_));
  }
  if (!was_past && meter.past_close()) ++notes_.flows_past_close;
}

bool Window::KeepPosting(Time now) {
  if (trial_.least_messages == 0) return now < due_;
  // With no duration the number of messages was asked for, however long it takes.
  if (trial_.duration > Duration() && now > due_ + kOvertime) CloseAt(now);
  return notes_.flows_past_close < flows_ && now - kOvertime < close();
}

void Window::CloseAt(Time time) {
  Time unknown = kNever;
  notes_.close.compare_exchange_strong(unknown, time);
}

}  // namespace weft::bench::transport
