#include "tools/bench/transport/ledger.h"

namespace weft::bench::transport {
namespace {

constexpr uint64_t kBucketMask = 4095;

}  // namespace

Ledger::Ledger(Mode mode, uint64_t mask)
    : mode_(mode), mask_(mask), buckets_((mask & kBucketMask) + 1) {}

void Ledger::Record(uint64_t sequence) {
  if (mode_ == Mode::kRod && sequence != next_in_order_) ++out_of_order_;
  next_in_order_ = (sequence + 1) & mask_;

  Bucket& bucket = buckets_[sequence & kBucketMask];
  // Fewer bits come round again too soon to tell a repeat; the counts alone must show it.
  if (mask_ >= UINT32_MAX && bucket.arrivals > 0 && bucket.latest == sequence) {
    ++repeats_;
    return;
  }
  ++bucket.arrivals;
  bucket.latest = sequence;
}

uint64_t Ledger::CountWrong(uint64_t posted) const {
  uint64_t wrong = out_of_order_ + repeats_;
  for (size_t i = 0; i < buckets_.size(); ++i) {
    const auto [arrivals, latest] = buckets_[i];
    const uint64_t sent = (posted + buckets_.size() - 1 - i) / buckets_.size();
    if (arrivals > sent) {
      wrong += arrivals - sent;
    } else if (arrivals > 0 && latest >= posted) {
      ++wrong;
    } else if (mode_ != Mode::kUud) {
      wrong += sent - arrivals;
    }
  }
  return wrong;
}

}  // namespace weft::bench::transport
