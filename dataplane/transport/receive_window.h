#pragma once

#include <algorithm>
#include <array>

#include "dataplane/transport/config.h"

namespace weft {

// Which PSNs of one PDC have arrived.
class ReceiveWindow {
 public:
  explicit ReceiveWindow(Psn start) : cack_(start - 1), highest_(cack_) {}

  Psn cack() const { return cack_; }
  Psn highest() const { return highest_; }
  uint16_t out_of_order() const { return out_of_order_; }

  bool Tracks(Psn psn) const { return psn - cack_ <= kDefaultMpRange; }
  bool Has(Psn psn) const { return psn <= cack_ || (Tracks(psn) && (Word(psn) & Bit(psn)) != 0); }

  // `psn` must be tracked and new.
  void Record(Psn psn) {
    highest_ = std::max(highest_, psn);
    if (out_of_order_ == 0 && psn == cack_ + 1) {
      cack_ = psn;
      return;
    }
    Word(psn) |= Bit(psn);
    ++out_of_order_;
    for (Psn next = cack_ + 1; (Word(next) & Bit(next)) != 0; next = next + 1) {
      Word(next) &= ~Bit(next);
      cack_ = next;
      --out_of_order_;
    }
  }

  // Bit i says that base + i has arrived.
  uint64_t Sack(Psn base) const {
    uint64_t bitmap = 0;
    for (int i = 0; i < kSackBits && base + i <= highest_; ++i) {
      if (Has(base + i)) bitmap |= uint64_t{1} << i;
    }
    return bitmap;
  }

 private:
  static uint64_t Bit(Psn psn) { return uint64_t{1} << psn.value() % 64; }
  uint64_t Word(Psn psn) const { return beyond_cack_[psn.value() / 64 % beyond_cack_.size()]; }
  uint64_t& Word(Psn psn) { return beyond_cack_[psn.value() / 64 % beyond_cack_.size()]; }

  Psn cack_;
  Psn highest_;
  uint16_t out_of_order_ = 0;
  std::array<uint64_t, kDefaultMpRange / 64> beyond_cack_{};
};

}  // namespace weft
